"""The training examples that a network sees as most like an input."""

from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.errors import GradbookError
from gradbook.explain.inputs import Batch, arranged
from gradbook.explain.probe import Probe
from gradbook.explain.taps import Tensor, flattened

CHUNK = 4096  # training examples compared at a time, so that memory does not grow with their number


def nearest_examples(
    model: keras.Model, inputs: Any, train: Any, count: int = 8, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `train` and their similarities, each of (examples, count), the nearest first.

    Similarity is the cosine between the features that the final layer reads. Any kind of input works,
    and `train` may be memory-mapped.
    """
    if count < 1:
        raise GradbookError(f"`count` must be 1 or more, but is {count}.")
    probe, arrays = Probe(model, inputs, **options), arranged(model, train)[1]
    head = probe.head_site()

    @probe.repeated
    def directions(batch: Batch) -> Tensor:
        features = flattened(ops.cast(probe.run(batch, head)[1].input, "float32"))
        return features / ops.maximum(ops.norm(features, axis=1, keepdims=True), 1e-30)

    wanted = probe.map(directions)
    rows, similarities = np.empty((len(probe), 0), int), np.empty((len(probe), 0), "float32")
    for start in range(0, len(arrays[0]), CHUNK):
        chunk = np.arange(start, min(start + CHUNK, len(arrays[0])))
        similarities = np.hstack([similarities, wanted @ probe.map(directions, rows=chunk, arrays=arrays).T])
        rows = np.hstack([rows, np.broadcast_to(chunk, (len(probe), len(chunk)))])
        best = np.argsort(-similarities, axis=1, kind="stable")[:, :count]
        rows, similarities = (np.take_along_axis(values, best, axis=1) for values in (rows, similarities))
    return rows, similarities
