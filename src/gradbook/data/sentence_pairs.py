"""Sentences with their translations, from aligned files or the columns of a table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gradbook.data.aligned_files import SOURCE_WORDS, TARGET_WORDS, Aligned, choose_sides, find_aligned
from gradbook.data.cells import is_table, read_cells
from gradbook.data.examples import Examples, Note, concatenate, make_places
from gradbook.data.lines import text_lines
from gradbook.data.media_files import skipped_note
from gradbook.data.naming import find_column, splits_named, tidy_name
from gradbook.data.sheets import table_format
from gradbook.data.text_files import files_at, is_paperwork
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

SENTENCE, TRANSLATION = "sentence", "translation"  # the columns of the examples
MAX_SENTENCE_CHARACTERS = 10_000
_LAYOUTS = (
    "Translation reads a folder of aligned files, such as train.de and train.en, or a table with a column "
    "for each side, such as pairs.tsv."
)
_BARE_WORD = re.compile(r"\w{1,24}")


def read_sentence_pairs(data: DataParams) -> Examples:
    """`settings` has the names of the two `sides`, and for a table its `header` and the source's `column`."""
    if data.source != "files" or (isinstance(data.target, list) and len(data.target) > 1):
        raise GradbookError(f"params.yaml: data.source must be files, with one data.target. {_LAYOUTS}")
    roots = {"main": data.path, "production": data.production}
    parts = [part for source, root in roots.items() if root for part in _read_root(Path(root), source, data)]
    return _usable(concatenate(parts), str(data.path))


def _read_root(root: Path, source: str, data: DataParams) -> list[Examples]:
    files = files_at(root, f"data.{'path' if source == 'main' else source}")
    folder = root if root.is_dir() else root.parent
    paths = {path.relative_to(folder).as_posix(): path for path in files}
    tables = [name for name, path in paths.items() if is_table(path)]
    plain = [name for name in paths if name not in tables and not is_paperwork(name)]
    sizes = [sum(paths[name].stat().st_size for name in names) for names in (tables, plain)]
    prefix = "production/" if source == "production" else ""

    if sizes[1] > sizes[0] and (aligned := find_aligned(plain, *_named_sides(data))):
        for key in data.changed("header", "delimiter", "sheet"):
            raise GradbookError(f"params.yaml: data.{key} would do nothing for aligned files. Remove it.")
        if not aligned.files:
            raise GradbookError(f"{root} has no files that align {aligned.source} with {aligned.target}.")
        partners = aligned.files
        splits = splits_named(partners)
        parts = {name: _read_aligned(folder, name, partners[name], aligned, data) for name in splits}
        used = {*splits, *(partners[name] for name in splits)}
    else:
        tables = tables or [name for name in plain if root.is_file() or _is_text_table(name)]
        if not tables:
            raise GradbookError(f"{root} holds no sentence pairs. {_LAYOUTS}")
        splits = splits_named(tables)
        used = {*splits}
        parts = {name: _read_table(paths[name], name, data) for name in splits}

    examples = [
        replace(part, places=make_places(prefix + name, part.places["row"], splits[name], source))
        for name, part in sorted(parts.items(), key=lambda item: splits[item[0]] != "train")
    ]
    skipped = skipped_note((path for name, path in paths.items() if name not in used), "beside the pairs")
    return [examples[0].with_notes(*skipped), *examples[1:]]


def _is_text_table(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(".txt") or bool(table_format(Path(name)))


def _named_sides(data: DataParams) -> tuple[str | None, str | None]:
    target = next(iter(data.target), None) if isinstance(data.target, list) else data.target
    source, target = (None if side is None else str(side) for side in (data.translate_from, target))
    return source, target


def _read_aligned(folder: Path, first: str, second: str, aligned: Aligned, data: DataParams) -> Examples:
    sides = [text_lines(folder / name, data.encoding) for name in (first, second)]
    for lines in sides if len(sides[0]) != len(sides[1]) else ():
        while lines and not lines[-1].strip():  # blank lines at the end shift nothing
            lines.pop()
    if len(sides[0]) != len(sides[1]):
        raise GradbookError(
            f"{first} has {len(sides[0]):,} lines, but {second} has {len(sides[1]):,}. Aligned files hold a "
            "sentence and its translation on the same line: find where they part, and mend it."
        )
    settings = {"sides": [aligned.source, aligned.target], "header": None, "column": None}
    return _examples(sides[0], sides[1], first, range(1, len(sides[0]) + 1), settings, data)


def _read_table(path: Path, name: str, data: DataParams) -> Examples:
    cells, named = read_cells(path, name, data), _named_sides(data)
    widths = Counter(len(row) for row in cells.rows if any(map(str.strip, row)))
    width = widths.most_common(1)[0][0] if widths else 0
    if width < 2:
        problem = "has only one column. If no tab parts them, set data.delimiter" if width else "is empty"
        raise GradbookError(f"{name} {problem}. {_LAYOUTS}")
    first = next(at for at, row in enumerate(cells.rows) if len(row) > 1)
    if isinstance(data.header, int):
        if data.header not in cells.numbers:
            raise GradbookError(f"params.yaml: data.header is {data.header}, but {name} has no such row.")
        first = cells.numbers.index(data.header)
    has_header = (
        _is_header(cells.rows[first], cells.rows[first + 1 : first + 200], named)
        if data.header == "auto"
        else data.header != "none"
    ) or not cells.numbers[first]
    header = [cell.strip() for cell in cells.rows[first]] if has_header else None
    titles = [*(header or ()), *[""] * width][:width]
    columns = [title or f"column_{at}" for at, title in enumerate(titles, start=1)]
    keys = ("data.translate_from", "data.target")
    source, target = (side and find_column(side, columns, key) for side, key in zip(named, keys, strict=True))
    rows, numbers = cells.rows[first + has_header :], cells.numbers[first + has_header :]

    # A column of row numbers is no language.
    counters = [
        each for at, each in enumerate(columns) if all(_cell(row, at).isdigit() for row in rows[:200])
    ]
    wordy = [each for each in columns if each not in counters or each in (source, target)]
    sides = choose_sides(wordy if len(wordy) > 1 else columns, source, target)
    positions = [columns.index(side) for side in sides]
    sentences, translations = ([_cell(row, at) for row in rows] for at in positions)
    settings = {"sides": list(sides), "header": header, "column": positions[0]}
    examples = _examples(sentences, translations, name, numbers, settings, data)
    if wider := [at for at, row in enumerate(rows) if any(map(str.strip, row[width:]))]:
        text = (
            f"{name}: left out {len(wider):,} row(s) with more than {width} columns, from row "
            f"{numbers[wider[0]]}, since a tab inside a sentence would pair the wrong texts."
        )
        return _without(examples, np.isin(np.arange(len(rows)), wider), "wide_rows", text)
    return examples


def _cell(row: list[str], at: int) -> str:
    return row[at] if at < len(row) else ""


def _is_header(first: list[str], below: list[list[str]], named: Sequence[str | None]) -> bool:
    """Names of sides make a header, and so do bare words above sentences."""
    cells = {tidy_name(cell) for cell in first}
    if any(side and not side.isdigit() and tidy_name(side) in cells for side in named):
        return True
    if cells & {*SOURCE_WORDS} and cells & {*TARGET_WORDS}:
        return True

    def is_bare(row: list[str]) -> bool:
        return all(_BARE_WORD.fullmatch(cell.strip()) for cell in row if cell)

    return is_bare(first) and sum(map(is_bare, below)) < 0.1 * len(below)


def _examples(
    sentences: list[str],
    translations: list[str],
    name: str,
    rows: Sequence[int],
    settings: dict,
    data: DataParams,
) -> Examples:
    sides = {SENTENCE: sentences, TRANSLATION: translations}
    table = pd.DataFrame({side: [_tidy(text) for text in sides[side]] for side in sides}, dtype="str")
    settings = settings | {"encoding": data.encoding, "delimiter": data.delimiter}
    places = make_places(name, np.array(rows, int))
    return Examples(table, {SENTENCE: "text"}, places, ignored=(TRANSLATION,), settings=settings)


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _usable(examples: Examples, name: str) -> Examples:
    """Without the pairs that lack a side, or that are no sentences."""
    for kind, problem, is_faulty in (
        ("empty_pairs", "an empty side", lambda size: size == 0),
        (
            "long_pairs",
            f"a side of more than {MAX_SENTENCE_CHARACTERS:,} characters",
            lambda size: size > MAX_SENTENCE_CHARACTERS,
        ),
    ):
        sizes = np.stack([examples.column(side).str.len().to_numpy() for side in (SENTENCE, TRANSLATION)])
        if (faulty := is_faulty(sizes).any(0)).any():
            first = examples.origin(int(faulty.argmax()))
            text = f"Left out {faulty.sum():,} pair(s) with {problem}, such as {first}."
            examples = _without(examples, faulty, kind, text)
    if not len(examples):
        causes = "".join(f"{note['text']} " for note in examples.notes)
        raise GradbookError(f"{name} holds no sentence pairs. {causes}{_LAYOUTS}")
    return examples


def _without(examples: Examples, rows: np.ndarray, kind: str, text: str) -> Examples:
    table, places = (frame[~rows].reset_index(drop=True) for frame in (examples.table, examples.places))
    return replace(examples, table=table, places=places).with_notes(
        Note(kind=kind, text=text, count=int(rows.sum()))
    )
