"""Where on dev the errors fall: by class, by confidence and by slice of the data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradbook.analysis.data_findings import one_hot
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
    actual = one_hot(target, truth)
    predicted = one_hot(target, answers) & (truth >= 0).reshape(len(truth), -1)
    counts = zip(target.classes, actual.sum(0), predicted.sum(0), (actual & predicted).sum(0), strict=True)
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
    candidates = [
        (column, name, rows & known)
        for column, values in columns.items()
        for name, rows in _slices(column, values)
    ]
    threshold = np.sqrt(2 * np.log(max(len(candidates), 8)))  # about the largest of so many normal draws
    worst: dict[str, tuple[float, Slice]] = {}
    for column, name, inside in candidates:
        count, outside = int(inside.sum()), known & ~inside
        if min(count, outside.sum()) < SLICE_ROWS or not (spread := errors[known].std()):
            continue
        here, elsewhere = float(errors[inside].mean()), float(errors[outside].mean())
        z = (here - elsewhere) / (spread * np.sqrt(1 / count + 1 / outside.sum()))
        if z > worst.get(column, (threshold,))[0]:
            worst[column] = z, Slice(name, count, here, elsewhere)
    return [found for _, found in sorted(worst.values(), key=lambda pair: -pair[0])[:most]]


def _slices(column: str, values: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    yield f"{column} is missing", values.isna().to_numpy()
    if values.dtype.kind in "fiM" and values.nunique() > 8:
        quarters = pd.qcut(values.rank(method="min"), 4, labels=False, duplicates="drop")
        for _, part in values.groupby(quarters):
            yield (
                f"{column} from {show_value(part.min())} to {show_value(part.max())}",
                values.index.isin(part.index),
            )
    else:
        for value in values.value_counts().loc[lambda counts: counts >= SLICE_ROWS].sort_index().index:
            yield f"{column} is {show_value(value)}", (values == value).to_numpy(bool)


def show_value(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.7g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
