"""Files with a word on each line and an empty line after each sentence: CoNLL-U, and plain columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gradbook.data.naming import find_column
from gradbook.errors import GradbookError
from gradbook.tasks.tagging.spans import marks_spans

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
OWN_SUFFIXES = {".conllu", ".conll", ".iob", ".iob2", ".bio", ".bmes"}  # nothing else is saved under these
TABLE_SUFFIXES = {".tsv", ".csv"}
_HEADER = re.compile(r"(words?|tokens?|form|text)( .*)? (\w*tags?|labels?|[ux]?pos|ner|class)", re.IGNORECASE)
_LAYOUT = (
    "Give each word a line, with its tag after a tab or a space, and end each sentence with an empty line."
)


def suffixes_of(path: Path) -> set[str]:
    return set(map(str.lower, path.suffixes))


@dataclass(frozen=True)
class ColumnFile:
    lines: Sequence[str]
    cells: dict[int, list[str]]  # of each line that holds a word, by its index
    sentences: list[list[int]]  # the indices of their lines
    names: Sequence[str]  # of the columns
    word_column: int
    delimiter: str
    header: int | None = None  # the index of a line that names the columns

    @property
    def is_conllu(self) -> bool:
        return self.names == CONLLU_FIELDS

    def column(self, position: int) -> list[list[str]]:
        return [[self.cells[line][position] for line in sentence] for sentence in self.sentences]

    def tag_column(self, target: str | int | None, path: Path) -> int:
        """Unless `data.target` names one: UPOS, or the last that is not the words'."""
        if len(self.names) < 2:
            raise GradbookError(f"{path} has one column. {_LAYOUT}")
        if self.is_conllu and isinstance(target, str):
            target = target.lower()
        usual = "upos" if self.is_conllu else 1 if self.word_column == len(self.names) - 1 else -1
        position = self.names.index(find_column(target or usual, self.names, f"{path}: data.target"))
        if position == self.word_column:
            raise GradbookError(
                f"{path}: data.target is {target}, the column of words. Name that of the tags."
            )
        return position

    def with_tags(self, tags: Sequence[Sequence[str]], target: str) -> list[str]:
        """Its lines, with each sentence's tags in CoNLL-U's field for them, or else as a new last column."""
        lines = list(self.lines)
        if self.header is not None:
            lines[self.header] = self._joined([*self.names, "prediction"])
        field = CONLLU_FIELDS.index(target if target in CONLLU_FIELDS else "misc")
        for sentence, answers in zip(self.sentences, tags, strict=True):
            for line, tag in zip(sentence, answers, strict=True):
                cells = list(self.cells[line])
                if not self.is_conllu:
                    cells.append(tag)
                elif target in CONLLU_FIELDS:
                    cells[field] = tag
                else:
                    cells[field] = f"{cells[field]}|Tag={tag}".removeprefix("_|")
                lines[line] = self._joined(cells)
        return lines

    def _joined(self, cells: list[str]) -> str:
        if self.delimiter != ",":
            return self.delimiter.join(cells)
        text = io.StringIO()
        csv.writer(text, lineterminator="").writerow(cells)
        return text.getvalue()


def is_conllu(path: Path, lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    looks_so = first.count("\t") == len(CONLLU_FIELDS) - 1 and re.match(r"(1|1-\d+|0\.1)\t", first)
    return ".conllu" in suffixes_of(path) or bool(looks_so)


def parse_columns(path: Path, lines: Sequence[str]) -> ColumnFile:
    return _parse_conllu(path, lines) if is_conllu(path, lines) else _parse_plain(path, lines)


def _parse_conllu(path: Path, lines: Sequence[str]) -> ColumnFile:
    """A range such as 3-4 and an empty node such as 8.1 are not words."""
    cells = {}
    for at, line in enumerate(lines):
        if line.strip() and not line.startswith("#"):
            fields = line.rstrip().split("\t")
            if len(fields) != len(CONLLU_FIELDS) or not re.fullmatch(r"\d+([-.]\d+)?", fields[0]):
                raise GradbookError(
                    f"{path}, line {at + 1}: a line of CoNLL-U has a number and 9 more fields, with a tab "
                    f"before each, but this one has {len(fields)} in all and starts with {fields[0][:20]!r}."
                )
            if fields[0].isdecimal():
                cells[at] = fields
    # A word numbered 1 starts a sentence, also where joining two files lost the empty line.
    breaks = {at for at, fields in cells.items() if fields[0] == "1"}
    return ColumnFile(lines, cells, _sentences(cells, breaks), CONLLU_FIELDS, 1, "\t")


def _parse_plain(path: Path, lines: Sequence[str]) -> ColumnFile:
    filled = {at: line for at, line in enumerate(lines) if line.strip() and not line.startswith("-DOCSTART-")}
    has_tabs = 2 * sum("\t" in line.strip() for line in filled.values()) > len(filled)
    delimiter = "\t" if has_tabs else "," if ".csv" in suffixes_of(path) else " "
    # Elsewhere a quotation mark is a word like any other.
    is_quoted = delimiter == "," or (
        has_tabs and all(re.search(r'\w"\s*$', line) for line in filled.values())
    )
    split = {at: fields for at, line in filled.items() if any(fields := _fields(line, delimiter, is_quoted))}
    counts = Counter(len(fields) for fields in split.values() if not fields[0].startswith("#"))
    count = max(counts, key=counts.__getitem__, default=2)
    cells = {at: fields for at, fields in split.items() if len(fields) == count or fields[0][:1] != "#"}
    for at, fields in cells.items():
        if len(fields) != count or not fields[0]:
            problem = (
                f"has {len(fields)} columns, but most lines have {count}" if fields[0] else "has no word"
            )
            raise GradbookError(f"{path}, line {at + 1} {problem}. {_LAYOUT}")
    if 2 * sum(" " in fields[0] for fields in cells.values()) > len(cells):
        raise GradbookError(f"{path} seems to have a sentence on each line. {_LAYOUT}")

    names, header = [str(number) for number in range(1, count + 1)], next(iter(cells), None)
    if header is not None and _HEADER.fullmatch(" ".join(cells[header])):
        names = cells.pop(header)
    else:
        header = None
    firsts, lasts = (list({fields[at] for fields in cells.values()}) for at in (0, -1))
    is_numbered = count > 2 and all(map(str.isdecimal, firsts))
    tags_lead = count == 2 and marks_spans(firsts) and not marks_spans(lasts)
    breaks = {at for at in cells if at - 1 not in cells}
    return ColumnFile(
        lines, cells, _sentences(cells, breaks), names, int(is_numbered or tags_lead), delimiter, header
    )


def _fields(line: str, delimiter: str, is_quoted: bool) -> list[str]:
    if delimiter == " ":
        return re.split(r"[ \t]+", line.strip(" \t"))
    fields = next(csv.reader([line], delimiter=delimiter)) if is_quoted else line.rstrip(" \t").split("\t")
    return [field.strip(" ") for field in fields]


def _sentences(cells: dict[int, list[str]], breaks: set[int]) -> list[list[int]]:
    sentences: list[list[int]] = []
    for at in cells:
        if at in breaks or not sentences:
            sentences.append([])
        sentences[-1].append(at)
    return sentences
