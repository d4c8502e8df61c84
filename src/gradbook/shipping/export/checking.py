"""An export against the Keras model, on dev, through the task's own decoding and scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradbook.analysis.latency import latency_ms
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.shipping.export.formats import Runtime
from gradbook.shipping.export.graph import NUMBERS, Graph
from gradbook.training.inference import infer, standing_in

TOLERANCE = 0.001  # of the size of an output's values


@dataclass(frozen=True)
class Check:
    examples: int
    difference: float  # the largest, as a share of the size of that output's values
    metric: str
    keras_score: float
    score: float
    keras_latency_ms: float
    latency_ms: float
    outputs: dict[str, list[int]]  # the shape of each, for one example


def check_export(graph: Graph, runtime: Runtime, static: bool, dev: Arrays, rows: pd.DataFrame) -> Check:
    bundle, exported = graph.bundle, _StandIn(graph, runtime, static, dev, rows)
    task, model = bundle.task, bundle.model
    ours = bundle.learner.infer(model, dev)
    with standing_in(model, exported):
        theirs = bundle.learner.infer(model, dev)
    differences = exported.differences
    if bundle.params.model.average_flips:
        differences += [_difference(theirs[name], ours[name]) for name in ours]
    keras_score, score = (
        task.metric_value(dev, task.predictions(outputs, bundle.decisions), bundle.params)
        for outputs in (ours, theirs)
    )
    one, one_fed = exported.example, exported.fed(exported.example)
    return Check(
        count_rows(dev),
        float(np.max(differences)),
        task.metric(bundle.params)[0],
        keras_score,
        score,
        latency_ms(lambda row: infer(model, row), one),
        latency_ms(lambda row: runtime(dict(row)), one_fed),
        {name: list(values.shape[1:]) for name, values in runtime(one_fed).items()},
    )


class _StandIn:
    """Answers each batch that the learner sends to the network, and notes how far it is from Keras."""

    def __init__(self, graph: Graph, runtime: Runtime, static: bool, dev: Arrays, rows: pd.DataFrame) -> None:
        self._bundle, self._runtime, self._static = graph.bundle, runtime, static
        self._specs = graph.signature(static)
        # The learner hands on encoded rows. Equal ones have equal outputs, so any raw row behind one will do.
        self._raw: dict[bytes, np.ndarray] = {}
        if graph.numbers:
            raw = graph.raw_numbers(rows, dev[NUMBERS])
            self._raw = dict(zip(map(np.ndarray.tobytes, dev[NUMBERS]), raw, strict=True))
        self.differences: list[float] = []
        self.example: Arrays = {}

    def __call__(self, batch: Arrays, original: Arrays) -> dict[str, np.ndarray]:
        self.example = self.example or take_rows(batch, slice(1))
        inputs = self.fed(batch)
        pieces = [slice(at, at + 1) for at in range(count_rows(inputs))] if self._static else [slice(None)]
        parts = [self._runtime(take_rows(inputs, piece)) for piece in pieces]
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        outputs = {name: found[name][tuple(map(slice, values.shape))] for name, values in original.items()}
        # Under average_flips the graph takes the mean itself, so only the end results agree.
        if not self._bundle.params.model.average_flips:
            self.differences += [_difference(outputs[name], original[name]) for name in original]
        if added := found.keys() - original.keys():
            answers = self._bundle.task.predictions(outputs, self._bundle.decisions)
            self.differences += [
                _difference(found[name], answers[name.removesuffix("_value")]) for name in added
            ]
        return outputs

    def fed(self, batch: Arrays) -> dict[str, np.ndarray]:
        """The batch as the export takes it."""
        return {
            name: np.stack([self._raw[row.tobytes()] for row in batch[name]])
            if name == NUMBERS and self._raw
            else _widened(batch[name], spec.shape).astype(spec.dtype.name)
            for name, spec in self._specs.items()
        }


def _difference(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).max() / max(np.abs(expected).max(), 1.0))


def _widened(values: np.ndarray, shape: list[int | None]) -> np.ndarray:
    """A sequence that was cut to its length, padded again as a fixed shape needs it."""
    lacking = [(0, (size or had) - had) for had, size in zip(values.shape[1:], shape[1:], strict=True)]
    return np.pad(values, [(0, 0), *lacking])
