"""The rows of delimited text, worksheets and JSON Lines, before anything is known of their meaning."""

import csv
import datetime
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from gradbook.data.decoding import open_bytes
from gradbook.errors import GradbookError, suggestion

SNIFFED_CHARACTERS = 30_000
_ONE_A_LINE = 'Each line must be one whole object, such as {"age": 40}, with no array round them.'


def detect_delimiter(file: TextIO, path: Path) -> str:
    import clevercsv

    sample = "".join(file.readlines(SNIFFED_CHARACTERS))[: 2 * SNIFFED_CHARACTERS].replace("\0", "")
    # Spaces part the columns of many published .data files, but only words in a .csv file.
    delimiters = [*",;\t|", *(" " if {".data", ".dat", ".txt"} & set(path.suffixes) else "")]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=delimiters)
    return (dialect and dialect.delimiter) or ("\t" if ".tsv" in path.suffixes else ",")


def delimited_records(lines: Iterator[str], delimiter: str, by_line: bool = False) -> Iterator[list[str]]:
    """Raises `csv.Error` at a stray quote, which could swallow rows. `by_line` keeps each to its own line."""
    csv.field_size_limit(2**31 - 1)
    if not by_line:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    return (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, quoting=quoting))
        for line in lines
    )


def worksheet_records(path: Path, sheet: str | None) -> tuple[Iterator[list[str]], str, list[str]]:
    """The records of the named worksheet, or else the largest; its name; and the others that hold cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_bytes(path) as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names
        }
    except CalamineError as error:
        raise GradbookError(f"{path} cannot be read as a workbook ({error}). Save it again.") from error
    if sheet is not None and sheet not in sheets:
        raise GradbookError(f'{path} has no worksheet "{sheet}" (data.sheet). {suggestion(sheet, sheets)}')
    chosen = sheet or max(sheets, key=lambda name: sheets[name].height * sheets[name].width)
    records = ([cell_text(cell) for cell in row] for row in sheets[chosen].to_python(skip_empty_area=False))
    return records, chosen, [name for name in sheets if name != chosen and sheets[name].height]


def json_records(lines: Iterator[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object."""
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (json.JSONDecodeError, RecursionError) as error:
            raise GradbookError(
                f"{path}, row {number}: not valid JSON ({getattr(error, 'msg', error)}). {_ONE_A_LINE}"
            ) from error
        if not isinstance(record, dict):
            raise GradbookError(f"{path}, row {number}: not an object. {_ONE_A_LINE}")
        yield number, dict(_flattened(record))


def cell_text(value: Any, label_separator: str = ";") -> str:
    """A typed value as a clean CSV file would spell it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.date):
        return value.isoformat()
    if getattr(value, "ndim", 0) or isinstance(value, list | tuple | set):
        return label_separator.join(map(cell_text, value))
    return str(value)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        yield from (
            _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
        )
