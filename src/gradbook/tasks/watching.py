"""What `drift` watches of each example's inputs and answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gradbook.analysis.drift import Signal
from gradbook.data.prepared import Arrays
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Feature


@dataclass(frozen=True)
class Watched:
    signals: dict[str, Signal]  # by a name that users understand; the same names in every call
    doubt: np.ndarray | None = None  # of each answer, from 0 to 1, where the model can tell


def input_signals(preprocessing: Preprocessing, arrays: Arrays) -> dict[str, Signal]:
    return {
        name: signal
        for each in preprocessing.features
        for name, signal in _of_input(each, arrays[each.name], preprocessing)
    }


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
        yield f"{column}: {level}", Signal(flat.mean(axis=1, dtype=float))
        yield f"{column}: {spread}", Signal(np.array([row.std(dtype=float) for row in flat]))


def _of_number(column: str, parts: np.ndarray, kind: str) -> Iterator[tuple[str, Signal]]:
    """`parts` are the value, a date's cycles in pairs, and perhaps the flag of a missing value."""
    missing = parts[:, -1] > 0 if parts.shape[1] % 2 == 0 else np.zeros(len(parts), bool)
    if kind != "date":  # new examples are always later than dev's
        yield column, Signal(np.where(missing, np.nan, parts[:, 0]))
    elif parts.shape[1] % 2 == 0:
        yield column, Signal(missing.astype(int), ("known", "missing"))
