"""Random draws, and pairs of rows, that do not depend on how a batch is divided among replicas."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels

_thread = threading.local()  # tf.distribute runs each replica in a thread of its own


@contextlib.contextmanager
def batch_share(first_row: Any, global_batch: Any) -> Iterator[None]:
    """Declare that this replica's rows start at `first_row` of a batch of `global_batch` rows.

    Inside, every random layer draws for the whole batch and keeps its own rows, so replicas with
    equal seed states together draw exactly what one device would. Both arguments are integers or
    scalar integer tensors.
    """
    outer = getattr(_thread, "share", None)
    _thread.share = (first_row, global_batch)
    try:
        yield
    finally:
        _thread.share = outer


def draw_rows(draw: Callable[[Any], Any], rows: Any) -> Any:
    """Return this replica's `rows` rows of `draw(n)`, which makes a random tensor of n rows."""
    share = getattr(_thread, "share", None)
    if share is None:
        return draw(rows)
    first_row, global_batch = (n if isinstance(n, int) else ops.cast(n, "int32") for n in share)
    return ops.take(draw(global_batch), first_row + ops.arange(rows, dtype="int32"), axis=0)


def next_rows(x: Any) -> Any:
    """For each of this replica's rows of `x`, the next one in the whole batch. The last gets the first."""
    share = getattr(_thread, "share", None)
    own = ops.arange(ops.shape(x)[0], dtype="int32")
    if share is None:
        return ops.take(x, (own + 1) % ops.shape(x)[0], axis=0)
    first_row, global_batch = (ops.cast(n, "int32") for n in share)
    # Each replica puts its rows in their place among zeros, so the sum is the whole batch.
    wide = ops.cast(x, "float64" if keras.backend.standardize_dtype(x.dtype) == "float64" else "float32")
    placed = ops.segment_sum(wide, first_row + own, global_batch)
    whole = kernels.sum_across_replicas([placed])[0]
    return ops.cast(ops.take(whole, (first_row + own + 1) % global_batch, axis=0), x.dtype)
