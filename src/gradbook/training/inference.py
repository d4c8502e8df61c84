"""Running a model on named arrays."""

import weakref
from collections.abc import Callable

import keras
import numpy as np

from gradbook.data.prepared import Arrays, count_rows
from gradbook.training.engines import engine_type
from gradbook.training.objective import Batch, Tensor

BATCH_VALUES = 2**18  # input values per batch: enough to fill the cores, few enough to stay in cache
_compiled: weakref.WeakKeyDictionary[keras.Model, Callable] = weakref.WeakKeyDictionary()


def forward(model: keras.Model, batch: Batch, training: bool) -> dict[str, Tensor]:
    """Feed each input the array of its name, and name each output after its layer."""
    inputs = [batch[tensor.name] for tensor in model.inputs]
    if isinstance(model.input, dict):
        outputs = model({tensor.name: batch[tensor.name] for tensor in model.inputs}, training=training)
    else:
        outputs = model(inputs if isinstance(model.input, list | tuple) else inputs[0], training=training)
    if isinstance(outputs, dict):
        return outputs
    return dict(zip(model.output_names, keras.tree.flatten(outputs), strict=True))


def infer(model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
    """Outputs in evaluation mode, as float32.

    Kernels round differently for different batch sizes, so every batch is padded to one size: an
    example's outputs are then the same bytes whatever it is batched with.
    """
    if model not in _compiled:
        owner = weakref.proxy(model)
        _compiled[model] = engine_type().inference(
            lambda batch: forward(owner, batch, False), model.variables
        )
    inputs = {tensor.name: arrays[tensor.name] for tensor in model.inputs}
    count = count_rows(inputs)
    values = sum(int(np.prod(array.shape[1:])) for array in inputs.values())
    size = int(np.clip(2 ** int(np.log2(max(BATCH_VALUES // values, 1))), 4, 256))
    parts = [
        _compiled[model]({name: _padded(array[start : start + size], size) for name, array in inputs.items()})
        for start in range(0, max(count, 1), size)
    ]
    return {
        name: np.concatenate([np.asarray(part[name]) for part in parts])[:count].astype("float32", copy=False)
        for name in parts[0]
    }


def _padded(rows: np.ndarray, size: int) -> np.ndarray:
    if len(rows) == size:
        return np.asarray(rows)
    return np.concatenate([rows, np.zeros((size - len(rows), *rows.shape[1:]), rows.dtype)])
