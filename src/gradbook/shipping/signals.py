"""What `drift` watches of each example, and the summary of dev that is stored with the model."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np

from gradbook.analysis.drift import Histogram, Signal
from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.errors import GradbookError
from gradbook.tasks.learner import Learner
from gradbook.tasks.task import Decisions, Task
from gradbook.training.embedding import EMBEDDING

FILE = "dev_summary.json"
FORMAT_VERSION = 1
DIRECTIONS = 12  # in which the embedding is looked at
DIRECTION = "embedding, direction"
SUMMARIZED_ROWS = 2000


@dataclass(frozen=True)
class Observed:
    signals: dict[str, Signal]
    directions: np.ndarray  # (examples, DIRECTIONS) of the embedding, or none without one
    doubt: np.ndarray  # of the prediction, from 0 to 1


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
        squares = np.square((directions - self.mean) / np.maximum(self.deviation, 1e-6))
        return np.sqrt(squares.sum(axis=1) / DIRECTIONS)


def write_dev_summary(
    folder: Path, task: Task, learner: Learner, model: keras.Model, decisions: Decisions, dev: Arrays
) -> None:
    dev = take_rows(dev, fixed_sample(count_rows(dev), SUMMARIZED_ROWS))
    seen = observe(task, learner, model, decisions, dev)
    histograms = {name: Histogram.of(signal, dev.get("group")) for name, signal in seen.signals.items()}
    moments = (function(seen.directions, axis=0).tolist() for function in (np.mean, np.std))
    summary = {"format_version": FORMAT_VERSION, **asdict(DevSummary(count_rows(dev), histograms, *moments))}
    (folder / FILE).write_text(
        json.dumps(summary, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8"
    )


def observe(
    task: Task, learner: Learner, model: keras.Model, decisions: Decisions, arrays: Arrays
) -> Observed:
    targets = {target.name for target in task.preprocessing.targets}  # which new examples do not have
    arrays = {name: array for name, array in arrays.items() if name not in targets}
    outputs, count = learner.observe(model, arrays), count_rows(arrays)
    watched = task.watch(arrays, task.predictions(outputs, decisions))
    directions = np.zeros((count, 0))
    if EMBEDDING in outputs:
        # Directions that were fitted to dev would suit dev better than any new sample.
        signs = np.random.PCG64(0).random_raw((outputs[EMBEDDING].shape[1], DIRECTIONS)) % 2 * 2.0 - 1
        directions = _rounded(outputs[EMBEDDING] @ signs)
    signals = {
        name: signal if signal.names else Signal(_rounded(signal.values))
        for name, signal in watched.signals.items()
    }
    signals |= {f"{DIRECTION} {at + 1}": Signal(values) for at, values in enumerate(directions.T)}
    return Observed(signals, directions, np.zeros(count) if watched.doubt is None else watched.doubt)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Another machine rounds differently, which must not move a common value across an edge."""
    return np.round(values.astype(float), 3)
