"""Texts as rows of token ids, which are cut, or padded with 0, at their end."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from gradbook.data.examples import Note

LONGEST_DEFAULT = 512
MEASURED_TEXTS = 5000


def usual_length(texts: Iterable[Sequence[int]]) -> int:
    """A multiple of 8 that holds all but one text in 200."""
    length = 8 * int(np.ceil(np.quantile([len(ids) for ids in texts] or [1], 0.995) / 8))
    return int(np.clip(length, 8, LONGEST_DEFAULT))


def padded_rows(texts: Iterable[Sequence[int]], count: int, length: int) -> np.ndarray:
    rows = np.zeros((count, length), np.int32)
    for row, ids in zip(rows, texts, strict=True):
        row[: len(ids)] = ids[:length]
    return rows


def cut_notes(texts: Iterable[Sequence[int]], column: str, length: int, unit: str = "subwords") -> list[Note]:
    count = sum(len(ids) > length for ids in texts)
    text = f'Cut {count:,} texts in "{column}" to {length} {unit} (data.text_length).'
    return [{"kind": "truncated", "text": text, "count": count}] if count else []
