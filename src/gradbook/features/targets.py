"""Targets as arrays. `schema.Target` says what each kind holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gradbook.errors import GradbookError
from gradbook.features.schema import Target

if TYPE_CHECKING:
    from gradbook.data.examples import Examples


def fit_target(train: Examples, column: str, name: str) -> Target:
    kind, known = train.targets[column], train.column(column).dropna()
    if known.empty:
        raise GradbookError(f'The target "{column}" has no value in the train split.')
    if kind != "number":
        return Target(name, kind, column, classes=train.classes[column])
    return Target(name, kind, column, mean=float(known.mean()), deviation=float(known.std(ddof=0)) or 1.0)


def encode_target(target: Target, examples: Examples) -> np.ndarray:
    values = examples.column(target.column)
    if target.kind == "number":
        return values.to_numpy(np.float64)
    codes, distinct = values.factorize()  # a missing value has the code -1, which picks the last entry
    position = {label: at for at, label in enumerate(target.classes)}
    if target.kind == "class":
        return np.array([*(position[label] for label in distinct), -1], np.int32)[codes]
    rows = np.zeros((len(distinct) + 1, len(position)), np.int8)
    for row, cell in zip(rows, distinct, strict=False):
        row[[position[label] for label in cell.split(examples.settings["label_separator"]) if label]] = 1
    rows[-1] = -1
    return rows[codes]
