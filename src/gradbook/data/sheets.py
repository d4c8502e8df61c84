"""A table from any format, as named columns of text."""

import csv
import itertools
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data import records
from gradbook.data.decoding import open_bytes, open_text
from gradbook.data.examples import Note
from gradbook.data.grid import Grid, read_grid
from gradbook.data.limits import MAX_COLUMNS
from gradbook.data.lines import stream_lines
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

_FORMATS = {
    **dict.fromkeys(
        (".csv", ".tsv", ".tab", ".data", ".dat", ".train", ".dev", ".val", ".test"), "delimited"
    ),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json_lines"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}


@dataclass(frozen=True)
class Sheet:
    name: str  # for messages and origins
    folder: Path  # where the paths in its cells start
    columns: dict[str, Any]  # Arrow arrays, of any type
    rows: np.ndarray
    named: bool = True  # if not, the columns are column_1, column_2 and so on
    delimiter: str | None = None  # None where the format has types of its own
    layout: dict[str, Any] = field(default_factory=dict)  # `data` keys, as found
    notes: tuple[Note, ...] = ()

    def text(self, column: str) -> pa.Array:
        """Typed columns are spelt as text one at a time, so that one parser serves every format."""
        values = self.columns[column].cast(pa.large_string())
        if self.delimiter is None:
            values = pc.utf8_trim_whitespace(values.fill_null("") if values.null_count else values)
        return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def unused_keys(path: Path) -> tuple[str, ...]:
    """The `data` keys that this file's format has no use for."""
    keys = {"sheet", "encoding", "delimiter", "header"}
    used = {"workbook": {"sheet", "header"}, "json_lines": {"encoding"}, "parquet": set()}
    return tuple(sorted(keys - used.get(_format_to_read(path), keys - {"sheet"})))


def _format_to_read(path: Path) -> str:
    return table_format(path) or ("json_lines" if ".json" in path.suffixes else "delimited")


def table_format(path: Path) -> str | None:
    _, dot, suffix = path.name.lower().removesuffix(".gz").rpartition(".")
    return _FORMATS.get(dot + suffix)


def read_sheet(
    path: Path, name: str, data: DataParams, header: int | str = "auto", known: Collection[str] = ()
) -> Sheet:
    """A file of no known format is read as delimited text. `header` and `known` are as in `read_grid`."""
    match _format_to_read(path):
        case "parquet":
            sheet = _read_parquet(path, name, data)
        case "json_lines":
            sheet = _read_json_lines(path, name, data)
        case "workbook":
            sheet = _read_workbook(path, name, data, header, known)
        case _:
            sheet = _read_delimited(path, name, data, header, known)
    if len(sheet.columns) > MAX_COLUMNS:
        raise GradbookError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")
    return sheet


def sheet_from_frame(frame: pd.DataFrame, name: str, data: DataParams) -> Sheet:
    def arrow(values: pd.Series) -> Any:
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes = values.cat.codes.to_numpy()
            return arrow(pd.Series(values.cat.categories)).take(pa.array(codes, mask=codes < 0))
        is_plain = values.dtype.kind in "biufMU" or isinstance(values.dtype, pd.StringDtype)
        if is_plain and not isinstance(values.dtype, pd.SparseDtype):
            return pa.array(values.array, from_pandas=True)
        cells = values.to_numpy(object, na_value=None)
        return pa.array([records.cell_text(cell, data.label_separator) for cell in cells], pa.large_string())

    named = not isinstance(frame.columns, pd.RangeIndex)
    names = _distinct_names([str(title) if named else "" for title in frame.columns])
    columns = {title: arrow(values) for title, (_, values) in zip(names, frame.items(), strict=True)}
    return Sheet(name, Path(), columns, np.arange(1, len(frame) + 1), named)


def _read_delimited(
    path: Path, name: str, data: DataParams, header: int | str, known: Collection[str]
) -> Sheet:
    with open_text(path, data.encoding) as file:
        delimiter = data.delimiter or records.detect_delimiter(file, path)

        def read(by_line: bool) -> Sheet:
            file.seek(0)
            rows = records.delimited_records(file, delimiter, by_line)
            return _from_grid(read_grid(rows, name, header, known, data.missing), path, name, delimiter)

        try:
            return read(by_line=False)
        except csv.Error:
            sheet = read(by_line=True)
    if broken := [note["text"] for note in sheet.notes if note["kind"] == "short_rows"]:
        raise GradbookError(
            f'{broken[0].partition(";")[0]}, as a quote is never closed. Write a quote in a value as "".'
        )
    text = f"{name} has quotes that do not pair up, so each of its lines was read as one row."
    return replace(sheet, notes=(*sheet.notes, Note(kind="stray_quotes", text=text, count=1)))


def _read_workbook(
    path: Path, name: str, data: DataParams, header: int | str, known: Collection[str]
) -> Sheet:
    rows, chosen, others = records.worksheet_records(path, data.sheet)
    sheet = _from_grid(read_grid(rows, name, header, known, data.missing), path, name, None)
    if not others:
        return sheet
    text = f'{name}: read the worksheet "{chosen}" (data.sheet), and not {", ".join(others)}.'
    notes = (*sheet.notes, Note(kind="skipped_sheets", text=text, count=len(others)))
    return replace(sheet, layout=sheet.layout | {"sheet": chosen}, notes=notes)


def _from_grid(grid: Grid, path: Path, name: str, delimiter: str | None) -> Sheet:
    names = _distinct_names(grid.header or [""] * len(grid.columns))
    columns = dict(zip(names, grid.columns, strict=True))
    layout = {"header": grid.header_row or "none"}
    return Sheet(
        name, path.parent, columns, grid.rows, grid.header is not None, delimiter, layout, tuple(grid.notes)
    )


def _read_parquet(path: Path, name: str, data: DataParams) -> Sheet:
    import pyarrow.parquet as pq

    try:
        with open_bytes(path) as file:
            table = pq.read_table(file)
    except pa.ArrowException as error:
        raise GradbookError(f"{name} cannot be read as Parquet ({error}).") from error
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns, notes = {}, []
    for title, values in zip(_distinct_names(table.column_names), table.columns, strict=True):
        try:
            if pa.types.is_nested(values.type):
                values = pc.binary_join(values.cast(pa.list_(pa.string())), data.label_separator)
            values.slice(0, 1000).cast(pa.large_string())
            columns[title] = values
        except pa.ArrowException:
            text = f'{name}: left out "{title}", whose type ({values.type}) is not text, numbers or dates.'
            notes.append(Note(kind="left_out_columns", text=text, count=1))
    return Sheet(name, path.parent, columns, np.arange(1, len(table) + 1), notes=tuple(notes))


def _read_json_lines(path: Path, name: str, data: DataParams) -> Sheet:
    lines = records.json_records(stream_lines(path, data.encoding), path)
    chunks: dict[str, list[pa.Array]] = {}
    numbers: list[int] = []
    while chunk := list(itertools.islice(lines, 10_000)):
        for title in dict.fromkeys([*chunks, *(key for _, record in chunk for key in record)]):
            cells = [records.cell_text(record.get(title), data.label_separator) for _, record in chunk]
            if title not in chunks:
                chunks[title] = [pa.nulls(len(numbers), pa.string())]
            chunks[title].append(pa.array(cells, pa.string()))
            if len(chunks) > MAX_COLUMNS:
                raise GradbookError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")
        numbers += [number for number, _ in chunk]
    columns = dict(zip(_distinct_names(list(chunks)), map(pa.chunked_array, chunks.values()), strict=True))
    return Sheet(name, path.parent, columns, np.array(numbers, int))


def _distinct_names(titles: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, title in enumerate(titles, start=1):
        name = " ".join(title.split()) or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
