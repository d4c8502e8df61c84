"""Sentences to tag, and the answers in the layout that they came in: a line out for each line in."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.examples import MEDIA_KINDS, Examples, make_places
from gradbook.data.lines import text_lines
from gradbook.data.media_files import media_kind
from gradbook.data.raw import GIVEN
from gradbook.data.raw_lines import given_items, plain_settings, read_column
from gradbook.data.sheets import table_format
from gradbook.data.text_files import files_at
from gradbook.errors import GradbookError
from gradbook.tasks.tagging.columns import (
    OWN_SUFFIXES,
    TABLE_SUFFIXES,
    ColumnFile,
    is_conllu,
    parse_columns,
    suffixes_of,
)
from gradbook.tasks.tagging.sentences import SENTENCE, as_cell


@dataclass(frozen=True)
class Document:
    name: str
    sentences: list[list[str]]
    rows: Sequence[int]  # where each starts, from 1
    columns: ColumnFile | None = None  # None where each line is a sentence

    def lines(self, tags: Sequence[Sequence[str]], target: str) -> list[str]:
        if self.columns:
            return self.columns.with_tags(tags, target)
        pairs = zip(self.sentences, tags, strict=True)
        return [" ".join(map("{}/{}".format, words, answers)) for words, answers in pairs]


def read_untagged(raw: Any, tags: Collection[str], encoding: str | None) -> Examples:
    """`raw` is files, folders, sentences, or lists of words. The `settings` hold the `documents`."""
    documents = []
    for row, item in enumerate(given_items(raw, plain_settings(SENTENCE, encoding)), start=1):
        if isinstance(item, Path):
            documents += [_read_file(path, tags, encoding) for path in files_at(item)]
        else:
            documents.append(Document(GIVEN, [_words(item, row)], [row]))
    if not (cells := [as_cell(words) for each in documents for words in each.sentences]):
        raise GradbookError("There is nothing to predict on: the input has no sentences.")
    names = [each.name for each in documents for _ in each.sentences]
    places = make_places(names, [row for each in documents for row in each.rows])
    return Examples(
        pd.DataFrame({SENTENCE: cells}), {SENTENCE: "text"}, places, settings={"documents": documents}
    )


def _words(item: Any, row: int) -> list[str]:
    if isinstance(item, str):
        return item.split()
    if isinstance(item, list | tuple | np.ndarray) and all(isinstance(w, str) and w.strip() for w in item):
        return list(item)
    if pd.isna(item) is True:
        return []
    raise GradbookError(f"{GIVEN}, row {row}: give a sentence, a list of its words, or the path of a file.")


def _read_file(path: Path, tags: Collection[str], encoding: str | None) -> Document:
    if media_kind(path) in MEDIA_KINDS:
        raise GradbookError(f"{path} is {media_kind(path)}, but this model takes text.")
    lines = text_lines(path, encoding) if table_format(path) in (None, "delimited") else None
    if lines is None or (table_format(path) and _heads_sentences(path, lines, tags)):
        table = read_column(path, plain_settings(SENTENCE, encoding))
        return Document(
            str(path), [cell.split() for cell in table.column(SENTENCE)], table.place("row").tolist()
        )
    if (
        suffixes_of(path) & (OWN_SUFFIXES | TABLE_SUFFIXES)
        or is_conllu(path, lines)
        or _has_a_word_a_line(lines, tags)
    ):
        file = parse_columns(path, lines)
        return Document(
            str(path), file.column(file.word_column), [each[0] + 1 for each in file.sentences], file
        )
    return Document(str(path), [line.split() for line in lines], range(1, len(lines) + 1))


def _heads_sentences(path: Path, lines: Sequence[str], tags: Collection[str]) -> bool:
    """Whether a header names that column, perhaps below a spreadsheet's title. With a tag, it is a word."""
    top = lines[: 10 if ".csv" in suffixes_of(path) else 1]
    rows = ({cell.strip('" ') for cell in re.split(r"[,;\t]", line)} for line in top)
    return any(SENTENCE in map(str.lower, cells) and cells.isdisjoint(tags) for cells in rows)


def _has_a_word_a_line(lines: Sequence[str], tags: Collection[str]) -> bool:
    """Either lone words with empty lines among them, or even columns of which one holds this model's tags."""
    rows = [fields for line in lines if (fields := line.split())]
    if all(len(fields) == 1 for fields in rows):
        return 0 < len(rows) < len(lines)
    spelt = {tag for tag in tags if any(map(str.isalpha, tag))}  # a sentence too may end in the tag "."
    tagged = sum(not spelt.isdisjoint(fields[1:]) for fields in rows)
    return 2 * tagged > len(rows) and max(Counter(map(len, rows)).values()) >= 0.9 * len(rows)
