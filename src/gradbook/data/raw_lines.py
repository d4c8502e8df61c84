"""Lines of text to predict on, in whatever form they come. Every line is an example, also an empty one."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples, concatenate, make_places
from gradbook.data.lines import text_lines
from gradbook.data.media_files import list_files
from gradbook.data.raw import GIVEN
from gradbook.data.sentence_pairs import SENTENCE, is_table, read_cells
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

MAX_LINE_CHARACTERS = 100_000


def plain_settings(column: str, encoding: str | None) -> dict[str, Any]:
    """For `read_raw_lines`, where training read plain text. A table must call its text `column`."""
    return {"sides": [column], "header": None, "column": 0, "encoding": encoding, "delimiter": None}


def read_raw_lines(raw: Any, settings: Mapping[str, Any]) -> Examples:
    """`raw` is strings, a DataFrame, or paths of text files, tables or folders."""
    if isinstance(raw, pd.DataFrame | Mapping):
        raw = pd.DataFrame(raw if isinstance(raw, pd.DataFrame) or all(map(np.ndim, raw.values())) else [raw])
        parts = [_lines(raw.iloc[:, _source_column(list(raw.columns), settings, GIVEN)].tolist(), GIVEN)]
    else:
        items: list[Any] = (
            [raw] if isinstance(raw, str | bytes | os.PathLike) or not np.iterable(raw) else list(raw)
        )
        if items and all(map(names_a_file, items)):
            parts = [_read_file(file, settings) for item in items for file in files_at(Path(item))]
        else:
            parts = [_lines(items, GIVEN)]
    if not sum(map(len, parts)):
        raise GradbookError("There is nothing to predict on: the input has no lines.")
    return concatenate([part for part in parts if len(part)])


def names_a_file(item: Any) -> bool:
    """A string is a line, unless it is plainly the name of a file that exists."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return bool(Path(item).suffix or os.sep in item) and os.path.isfile(item)  # noqa: PTH113 (never raises)


def files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise GradbookError(f"{path} does not exist.")
    return list_files(path) if path.is_dir() else [path]


def _read_file(path: Path, settings: Mapping[str, Any]) -> Examples:
    if not is_table(path):
        return _lines(text_lines(path, settings["encoding"]), str(path))
    cells = read_cells(
        path, str(path), DataParams(encoding=settings["encoding"], delimiter=settings["delimiter"])
    )
    first = [cell.strip() for cell in cells.rows[0]] if cells.rows else []
    has_header = bool(first) and (
        not cells.numbers[0] or set(first) <= {*(settings["header"] or settings["sides"])}
    )
    at = _source_column(
        first if has_header else [None] * max(map(len, cells.rows), default=1), settings, str(path)
    )
    texts = [row[at] if at < len(row) else "" for row in cells.rows[has_header:]]
    return _lines(texts, str(path), cells.numbers[has_header:])


def _source_column(names: list[Any], settings: Mapping[str, Any], origin: str) -> int:
    """By its name, else the only one, else where it stood in training."""
    if settings["sides"][0] in names:
        return names.index(settings["sides"][0])
    if len(names) == 1:
        return 0
    if settings["column"] >= len(names) or (settings["header"] and isinstance(names[0], str)):
        raise GradbookError(f'{origin} has no column "{settings["sides"][0]}".')
    return int(settings["column"])


def _lines(items: list[Any], name: str, rows: Sequence[int] | None = None) -> Examples:
    rows = range(1, len(items) + 1) if rows is None else rows
    texts = ["" if item is None or item is pd.NA or item != item else item for item in items]
    for row, text in zip(rows, texts, strict=True):
        if not isinstance(text, str):
            raise GradbookError(f"{name}, row {row}: is {type(text).__name__}, but this model takes text.")
        if len(text) > MAX_LINE_CHARACTERS:
            raise GradbookError(
                f"{name}, row {row}: has {len(text):,} characters, past the limit of {MAX_LINE_CHARACTERS:,} "
                "for a line. Break it into shorter lines."
            )
    table = pd.DataFrame({SENTENCE: texts}, dtype="str")
    return Examples(table, {SENTENCE: "text"}, make_places(name, np.array(rows, int)))
