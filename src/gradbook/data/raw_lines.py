"""Lines of text to predict on, in whatever form they come. Every line is an example, also an empty one."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.cells import is_table, read_cells
from gradbook.data.examples import Examples, concatenate, make_places
from gradbook.data.lines import text_lines
from gradbook.data.naming import tidy_name
from gradbook.data.raw import GIVEN
from gradbook.data.sentence_pairs import SENTENCE
from gradbook.data.text_files import files_at
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

MAX_LINE_CHARACTERS = 100_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def plain_settings(column: str, encoding: str | None) -> dict[str, Any]:
    """In place of `read_sentence_pairs`'s, where training read no table. A table must have this column."""
    return {"sides": [column], "header": None, "column": None, "encoding": encoding, "delimiter": None}


def read_raw_lines(raw: Any, settings: Mapping[str, Any]) -> Examples:
    """`raw` is strings, a DataFrame, or paths of text files, tables or folders."""
    items = given_items(raw, settings)
    if all(isinstance(item, Path) for item in items):
        parts = [_read_file(file, settings) for item in items for file in files_at(item)]
    else:
        parts = [_lines(items, GIVEN)]
    if not sum(map(len, parts)):
        raise GradbookError("There is nothing to predict on: the input has no lines.")
    return concatenate([part for part in parts if len(part)])


def given_items(raw: Any, settings: Mapping[str, Any]) -> list[Any]:
    """The items, or a table's cells. Strings become paths if all of them name files, but cells never do."""
    is_one = isinstance(raw, str | bytes | os.PathLike) or not np.iterable(raw)
    if isinstance(raw, Mapping):
        raw = pd.DataFrame(raw if all(map(np.ndim, raw.values())) else [raw])
    elif not isinstance(raw, pd.DataFrame):
        raw = [raw] if is_one else list(raw)
        if all(map(_names_a_file, raw)):
            return list(map(Path, raw))
        raw = pd.DataFrame(raw) if all(isinstance(item, Mapping) for item in raw) else raw
    if isinstance(raw, pd.DataFrame):
        raw = raw.iloc[:, _source_column(list(raw.columns), settings, GIVEN)].tolist()
    for row, item in enumerate(raw, start=1):
        if isinstance(item, str) and _SURROGATE.search(item):
            raise GradbookError(f"{GIVEN}, row {row}: has half of a UTF-16 pair, which is no character.")
    return raw


def _names_a_file(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    named_so = (Path(item).suffix or os.sep in item) and any(map(str.isalnum, item))
    return bool(named_so) and os.path.exists(item)  # noqa: PTH110 (never raises)


def _read_file(path: Path, settings: Mapping[str, Any]) -> Examples:
    if is_table(path):
        return read_column(path, settings)
    return _lines(text_lines(path, settings["encoding"]), str(path))


def read_column(path: Path, settings: Mapping[str, Any]) -> Examples:
    cells = read_cells(
        path, str(path), DataParams(encoding=settings["encoding"], delimiter=settings["delimiter"])
    )
    first = [cell.strip() for cell in cells.rows[0]] if cells.rows else []
    names, known = {*map(tidy_name, first)}, {*map(tidy_name, settings["header"] or settings["sides"])}
    has_header = bool(first) and (
        not cells.numbers[0] or tidy_name(settings["sides"][0]) in names or names <= known
    )
    at = _source_column(
        first if has_header else [None] * max(map(len, cells.rows), default=1), settings, str(path)
    )
    texts = [row[at] if at < len(row) else "" for row in cells.rows[has_header:]]
    return _lines(texts, str(path), cells.numbers[has_header:])


def _source_column(names: list[Any], settings: Mapping[str, Any], origin: str) -> int:
    """By its name, else the only one, else where it stood in a table that was trained on."""
    wanted, usual = settings["sides"][0], settings["column"]
    for at, name in enumerate(names):
        if isinstance(name, str) and tidy_name(name) == tidy_name(wanted):
            return at
    if len(names) == 1:
        return 0
    if usual is None or usual >= len(names) or (settings["header"] and isinstance(names[0], str)):
        raise GradbookError(f'{origin} has no column "{wanted}". Give that name to the one with the text.')
    return int(usual)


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
