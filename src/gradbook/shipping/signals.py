"""What `drift` watches of each example, and the summary of dev that is stored with the model."""

import json
import weakref
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np

from gradbook.analysis.drift import Histogram, Signal
from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.errors import GradbookError
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Feature
from gradbook.tasks.task import Decisions, Task
from gradbook.training.inference import infer

FILE = "dev_summary.json"
FORMAT_VERSION = 1
DIRECTIONS = 12  # in which the embedding is looked at
SUMMARIZED_ROWS = 2000
EMBEDDING = "embedding"
_with_embedding: weakref.WeakKeyDictionary[keras.Model, keras.Model] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Observed:
    signals: dict[str, Signal]
    directions: np.ndarray  # (examples, DIRECTIONS) of the embedding
    doubt: np.ndarray  # of the prediction, from 0 to 1; 0 for a number


@dataclass(frozen=True)
class DevSummary:
    """Counts, quantiles and moments. No example of dev can be read from it."""

    examples: int
    histograms: dict[str, Histogram]
    mean: list[float]  # of each direction
    deviation: list[float]

    @staticmethod
    def read(folder: Path) -> "DevSummary":
        path = folder / FILE
        try:
            saved = json.loads(path.read_bytes())
            if (version := saved.pop("format_version")) != FORMAT_VERSION:
                raise GradbookError(f"{path} has format {version}, and this gradbook reads {FORMAT_VERSION}.")
            histograms = {name: Histogram(**fields) for name, fields in saved["histograms"].items()}
            return DevSummary(**saved | {"histograms": histograms})
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise GradbookError(
                f"{path} is missing or damaged. Restore it with `dvc checkout --force`."
            ) from error

    def novelty(self, directions: np.ndarray) -> np.ndarray:
        """The distance from dev's centre, in deviations: about 1 for a usual example."""
        return np.sqrt(np.square((directions - self.mean) / np.maximum(self.deviation, 1e-6)).mean(axis=1))


def write_dev_summary(
    folder: Path, task: Task, model: keras.Model, decisions: Decisions, dev: Arrays
) -> None:
    dev = take_rows(dev, fixed_sample(count_rows(dev), SUMMARIZED_ROWS))
    seen = observe(task, model, decisions, dev)
    histograms = {name: Histogram.of(signal) for name, signal in seen.signals.items()}
    moments = (function(seen.directions, axis=0).tolist() for function in (np.mean, np.std))
    summary = {"format_version": FORMAT_VERSION, **asdict(DevSummary(count_rows(dev), histograms, *moments))}
    (folder / FILE).write_text(
        json.dumps(summary, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8"
    )


def observe(task: Task, model: keras.Model, decisions: Decisions, arrays: Arrays) -> Observed:
    outputs = infer(_embedding_too(model), arrays)
    embedding = outputs.pop(EMBEDDING).reshape(count_rows(arrays), -1)
    # Directions that were fitted to dev would suit dev better than any new sample.
    signs = np.random.PCG64(0).random_raw((embedding.shape[1], DIRECTIONS)) % 2 * 2.0 - 1
    directions = _rounded(embedding @ signs)
    signals = {
        name: signal
        for each in task.preprocessing.features
        for name, signal in _of_input(each, arrays[each.name], task.preprocessing)
    }
    signals |= {f"{EMBEDDING}, direction {at + 1}": Signal(values) for at, values in enumerate(directions.T)}

    predictions, doubt = task.predictions(outputs, decisions), np.zeros(len(embedding))
    for target in task.preprocessing.targets:
        name, answers = f"predicted {target.column}", predictions[target.name]
        if target.kind == "number":
            signals[name] = Signal(_rounded(answers))
            continue
        probabilities = predictions[f"{target.name}_probabilities"]
        if target.kind == "class":
            signals[name] = Signal(answers, target.classes)
            second, first = np.sort(probabilities, axis=1)[:, -2:].T
            doubt = np.maximum(doubt, 1 - (first - second))
        else:
            signals |= {
                f"{name}: {label}": Signal(said, ("no", "yes"))
                for label, said in zip(target.classes, answers.T, strict=True)
            }
            doubt = np.maximum(doubt, 1 - np.abs(2 * probabilities - 1).min(axis=1))
    return Observed(signals, directions, doubt)


def _of_input(
    feature: Feature, values: np.ndarray, preprocessing: Preprocessing
) -> Iterator[tuple[str, Signal]]:
    column = feature.columns[0]
    if feature.kind == "categories":
        spellings = preprocessing.codecs[feature.name].values  # type: ignore[attr-defined]
        for column, ids in zip(feature.columns, values.T, strict=True):
            yield column, Signal(np.asarray(ids), ("missing or unseen", *spellings[column]))
    elif feature.kind == "numbers":
        for column in dict.fromkeys(feature.columns):
            yield from _of_number(
                column, values[:, np.array(feature.columns) == column], preprocessing.inputs[column]
            )
    elif feature.kind == "text":
        yield f"{column}: length", Signal(np.count_nonzero(values, axis=1).astype(float))
    else:
        level, spread = (
            ("brightness", "contrast") if feature.kind == "image" else ("loudness", "dynamic range")
        )
        flat = values.reshape(len(values), -1)
        yield f"{column}: {level}", Signal(_rounded(flat.mean(axis=1, dtype=float)))
        yield f"{column}: {spread}", Signal(_rounded(np.array([row.std(dtype=float) for row in flat])))


def _of_number(column: str, parts: np.ndarray, kind: str) -> Iterator[tuple[str, Signal]]:
    """`parts` are the value, a date's cycles in pairs, and perhaps the flag of a missing value."""
    missing = parts[:, -1] > 0 if parts.shape[1] % 2 == 0 else np.zeros(len(parts), bool)
    if kind != "date":  # new examples are always later than dev's
        yield column, Signal(np.where(missing, np.nan, _rounded(parts[:, 0])))
    elif parts.shape[1] % 2 == 0:
        yield column, Signal(missing.astype(int), ("known", "missing"))


def _rounded(values: np.ndarray) -> np.ndarray:
    """Another machine rounds differently, which must not move a common value across an edge."""
    return np.round(values.astype(float), 3)


def _embedding_too(model: keras.Model) -> keras.Model:
    """With one more output: what the last layer with a kernel reads."""
    if model not in _with_embedding:
        outputs = model.output if isinstance(model.output, dict) else {model.output_names[0]: model.output}
        read = [layer.input for layer in model.layers if hasattr(layer, "kernel")] or model.outputs
        embedding = keras.layers.Identity()(read[-1])
        _with_embedding[model] = keras.Model(model.input, {**outputs, EMBEDDING: embedding})
    return _with_embedding[model]
