"""The rows of delimited text, worksheets and JSON Lines, before anything is known of their meaning."""

import csv
import datetime
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from gradbook.errors import GradbookError, suggestion

SNIFFED_CHARACTERS = 30_000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
GZIP_SUFFIXES = (".gz", ".dz")


def open_bytes(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() in GZIP_SUFFIXES else path.open("rb")  # type: ignore[return-value]


def detect_encoding(path: Path, legacy: str | None) -> str:
    """Unicode is always recognized. `legacy`, if the user names it, is the one other candidate."""
    import chardet

    with open_bytes(path) as file:
        content = file.read()
    candidates: dict[str, Any] = {"encoding_era": chardet.EncodingEra.MODERN_WEB}
    if legacy:
        candidates = {"include_encodings": [*_UNICODE, legacy], "no_match_encoding": legacy}
    try:
        encoding = chardet.detect(content, max_bytes=len(content) + 1, **candidates)["encoding"]
    except ValueError as error:
        raise GradbookError(
            f'params.yaml: data.encoding is "{legacy}", which is no known encoding.'
        ) from error
    if encoding is None:
        raise GradbookError(f"{path} is not text, nor a table in a format that its extension names.")
    return encoding


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    opener: Any = gzip.open if path.suffix.lower() in GZIP_SUFFIXES else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as lines:
            yield lines.readline().removeprefix("\ufeff")
            yield from lines
    except (UnicodeError, LookupError) as error:
        raise GradbookError(f"{path} cannot be read as {encoding} ({error}). Set data.encoding.") from error


def detect_delimiter(path: Path, encoding: str) -> str:
    import clevercsv

    sample, size = [], 0
    for line in read_lines(path, encoding):
        sample.append(line.replace("\0", ""))
        if (size := size + len(line)) > SNIFFED_CHARACTERS:
            break
    # Spaces part the columns of many published .data files, but only words in a .csv file.
    delimiters = [*",;\t|", *(" " if {".data", ".dat", ".txt"} & set(path.suffixes) else "")]
    dialect = clevercsv.Sniffer().sniff("".join(sample)[: 2 * SNIFFED_CHARACTERS], delimiters=delimiters)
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
                f"{path}, row {number}: not valid JSON ({getattr(error, 'msg', error)})."
            ) from error
        if not isinstance(record, dict):
            raise GradbookError(f'{path}, row {number}: each line must be one object, such as {{"age": 40}}.')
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
