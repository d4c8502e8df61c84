"""Bootstrap resamples that are the same in every run, so that any two models can be paired on them."""

import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from gradbook.errors import GradbookError

FORMAT_VERSION = 1
RESAMPLES = 300  # gives a standard error to about 4% of itself


def resampled_rows(count: int) -> Iterator[np.ndarray]:
    # NumPy freezes the raw stream of a bit generator, but not what `Generator.integers` makes of it.
    bits = np.random.PCG64(count)
    for _ in range(RESAMPLES):
        yield (bits.random_raw(count) % np.uint64(count)).astype(np.intp)


def fixed_sample(count: int, most: int) -> np.ndarray:
    """All rows, or the same `most` of them every time, in order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def bootstrap(score: Callable[[np.ndarray], float], count: int) -> list[float | None]:
    """The score of all rows, then of each resample. None where it is undefined."""
    values = map(score, itertools.chain([np.arange(count)], resampled_rows(count)))
    return [float(f"{value:.7g}") if np.isfinite(value) else None for value in values]


@dataclass(frozen=True)
class Resampled:
    """One score on dev: a row per seed, each as `bootstrap` returns it."""

    name: str
    higher_is_better: bool
    runs: list[list[float | None]]

    @property
    def per_seed(self) -> np.ndarray:
        return np.array(self.runs, dtype=float)[:, 0]

    @property
    def per_resample(self) -> np.ndarray:
        """The mean over seeds; NaN where undefined."""
        return np.array(self.runs, dtype=float)[:, 1:].mean(axis=0)


@dataclass(frozen=True)
class DevRecord:
    """metrics/resamples.json: all that `compare` needs to know of a model, small enough for git."""

    dev: str  # fingerprint of the examples and their labels
    examples: int
    model: str  # fingerprint of the weights
    test: str | None  # fingerprint of the test set, if it was scored
    setting: dict[str, str]  # hardware and precision
    yardstick: dict[str, str]  # the params that decide what the metric means
    broken_constraints: list[str]
    scores: list[Resampled]  # the metric first

    def write(self, path: Path) -> None:
        """The top level is a list, which `dvc metrics` skips, and each entry takes one line of a diff."""
        header = {"format_version": FORMAT_VERSION, **asdict(self)}
        scores = header.pop("scores")
        lines = [json.dumps(entry, separators=(",", ":"), allow_nan=False) for entry in (header, *scores)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")

    @staticmethod
    def parse(text: bytes, origin: str) -> "DevRecord":
        try:
            header, *scores = json.loads(text)
            if (version := header.pop("format_version")) != FORMAT_VERSION:
                raise GradbookError(
                    f"{origin} has format {version}, but this gradbook reads format {FORMAT_VERSION}."
                )
            return DevRecord(**header, scores=[Resampled(**score) for score in scores])
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise GradbookError(f"{origin} is damaged. Run `dvc repro` to write it again.") from error
