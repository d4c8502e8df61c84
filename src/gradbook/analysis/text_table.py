"""A small table that a person filled in, in any format that gradbook reads, with every cell as text."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from gradbook.data.sheets import read_sheet
from gradbook.params.data import DataParams


def read_text_table(path: Path, known: Collection[str] = ()) -> pd.DataFrame:
    sheet = read_sheet(path, path.name, DataParams(), known=known)
    return pd.DataFrame({name: sheet.text(name).to_pylist() for name in sheet.columns}, dtype="str")
