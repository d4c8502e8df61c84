"""CSV that a spreadsheet opens as text, never as formulas."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data.parallel import parallel_map
from gradbook.data.spellings import matches

CHUNK_CELLS = 500_000
_FORMULA = r"^(?:[\t\n]|[\s\pZ\v\x1c-\x1f\x85]*[=+\-@＝＋－＠])"
_HARMLESS = r"^(?:[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-])$"  # labels such as -1 keep their spelling


def csv_text(table: pd.DataFrame) -> str:
    """A cell or heading that would run as a formula is led by an apostrophe.

    Arrow spells floats several times faster than pandas does, but its own writer would quote every text.
    """
    columns = [values.to_numpy() if values.dtype.kind == "f" else values for _, values in table.items()]
    step = max(CHUNK_CELLS // max(len(columns), 1), 1)

    def lines(start: int) -> str:
        cells = pc.binary_join_element_wise(
            *(_cells(values[start : start + step]) for values in columns), ","
        )
        return "".join((line or '""') + "\n" for line in cells.to_pylist())

    heading = ",".join(_cells(table.columns).to_pylist())
    return "".join([heading, "\n", *parallel_map(lines, range(0, len(table), step))])


def _cells(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray):
        return pa.array(values, from_pandas=True).cast(pa.string()).fill_null("")
    cells = pa.array(values.astype("str")).cast(pa.string()).fill_null("")
    cells = pc.replace_substring_regex(cells, r"\r\n?", "\n")
    is_formula = matches(cells, _FORMULA) & ~matches(cells, _HARMLESS)
    cells = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(matches(cells, '[",\n]'), quoted, cells)
