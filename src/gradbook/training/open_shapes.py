"""Compiling the steps of a decoder, whose batches, caches and inputs change in size."""

from collections.abc import Callable, Sequence
from typing import Any

import keras

from gradbook.training.engines import engine_type


def for_any_size(function: Callable, variables: Sequence[keras.Variable]) -> Callable:
    """Traced on its first call, for any sizes but the widths of vectors."""
    compiled = None

    def open_shape(tensor: Any) -> tuple:
        is_float = keras.backend.is_float_dtype(tensor.dtype)
        return (*[None] * (len(tensor.shape) - is_float), *[tensor.shape[-1] for _ in range(is_float)])

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            shapes = keras.tree.map_structure(open_shape, arguments)
            compiled = engine_type().inference(lambda given: function(*given), variables, shapes)
        return compiled(arguments)

    return call
