"""Plain text in a file or a folder, for the tasks that need no labels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gradbook.data.decoding import GZIP_SUFFIXES
from gradbook.data.examples import Examples, Note, make_places
from gradbook.data.lines import read_text
from gradbook.data.media_files import media_kind, skipped_note
from gradbook.data.naming import split_named, splits_named
from gradbook.data.text_files import files_at, is_paperwork
from gradbook.errors import GradbookError
from gradbook.params import Params

MAX_CORPUS_CHARACTERS = 500_000_000
_NOT_PLAIN = re.compile(r"[.](csv|tsv|jsonl|ndjson|parquet|xlsx?|ods|npz|pdf|docx?|epub|zip|tar|tgz|7z|rar)")


def read_corpus(params: Params) -> Examples:
    """One example per file, in order of path, with a column `text` that ends in a line end."""
    if params.data.source != "files":
        raise GradbookError(
            f"params.yaml: {params.task} learns from plain text. Set data.source: files, and data.path."
        )
    root = Path(str(params.data.path))
    paths, skipped = _text_files(root)
    names = [path.relative_to(root).as_posix() if root.is_dir() else path.name for path in paths]
    names = [name.encode(errors="backslashreplace").decode() for name in names]
    notes = skipped_note(skipped, "beside the text")

    rows: dict[tuple[str, str], str] = {}  # by split and text, so that a second copy of a file is noticed
    unplaced, copies, size = [], [], 0
    for path, name, split in zip(paths, names, _splits(names), strict=True):
        if split is None:
            unplaced.append(path)
            continue
        _require_within_limit(size + path.stat().st_size // 4, root)
        text = read_text(path, params.data.encoding)
        _require_within_limit(size := size + len(text), root)
        if text.strip() and rows.setdefault((split, text.removesuffix("\n") + "\n"), name) != name:
            copies.append(name)
    if not rows:
        raise GradbookError(f"{root} holds no text (data.path).")
    notes += skipped_note(unplaced, "outside train, dev and test")
    if copies:
        text = f"Left out {len(copies):,} file(s) that repeat another, such as {copies[0]}."
        notes.append(Note(kind="repeated_files", text=text, count=len(copies)))
    return Examples(
        pd.DataFrame({"text": pd.Series([text for _, text in rows], dtype=object)}),
        {"text": "text"},
        make_places(list(rows.values()), 0, [split for split, _ in rows]),
        settings={"encoding": params.data.encoding},
        notes=tuple(notes),
    )


def _text_files(root: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, and the others. In a folder with no .txt or .md file, any extension will do."""
    found = files_at(root, "data.path")
    wanted = [path for path in found if _may_be_text(path)]
    wanted = [path for path in wanted if not is_paperwork(path)] or wanted
    wanted = [path for path in wanted if media_kind(_unzipped(path)) == "text"] or wanted
    if not wanted:
        raise GradbookError(
            f"{root} {'holds no' if root.is_dir() else 'is not'} plain text. Unpack an archive, and save a "
            "document or a table's column as a .txt file."
        )
    return wanted, sorted(set(found) - set(wanted))


def places_of_lines(files: Examples, lines: np.ndarray) -> pd.DataFrame:
    """The file and the row of each of `lines`, which count from 0 through all of `files`."""
    firsts = np.cumsum([0, *(text.count("\n") for text in files.column("text"))])
    owners = np.searchsorted(firsts[:-1], lines, side="right") - 1
    names, splits = (files.place(name).array[owners] for name in ("file", "split"))
    return make_places(names, lines - firsts[owners] + 1, splits)


def _splits(names: Sequence[str]) -> list[str | None]:
    """None leaves a file out. One book called "The Test" among many makes no split."""
    named = [split_named(name) for name in names]
    if 2 * named.count("") > len(named) or not {"dev", "test"} & set(named):
        return [""] * len(names)
    return list(map(splits_named(names).get, names))


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in GZIP_SUFFIXES else path


def _may_be_text(path: Path) -> bool:
    path = _unzipped(path)
    return media_kind(path) in ("text", None) and not _NOT_PLAIN.fullmatch(path.suffix.lower())


def _require_within_limit(characters: int, root: Path) -> None:
    if characters > MAX_CORPUS_CHARACTERS:
        raise GradbookError(
            f"{root} is longer than the limit of {MAX_CORPUS_CHARACTERS:,} characters. Use a part of it."
        )
