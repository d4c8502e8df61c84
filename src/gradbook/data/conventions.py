"""Reading a sheet's columns under the decimal mark and date order that the sheet itself shows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gradbook.data.columns import Column
from gradbook.data.examples import MEDIA_KINDS
from gradbook.data.named_files import named_files
from gradbook.data.parallel import map_columns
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
    values: dict[str, pd.Series | np.ndarray]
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
            files[name] = named_files(column)
        shown = column.convention_shown(kind) if kind in _KEYS else None
        undecided = kind in _KEYS and not shown and column.ambiguity(kind) is not None
        return kind, shown, column if undecided else column.read(kind, shown)

    results = dict(zip(names := list(names), map_columns(first_pass, names, len(sheet.rows)), strict=True))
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


def read_known_columns(sheet: Sheet, kinds: Mapping[str, str], data: DataParams) -> Contents:
    """`read_columns` where the kinds are settled, so that numbers held as numbers need no spelling out."""
    typed = {}
    if not any(map(str.isdigit, "".join(data.missing))):  # or -999 may stand for a gap
        for name, kind in kinds.items():
            cells = sheet.columns[name]
            # Not float32, whose 0.1 is to be the 0.1 of a text file.
            if kind == "number" and (cells.type == pa.float64() or pa.types.is_integer(cells.type)):
                numbers = np.array(cells, np.float64)
                if not np.isinf(numbers).any():
                    typed[name] = numbers
    rest = [name for name in kinds if name not in typed]
    contents = read_columns(sheet, rest, lambda column: kinds[column.name], data)
    values = typed | contents.values
    return replace(contents, kinds=dict(kinds), values={name: values[name] for name in kinds})


def _settle(column: Column, kind: str, shown_elsewhere: str | None, data: DataParams) -> str:
    position = column.ambiguity(kind)
    dotted, delimiter = "." in column.values.iat[position], column.sheet.delimiter
    if kind == "number":
        # We spell a worksheet's typed numbers ourselves, but never as 3.750, which is therefore a text.
        is_text = "header" in column.sheet.layout and column.values.str.fullmatch(r".*\.[0-9]{2}0").any()
        choices = [
            "." if dotted and delimiter is None and not is_text else None,
            shown_elsewhere,
            "." if dotted and delimiter == "," else None,
            data.decimal,
            "." if dotted and delimiter != ";" else None,
        ]
    else:
        choices = [shown_elsewhere, "day_first" if dotted and not data.date_order else data.date_order]
    return next(filter(None, choices), None) or column.refuse(position, _ADVICE[kind])
