"""Running a model on named arrays."""

import contextlib
import math
import weakref
from collections.abc import Callable, Iterator

import keras
import numpy as np

from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.training.engines import engine_type
from gradbook.training.objective import Batch, Tensor

# Input or output values per batch: enough to fill the cores, few enough to stay in cache.
BATCH_VALUES = 2**18
BATCH_STEPS = 1024  # the same for sequences, whose every id becomes a vector
# 8, 12, 16, 24, 32, ...
BUCKETS = np.array([8, *(base << power for power in range(20) for base in (12, 16))])
_compiled: weakref.WeakKeyDictionary[keras.Model, dict[tuple, Callable]] = weakref.WeakKeyDictionary()
StandIn = Callable[[Arrays, Arrays], Arrays]
_stand_ins: dict[keras.Model, StandIn] = {}


@contextlib.contextmanager
def standing_in(model: keras.Model, stand_in: StandIn) -> Iterator[None]:
    """Inside, `infer` answers with what `stand_in` makes of each batch and the model's own outputs."""
    _stand_ins[model] = stand_in
    try:
        yield
    finally:
        del _stand_ins[model]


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

    Kernels round differently for different shapes, so a row alone decides the shape of its batch: an
    example's outputs are then the same bytes whatever it is batched with.

    Ids that the model takes at any length run without most of their padding, which is 0 and at the end.
    An output of any length comes back as long as the widest of those arrays.
    """
    inputs = {tensor.name: arrays[tensor.name] for tensor in model.inputs}
    sequences = [t.name for t in model.inputs if t.dtype.startswith("int") and t.shape[1:2] == (None,)]
    declared = model.output if isinstance(model.output, dict) else {}
    declared = declared or dict(zip(model.output_names, model.outputs, strict=True))
    widest = max((inputs[name].shape[1] for name in sequences), default=0)
    count, outputs = count_rows(inputs), {}
    for rows, size, length in _batches(model, inputs, sequences):
        batch = {
            name: _padded(array[rows, :length] if name in sequences else array[rows], size)
            for name, array in inputs.items()
        }
        tensors = _compiled_for(model, batch, sequences)(batch)
        parts: Arrays = {name: np.asarray(tensor)[: len(rows)] for name, tensor in tensors.items()}
        if model in _stand_ins:
            parts = _stand_ins[model](take_rows(batch, slice(len(rows))), parts)
        for name, part in parts.items():
            varies = bool(sequences) and declared[name].shape[1:2] == (None,)
            if name not in outputs:
                shape = (count, widest, *part.shape[2:]) if varies else (count, *part.shape[1:])
                outputs[name] = np.zeros(shape, np.float32)
            outputs[name][(rows, slice(part.shape[1])) if varies else rows] = part
    return outputs


def sequence_lengths(ids: np.ndarray, padding: float = 0) -> np.ndarray:
    """Of (rows, steps, ...), each row's steps up to the last with a value above `padding`."""
    lengths = np.zeros(len(ids), int)
    step, places = max(2**22 // max(ids[:1].size, 1), 1), np.arange(1, ids.shape[1] + 1)
    for start in range(0, len(ids), step):  # a part at a time, as the array may be larger than memory
        filled = (np.asarray(ids[start : start + step]) > padding).any(axis=tuple(range(2, ids.ndim)))
        lengths[start : start + step] = (filled * places).max(axis=1, initial=0)
    return lengths


def _batches(
    model: keras.Model, inputs: Arrays, sequences: list[str]
) -> Iterator[tuple[np.ndarray, int, int]]:
    """The rows of each batch, the size to pad it to, and the length to cut its sequences to."""
    lengths = np.zeros(count_rows(inputs), int)
    for name in sequences:
        lengths = np.maximum(lengths, sequence_lengths(inputs[name]))
    buckets = BUCKETS[np.searchsorted(BUCKETS, lengths)]
    values = sum(int(np.prod(array.shape[1:])) for name, array in inputs.items() if name not in sequences)
    values = max(values, sum(math.prod(t.shape[1:]) for t in model.outputs if None not in t.shape[1:]))
    # A lone example pays for a whole batch, so only the cheap rows of a table come in large ones.
    most = 256 if values < 256 else 64
    usual = int(np.clip(2 ** int(np.log2(max(BATCH_VALUES // max(values, 1), 1))), 4, most))
    for length in np.unique(buckets).tolist() or [int(BUCKETS[0])]:  # no rows still give outputs of a shape
        size = min(usual, max(BATCH_STEPS // length, 1)) if sequences else usual
        rows = np.flatnonzero(buckets == length)
        for start in range(0, max(len(rows), 1), size):
            yield rows[start : start + size], size, length


def _compiled_for(model: keras.Model, batch: Arrays, sequences: list[str]) -> Callable:
    owner, known = weakref.proxy(model), _compiled.setdefault(model, {})
    shapes: dict[str, tuple] = {name: array.shape for name, array in batch.items()}
    for name, shape in shapes.items() if sequences else ():  # one trace serves every bucket
        shapes[name] = (None, None, *shape[2:]) if name in sequences else (None, *shape[1:])
    if (key := tuple(shapes.values())) not in known:
        known[key] = engine_type().inference(
            lambda rows: forward(owner, rows, False), model.variables, shapes
        )
    return known[key]


def _padded(rows: np.ndarray, size: int) -> np.ndarray:
    if len(rows) == size:
        return np.asarray(rows)
    return np.concatenate([rows, np.zeros((size - len(rows), *rows.shape[1:]), rows.dtype)])
