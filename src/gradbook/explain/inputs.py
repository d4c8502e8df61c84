"""Inputs in any nesting, checked against what the model declares."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.errors import GradbookError, suggestion
from gradbook.explain.taps import Tensor, declared_inputs

Batch = list[Tensor]  # one tensor for each input of the model


def arranged(model: keras.Model, inputs: Any) -> tuple[list[str], list[np.ndarray], Callable[[Batch], Any]]:
    """The inputs' names, their arrays, and a function that nests a batch as the model wants it."""
    declared = declared_inputs(model)
    names = [tensor.name for tensor in declared]
    if isinstance(inputs, Mapping):
        if missing := [name for name in names if name not in inputs]:
            raise GradbookError(f'The model has an input "{missing[0]}", which was not given.')
        names = names or list(inputs)
        given = [inputs[name] for name in names]
    else:
        several = isinstance(inputs, list | tuple) and len(declared) != 1
        given = list(inputs) if several else [inputs]
    arrays = [ops.convert_to_numpy(each) if ops.is_tensor(each) else np.asarray(each) for each in given]
    if declared and len(arrays) != len(declared):
        raise GradbookError(f"The model takes {len(declared)} inputs, but {len(arrays)} were given.")
    for at, tensor in enumerate(declared):
        if tensor.shape[1:] == (*arrays[at].shape[1:], 1):
            arrays[at] = arrays[at][..., None]
        shape = arrays[at].shape
        if len(shape) != len(tensor.shape) or any(
            wanted not in (None, size) for wanted, size in zip(tensor.shape[1:], shape[1:], strict=True)
        ):
            raise GradbookError(f"The model takes a batch of shape {tensor.shape}, but was given {shape}.")
    if len({len(array) for array in arrays}) > 1 or not len(arrays[0]):
        raise GradbookError("Every input needs the same number of examples, and at least one.")

    def pack(batch: Batch) -> Any:
        if declared and not isinstance(model, keras.Sequential):
            return keras.tree.pack_sequence_as(model.input, batch)
        if isinstance(inputs, Mapping) and not declared:
            return dict(zip(names, batch, strict=True))
        return batch if len(batch) > 1 else batch[0]

    return names or [str(at) for at in range(len(arrays))], arrays, pack


def position_of(which: str | int, names: Sequence[str], argument: str) -> int:
    if which in (names if isinstance(which, str) else range(len(names))):
        return names.index(which) if isinstance(which, str) else which
    raise GradbookError(f'`{argument}` is "{which}", which the model lacks. {suggestion(str(which), names)}')
