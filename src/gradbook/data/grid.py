"""Finding the table among a file's rows: below any title, under a header or not, above any footer."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data.examples import Note
from gradbook.data.headers import NUMERIC, extent_of, find_start, holds_units
from gradbook.data.limits import MAX_COLUMNS
from gradbook.errors import GradbookError

HEAD_ROWS = 200
FOOTER_ROWS = 5
CHUNK_CELLS = 200_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    header: list[str] | None
    header_row: int | None
    columns: list[pa.ChunkedArray]
    rows: np.ndarray  # as a spreadsheet numbers them
    notes: list[Note]


def read_grid(
    records: Iterator[list[str]],
    name: str,
    header: int | str,
    known: Collection[str],
    missing: Collection[str],
) -> Grid:
    """`header` is a row, `none`, `auto`, or `unlikely`, which takes one only on evidence.

    `known` are names that a header is expected to hold, and `missing` the markers of a missing value.
    """
    ahead = HEAD_ROWS + (header if isinstance(header, int) else 0)
    head = [[cell.strip() for cell in record] for record in itertools.islice(records, ahead)]
    if not any(map(any, head)):
        raise GradbookError(f"{name} is empty.")
    if max(map(extent_of, head)) > MAX_COLUMNS:
        raise GradbookError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")
    start, has_header = find_start(head, name, header, known, missing)
    notes = []
    if skipped := [row for row in head[:start] if any(row)]:
        text = f'{name}: skipped {len(skipped)} row(s) above the table, from "{_quoted(skipped[0])}".'
        notes.append(Note(kind="skipped_rows", text=text, count=len(skipped)))

    first = start + has_header
    if has_header and holds_units(head[first:], missing):
        text = f'{name}: skipped row {first + 1}, which holds units ("{_quoted(head[first])}").'
        notes.append(Note(kind="skipped_rows", text=text, count=1))
        first += 1
    usual = Counter(len(row) for row in head[start:] if any(row)).most_common(1)[0][0]
    width = len(head[start]) if has_header else max(usual, extent_of(head[start]))
    columns, rows, short = _read_body(itertools.chain(head[first:], records), name, first, width)
    names = head[start] if has_header else [""] * width
    kept = _without_trimmings(columns, rows, short, names, name, notes)
    if short := short.intersection(rows[kept].tolist() if short else ()):
        text = f"{name}: {len(short):,} row(s) end early, from row {min(short)}; the rest count as missing."
        notes.append(Note(kind="short_rows", text=text, count=len(short)))
    # Margins, and the empty field after a trailing delimiter, are no columns.
    real = [at for at in range(width) if names[at] or pc.any(pc.not_equal(columns[at], "")).as_py()]
    edges: Sequence[int] = real
    if not has_header:  # columns go by position, so an empty one stays if it is inside, or expected
        edges = range(real[0], real[-1] + 1) if real and width > len(known) else range(width)
    columns = [columns[at] if kept.all() else columns[at].filter(kept) for at in edges]
    if not has_header:
        return Grid(None, None, columns, rows[kept], notes)
    return Grid([names[at] for at in edges], start + 1, columns, rows[kept], notes)


def _quoted(row: list[str]) -> str:
    return " ".join(filter(None, row))[:40]


def _read_body(
    records: Iterator[list[str]], name: str, above: int, width: int
) -> tuple[list[pa.ChunkedArray], np.ndarray, set[int]]:
    """Columns without the blank rows, each row's number, and the numbers of the rows that end early."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers, short = [np.zeros(0, int)], set()
    while True:
        flat: list[str] = []  # a list per row would keep the garbage collector busy for as long again
        for row, record in enumerate(itertools.islice(records, max(500, CHUNK_CELLS // width)), above + 1):
            if len(record) != width:
                if any(cell.strip() for cell in record[width:]):
                    raise GradbookError(
                        f"{name}, row {row}: has {len(record)} values, but the table has {width} "
                        "columns. Put quotes round a value that holds the delimiter, or set data.header."
                    )
                if len(record) < width:
                    short.add(row)
                record = (record + [""] * width)[:width]
            flat += record
        if not flat:
            break
        cells = pc.utf8_trim_whitespace(pa.array(flat, pa.string()))
        filled = np.flatnonzero(pc.binary_length(cells).to_numpy().reshape(-1, width).any(axis=1))
        for at, column in enumerate(chunks):
            column.append(cells.take(filled * width + at))
        numbers.append(above + filled + 1)
        above += len(flat) // width
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.concatenate(numbers), short


def _without_trimmings(
    columns: list[pa.ChunkedArray],
    rows: np.ndarray,
    short: set[int],
    names: list[str],
    name: str,
    notes: list[Note],
) -> np.ndarray:
    """Which rows are data, rather than a footer, a total or the header again."""
    kept = np.ones(len(rows), bool)
    above = max(0, len(rows) - 1 - FOOTER_ROWS)
    for at in range(len(rows) - 1, above, -1):
        values = [cell for column in columns if (cell := column[at].as_py())]
        set_apart = rows[at] in short or rows[at] - rows[above] > at - above  # by a blank row
        is_remark = len(values) == 1 < len(columns) and set_apart and not NUMERIC.fullmatch(values[0])
        is_total = _TOTAL.fullmatch(values[0]) and all(map(NUMERIC.fullmatch, values[1:]))
        if is_total:  # unless the word is an ordinary value in this table
            is_total = not any(0 <= pc.index(column, values[0]).as_py() < above for column in columns)
        if not (is_remark or is_total):
            break
        kept[at] = False
    if all(names[1:]) and len(names) > 1:
        again = np.ones(len(rows), bool)
        for column, title in zip(columns[:5], names, strict=False):
            again &= pc.equal(column, title).to_numpy(zero_copy_only=False)
        kept &= ~again
    if count := int((~kept).sum()):
        at = int(kept.argmin())
        sample = _quoted([column[at].as_py() for column in columns])
        text = f'{name}: skipped {count} footer or repeated header row(s), from row {rows[at]} ("{sample}").'
        notes.append(Note(kind="skipped_rows", text=text, count=count))
    return kept
