"""A table of sentences as plain text, in which an empty line keeps its row."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gradbook.data.lines import text_lines
from gradbook.data.naming import split_named
from gradbook.data.records import delimited_records
from gradbook.data.sheets import read_sheet, table_format
from gradbook.params.data import DataParams


@dataclass(frozen=True)
class Cells:
    rows: list[list[str]]
    numbers: Sequence[int]  # of the rows, from 1; 0 for the names in a format that always has them


def is_table(path: Path) -> bool:
    """By its extension. One that only names a split, as in `en.train`, says nothing of the content."""
    return bool(table_format(path)) and not split_named(Path(path.name.lower().removesuffix(".gz")).suffix)


def read_cells(path: Path, name: str, data: DataParams) -> Cells:
    """A .tsv or .txt file is cut at tabs, and its empty lines are kept."""
    if is_table(path) and not {".tsv", ".tab"} & {suffix.lower() for suffix in path.suffixes}:
        sheet = read_sheet(path, name, data, "none")
        rows = [
            list(row) for row in zip(*(sheet.text(each).to_pylist() for each in sheet.columns), strict=True)
        ]
        numbers = sheet.rows.tolist()
        return Cells([list(sheet.columns), *rows], [0, *numbers]) if sheet.named else Cells(rows, numbers)
    lines, delimiter = text_lines(path, data.encoding), data.delimiter or "\t"
    try:
        rows = list(delimited_records((f"{line}\n" for line in lines), delimiter))
        is_quoted = not any("\n" in cell and delimiter in cell for row in rows for cell in row)
    except csv.Error:
        is_quoted = False
    if not is_quoted:  # corpora write quotes as they come, and an open one would swallow rows
        rows = [line.split(delimiter) for line in lines]
    return Cells(rows, range(1, len(rows) + 1))
