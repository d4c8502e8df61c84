"""Where on dev the errors fall: by class, by confidence and by slice of the data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradbook.analysis.scores import Counts
from gradbook.features.schema import Target

CONFUSION_CLASSES = 20
CALIBRATION_BINS = 10
SLICE_ROWS = 20


@dataclass(frozen=True)
class ClassScore:
    name: str
    examples: int
    precision: float | None  # None if it was never predicted
    recall: float | None
    f1: float


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    counts: np.ndarray  # (true, predicted)


@dataclass(frozen=True)
class Calibration:
    """Per bin of examples, the mean of what was predicted and of what happened."""

    predicted: np.ndarray
    actual: np.ndarray
    error: float  # the mean distance between them: for probabilities, the expected calibration error


@dataclass(frozen=True)
class Slice:
    name: str
    examples: int
    error: float
    elsewhere: float


@dataclass(frozen=True)
class Breakdown:
    target: Target
    classes: list[ClassScore]
    confusion: Confusion | None
    calibration: Calibration
    slices: list[Slice]
    tempered: bool = True  # whether a temperature was chosen on dev


def class_scores(target: Target, truth: np.ndarray, answers: np.ndarray) -> list[ClassScore]:
    """Worst first."""
    tally = Counts.of(truth, answers, len(target.classes))
    counts = zip(target.classes, tally.actual, tally.predicted, tally.hits, strict=True)
    scores = [
        ClassScore(
            name,
            int(true),
            hits / said if said else None,
            hits / true if true else None,
            2 * hits / (true + said),
        )
        for name, true, said, hits in counts
        if true + said
    ]
    return sorted(scores, key=lambda score: score.f1)


def confusion(target: Target, truth: np.ndarray, answers: np.ndarray) -> Confusion:
    """Of many classes, those that take part in the most errors."""
    truth, answers = truth[truth >= 0], answers[truth >= 0]
    wrong = truth != answers
    errors = np.bincount(np.r_[truth[wrong], answers[wrong]], minlength=len(target.classes))
    shown = np.sort(np.argsort(-errors, kind="stable")[:CONFUSION_CLASSES])
    counts = (truth[:, None] == shown).T.astype(np.int64) @ (answers[:, None] == shown)
    return Confusion([target.classes[index] for index in shown], counts)


def calibration(predicted: np.ndarray, actual: np.ndarray) -> Calibration:
    """Bins hold equal numbers of examples, so that none is too small to mean anything."""
    bins = np.array_split(
        np.argsort(predicted, kind="stable"), np.clip(len(actual) // 20, 1, CALIBRATION_BINS)
    )
    said, seen = (np.array([values[rows].mean() for rows in bins]) for values in (predicted, actual))
    return Calibration(said, seen, float(np.average(np.abs(said - seen), weights=list(map(len, bins)))))


def worst_slices(columns: Mapping[str, pd.Series], errors: np.ndarray, most: int = 6) -> list[Slice]:
    """The worst slice of each column, where it is worse by more than trying so many could explain.

    `errors` has one value per example, NaN where the label is missing.
    """
    known = ~np.isnan(errors)
    errors, total = errors[known], int(known.sum())
    if not total or not (spread := errors.std()):
        return []
    tried, worst = 0, []
    for column, values in columns.items():
        parts, names = _slices(values)
        tried += len(names)
        counts = np.bincount(parts[known], minlength=len(names))[: len(names)]
        sums = np.bincount(parts[known], errors, len(names))[: len(names)]
        if len(large := np.flatnonzero(np.minimum(counts, total - counts) >= SLICE_ROWS)):
            counts, sums = counts[large], sums[large]
            here, elsewhere = sums / counts, (errors.sum() - sums) / (total - counts)
            z = (here - elsewhere) / (spread * np.sqrt(1 / counts + 1 / (total - counts)))
            at = z.argmax()
            name = f"{column} {names[large[at]]}"
            worst.append((z[at], Slice(name, int(counts[at]), float(here[at]), float(elsewhere[at]))))
    threshold = np.sqrt(2 * np.log(max(tried, 8)))  # about the largest of so many normal draws
    return [found for z, found in sorted(worst, key=lambda pair: -pair[0])[:most] if z > threshold]


def _slices(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's slice, and the slices' names. Rows of rare values come after those that have one."""
    codes, distinct = values.factorize(sort=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    if values.dtype.kind in "fiM" and len(distinct) > 8:
        ranks = np.cumsum(counts) - counts
        edges = np.unique(np.quantile(np.repeat(ranks, counts), [0, 0.25, 0.5, 0.75, 1]))[1:-1]
        _, firsts, parts = np.unique(np.searchsorted(edges, ranks), return_index=True, return_inverse=True)
        ends = zip(distinct[firsts], distinct[np.append(firsts[1:], len(ranks)) - 1], strict=True)
        names = [f"from {show_value(low)} to {show_value(high)}" for low, high in ends]
    else:
        common = counts >= SLICE_ROWS
        names = [f"is {show_value(value)}" for value in distinct[common]]
        parts = np.where(common, np.cumsum(common) - 1, len(names))
    return np.append(parts + 1, 0)[codes], ["is missing", *names]  # a missing value has the code -1


def show_value(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.7g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
