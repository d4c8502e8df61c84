"""CSV that a spreadsheet opens as text, never as formulas."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"[\t\n]|\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")  # labels such as -1 keep their spelling


def csv_text(table: pd.DataFrame) -> str:
    """A cell or heading that would run as a formula is led by an apostrophe."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_as_text))
    return safe.to_csv(index=False, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"\r\n?", "\n", cell)  # a bare carriage return would go unquoted, and start a new row
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text
