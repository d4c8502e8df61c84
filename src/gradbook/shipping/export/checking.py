"""An export against the Keras model, on dev, through the task's own decoding and scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradbook.analysis.probing import latency_ms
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
    bundle, specs = graph.bundle, graph.signature(static)
    task, model = bundle.task, bundle.model
    # The learner hands on encoded rows. Equal ones have equal outputs, so any raw row behind one will do.
    raw = (
        dict(zip(map(np.ndarray.tobytes, dev[NUMBERS]), graph.raw_numbers(rows, dev[NUMBERS]), strict=True))
        if graph.numbers
        else {}
    )

    def fed(batch: Arrays) -> dict[str, np.ndarray]:
        inputs = {
            name: _widened(batch[name], spec.shape).astype(spec.dtype.name)
            for name, spec in specs.items()
            if name != NUMBERS or not raw
        }
        return inputs | ({NUMBERS: np.stack([raw[row.tobytes()] for row in batch[NUMBERS]])} if raw else {})

    worst, firsts, flips = [0.0], [], bundle.params.model.average_flips

    def exported(batch: Arrays, original: Arrays) -> dict[str, np.ndarray]:
        inputs = fed(batch)
        firsts.append((take_rows(batch, slice(1)), take_rows(inputs, slice(1))))
        steps = range(count_rows(inputs)) if static else (None,)
        parts = [runtime(inputs if at is None else take_rows(inputs, slice(at, at + 1))) for at in steps]
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        outputs = {name: found[name][tuple(map(slice, values.shape))] for name, values in original.items()}
        # Under average_flips the graph takes the mean itself, so only the end results agree.
        worst.extend(_difference(outputs[name], original[name]) for name in original if not flips)
        if found.keys() - original.keys():
            answers = task.predictions(outputs, bundle.decisions)
            worst.extend(
                _difference(found[name], answers[name.removesuffix("_value")])
                for name in found.keys() - original.keys()
            )
        return outputs

    def score(outputs: Arrays) -> float:
        return task.metric_value(dev, task.predictions(outputs, bundle.decisions), bundle.params)

    ours = bundle.learner.infer(model, dev)
    with standing_in(model, exported):
        theirs = bundle.learner.infer(model, dev)
    if flips:
        worst += [_difference(theirs[name], ours[name]) for name in ours]
    one, one_fed = firsts[0]
    return Check(
        count_rows(dev),
        float(np.max(worst)),
        task.metric(bundle.params)[0],
        score(ours),
        score(theirs),
        latency_ms(lambda row: infer(model, row), one),
        latency_ms(lambda row: runtime(dict(row)), one_fed),
        {name: list(values.shape[1:]) for name, values in runtime(one_fed).items()},
    )


def _difference(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).max() / max(np.abs(expected).max(), 1.0))


def _widened(values: np.ndarray, shape: list[int | None]) -> np.ndarray:
    """A sequence that was cut to its length, padded again as a fixed shape needs it."""
    lacking = [(0, (size or had) - had) for had, size in zip(values.shape[1:], shape[1:], strict=True)]
    return np.pad(values, [(0, 0), *lacking])
