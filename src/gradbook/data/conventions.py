"""Reading a sheet's columns under the decimal mark and date order that the sheet itself shows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.columns import Column
from gradbook.data.examples import MEDIA_KINDS
from gradbook.data.parallel import parallel_map
from gradbook.data.sheets import Sheet
from gradbook.params.data import DataParams

_KEYS = {"number": "decimal", "date": "date_order"}
_ADVICE = {
    "number": 'where the mark may part decimals or thousands. Set data.decimal to "." or ",".',
    "date": "which may start with the day or the month. Set data.date_order to day_first or month_first, "
    "or write dates as 2024-01-31.",
}


@dataclass(frozen=True)
class Contents:
    kinds: dict[str, str]
    values: dict[str, pd.Series]
    files: dict[str, np.ndarray]  # of the image and audio columns
    conventions: dict[str, str]  # `data` keys, as the sheet shows them


def read_columns(
    sheet: Sheet, names: Iterable[str], kind_of: Callable[[Column], str], data: DataParams
) -> Contents:
    """Read every column on its own evidence, and then the ambiguous ones on that of the others."""
    files: dict[str, np.ndarray] = {}

    def first_pass(name: str) -> tuple[str, str | None, Any]:
        column = Column(sheet, name, data)
        kind = kind_of(column)
        if kind in MEDIA_KINDS:
            files[name] = column.files()
        shown = column.convention_shown(kind) if kind in _KEYS else None
        undecided = kind in _KEYS and not shown and column.ambiguity(kind) is not None
        return kind, shown, column if undecided else column.read(kind, shown)

    results = dict(
        zip(names := list(names), parallel_map(first_pass, names, 150 * len(sheet.rows) + 1), strict=True)
    )
    conventions = {}
    for kind, key in _KEYS.items():
        if len(shown := {found for other, found, _ in results.values() if other == kind and found}) == 1:
            conventions[key] = shown.pop()
    values = {}
    for name, (kind, _, read) in results.items():
        if isinstance(read, Column):
            read = read.read(kind, _settle(read, kind, conventions.get(_KEYS[kind]), data))
        values[name] = read
    kinds = {name: kind for name, (kind, _, _) in results.items()}
    return Contents(kinds, values, {name: files[name] for name in names if name in files}, conventions)


def _settle(column: Column, kind: str, shown_elsewhere: str | None, data: DataParams) -> str:
    position = column.ambiguity(kind)
    dotted, delimiter = "." in column.values.iat[position], column.sheet.delimiter
    if kind == "number":
        choices = [
            "." if dotted and delimiter is None else None,  # a typed cell, which we spelt ourselves
            shown_elsewhere,
            "." if dotted and delimiter == "," else None,
            data.decimal,
            "." if dotted and delimiter != ";" else None,
        ]
    else:
        choices = [shown_elsewhere, "day_first" if dotted and not data.date_order else data.date_order]
    return next(filter(None, choices), None) or column.refuse(position, _ADVICE[kind])
