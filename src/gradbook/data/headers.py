"""Where a table starts among a file's first rows, and whether with a header or a row of units."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from gradbook.data.naming import tidy_name
from gradbook.errors import GradbookError

NUMERIC = re.compile(r"[-+−(]?[$€£¥]?\s?[-+]?[.,]?\d[\d\s.,:/'’+TZ-]*([eE][-+]?\d+)?\s?[%$€£¥)]?")


def extent_of(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def find_start(
    head: list[list[str]], name: str, header: int | str, known: Collection[str], missing: Collection[str]
) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    if isinstance(header, int):
        if header > len(head) or not any(head[header - 1]):
            raise GradbookError(f"params.yaml: data.header is {header}, but that row of {name} is empty.")
        return header - 1, True
    filled = [at for at, row in enumerate(head) if any(row)]
    extents = Counter(extent_of(head[at]) for at in filled)
    extent = max(extents, key=lambda value: (extents[value], value))
    breadth = np.median([sum(map(bool, head[at])) for at in filled])

    def spans_table(row: list[str]) -> bool:
        count = sum(map(bool, row))
        if row[0].startswith("#") and len(row[0]) > 1 and len(row) != len(head[filled[-1]]):
            return False
        if header == "unlikely" and len(row) >= extent and any(map(NUMERIC.fullmatch, row)):
            return True
        ends_missing = len(row) >= extent and count > breadth / 2 and any(map(NUMERIC.fullmatch, row))
        return ends_missing or (extent_of(row) >= extent and count >= breadth / 2)

    start = next((at for at in filled if spans_table(head[at])), filled[0])
    if header == "none":
        return start, False
    wanted = {tidy_name(column) for column in known if not NUMERIC.fullmatch(column)}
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
            numbers += bool(NUMERIC.fullmatch(cell))
            words += not NUMERIC.fullmatch(cell)
        else:
            recurring += cell in below
    return True if words > numbers + recurring else False if numbers or recurring else None


def holds_units(body: list[list[str]], missing: Collection[str]) -> bool:
    """Whether the first row has no number, and words only above numbers."""
    markers = _markers(missing)
    filled = [at for at, cell in enumerate(body[0] if body else []) if cell]
    if all(body[0][at].casefold() in markers for at in filled):
        return False
    return all(
        not NUMERIC.fullmatch(body[0][at]) and _are_numbers(_cells(body[1:], at, markers)) for at in filled
    )


def _markers(missing: Collection[str]) -> set[str]:
    return {"", *(marker.casefold() for marker in missing)}


def _cells(rows: list[list[str]], at: int, markers: set[str]) -> list[str]:
    return [row[at] for row in rows[:50] if at < len(row) and row[at].casefold() not in markers]


def _are_numbers(cells: list[str]) -> bool:
    return sum(bool(NUMERIC.fullmatch(cell)) for cell in cells) >= max(1, 0.8 * len(cells))
