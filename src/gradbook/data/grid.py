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
from gradbook.data.limits import MAX_COLUMNS
from gradbook.data.naming import tidy_name
from gradbook.errors import GradbookError

HEAD_ROWS = 200
FOOTER_ROWS = 5
CHUNK_CELLS = 200_000
_NUMERIC = re.compile(r"[-+−(]?[$€£¥]?\s?[-+]?[.,]?\d[\d\s.,:/'’+TZ-]*([eE][-+]?\d+)?\s?[%$€£¥)]?")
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
    if max(map(_extent, head)) > MAX_COLUMNS:
        raise GradbookError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")
    start, has_header = _find_start(head, name, header, known, missing)
    notes = []
    if skipped := [row for row in head[:start] if any(row)]:
        text = f'{name}: skipped {len(skipped)} row(s) above the table, from "{_quoted(skipped[0])}".'
        notes.append(Note(kind="skipped_rows", text=text, count=len(skipped)))

    first = start + has_header
    if has_header and _holds_units(head[first:], _markers(missing)):
        text = f'{name}: skipped row {first + 1}, which holds units ("{_quoted(head[first])}").'
        notes.append(Note(kind="skipped_rows", text=text, count=1))
        first += 1
    usual = Counter(len(row) for row in head[start:] if any(row)).most_common(1)[0][0]
    width = len(head[start]) if has_header else max(usual, _extent(head[start]))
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


def _extent(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _quoted(row: list[str]) -> str:
    return " ".join(filter(None, row))[:40]


def _find_start(
    head: list[list[str]], name: str, header: int | str, known: Collection[str], missing: Collection[str]
) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    if isinstance(header, int):
        if header > len(head) or not any(head[header - 1]):
            raise GradbookError(f"params.yaml: data.header is {header}, but that row of {name} is empty.")
        return header - 1, True
    filled = [at for at, row in enumerate(head) if any(row)]
    extents = Counter(_extent(head[at]) for at in filled)
    extent = max(extents, key=lambda value: (extents[value], value))
    breadth = np.median([sum(map(bool, head[at])) for at in filled])

    def spans_table(row: list[str]) -> bool:
        count = sum(map(bool, row))
        if row[0].startswith("#") and len(row[0]) > 1 and len(row) != len(head[filled[-1]]):
            return False
        if header == "unlikely" and len(row) >= extent and any(map(_NUMERIC.fullmatch, row)):
            return True
        ends_missing = len(row) >= extent and count > breadth / 2 and any(map(_NUMERIC.fullmatch, row))
        return ends_missing or (_extent(row) >= extent and count >= breadth / 2)

    start = next((at for at in filled if spans_table(head[at])), filled[0])
    if header == "none":
        return start, False
    wanted = {tidy_name(column) for column in known if not _NUMERIC.fullmatch(column)}
    matches = [len(wanted & set(map(tidy_name, row))) for row in head[: start + 20]]
    best = int(np.argmax(matches))
    if matches[best] and (best == start or matches[best] > 1 or sum(map(bool, head[best])) >= breadth):
        return best, True
    body = [head[at] for at in filled if at > start and head[at] != head[start]]
    verdict = _is_header(head[start], body, _markers(missing))
    return start, header == "auto" if verdict is None else verdict


def _is_header(first: list[str], body: list[list[str]], markers: set[str]) -> bool | None:
    """Words above numbers make a header. Numbers above numbers, or a value that recurs, make data."""
    if len(first) > 2 and first[:-1] == [str(at) for at in range(len(first) - 1)]:
        return True  # pandas' names for unnamed columns
    words = numbers = recurring = 0
    for at, cell in enumerate(first):
        below = _cells(body, at, markers)
        if cell.casefold() in markers or not below:
            continue
        if _are_numbers(below):
            numbers += bool(_NUMERIC.fullmatch(cell))
            words += not _NUMERIC.fullmatch(cell)
        else:
            recurring += cell in below
    return True if words > numbers + recurring else False if numbers or recurring else None


def _holds_units(body: list[list[str]], markers: set[str]) -> bool:
    """Whether the first row has no number, and words only above numbers."""
    filled = [at for at, cell in enumerate(body[0] if body else []) if cell]
    if all(body[0][at].casefold() in markers for at in filled):
        return False
    return all(
        not _NUMERIC.fullmatch(body[0][at]) and _are_numbers(_cells(body[1:], at, markers)) for at in filled
    )


def _markers(missing: Collection[str]) -> set[str]:
    return {"", *(marker.casefold() for marker in missing)}


def _cells(rows: list[list[str]], at: int, markers: set[str]) -> list[str]:
    return [row[at] for row in rows[:50] if at < len(row) and row[at].casefold() not in markers]


def _are_numbers(cells: list[str]) -> bool:
    return sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells) >= max(1, 0.8 * len(cells))


def _read_body(
    records: Iterator[list[str]], name: str, above: int, width: int
) -> tuple[list[pa.ChunkedArray], np.ndarray, set[int]]:
    """Columns without the blank rows, each row's number, and the numbers of the rows that end early."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers, short = [np.zeros(0, int)], set()
    while chunk := list(itertools.islice(records, max(500, CHUNK_CELLS // width))):
        for at in [at for at, record in enumerate(chunk) if len(record) != width]:
            record = chunk[at]
            if any(cell.strip() for cell in record[width:]):
                raise GradbookError(
                    f"{name}, row {above + at + 1}: has {len(record)} values, but the table has {width} "
                    "columns. Put quotes round a value that holds the delimiter, or set data.header."
                )
            if len(record) < width:
                short.add(above + at + 1)
            chunk[at] = (record + [""] * width)[:width]
        cells = pc.utf8_trim_whitespace(pa.array(chunk, pa.list_(pa.string())).values)
        filled = np.flatnonzero(pc.binary_length(cells).to_numpy().reshape(-1, width).any(axis=1))
        for at, column in enumerate(chunks):
            column.append(cells.take(filled * width + at))
        numbers.append(above + filled + 1)
        above += len(chunk)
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
        is_remark = len(values) == 1 < len(columns) and set_apart and not _NUMERIC.fullmatch(values[0])
        is_total = _TOTAL.fullmatch(values[0]) and all(map(_NUMERIC.fullmatch, values[1:]))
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
