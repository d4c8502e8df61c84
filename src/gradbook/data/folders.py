"""Images, clips or texts in a folder per class, with or without folders for the splits above them.

Those in a folder named `unlabelled` have no class.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gradbook.data.decoding import open_text
from gradbook.data.examples import Examples, as_objects, make_places
from gradbook.data.limits import MAX_TEXT_CHARACTERS
from gradbook.data.media_files import media_kind, skipped_note
from gradbook.data.naming import says_unlabelled, split_named
from gradbook.data.parallel import parallel_map
from gradbook.errors import GradbookError

Folder = tuple[str, ...]
Meaning = tuple[str, str | None]  # a split and a class


def read_class_folders(
    root: Path, files: Sequence[Path], source: str, encoding: str | None, needs_labels: bool = True
) -> Examples:
    depth = len(root.parts)
    kinds = Counter(media_kind(path) for path in files if len(path.parts) > depth + needs_labels)
    kinds.pop(None, None)
    if not kinds:
        lacking = "folder per class, such as cats/1.jpg and dogs/2.jpg" if needs_labels else "images"
        raise GradbookError(f"{root} holds no table, no .npz file and no {lacking}.")
    # Labels or captions often lie beside the media, one text file each.
    kind = max(kinds, key=lambda name: kinds[name] * (0.5 if name == "text" else 1))
    paths = [path for path in files if media_kind(path) == kind]
    folders = [path.parts[depth:-1] for path in paths]
    meaning = _meanings(set(folders), source == "production", needs_labels)
    placed = [
        (path, meaning[folder]) for path, folder in zip(paths, folders, strict=True) if folder in meaning
    ]

    names = ["/".join(path.parts[depth:]) for path, _ in placed]
    shown = [f"production/{name}" for name in names] if source == "production" else names
    examples = read_files([path for path, _ in placed], shown, str(kind), str(kind), encoding)
    labels = [label and unicodedata.normalize("NFC", _printable(label)) for _, (_, label) in placed]
    has_labels = needs_labels or any(labels)
    return Examples(
        table=examples.table.assign(label=pd.Categorical(labels)) if has_labels else examples.table,
        inputs=examples.inputs,
        places=make_places(examples.places["file"], 0, [split for _, (split, _) in placed], source),
        targets={"label": "class"} if has_labels else {},
        media=examples.media,
        settings={"encoding": encoding},
        notes=(
            *skipped_note((path for path in files if media_kind(path) != kind), f"that are not {kind}"),
            *skipped_note(
                (path for path, folder in zip(paths, folders, strict=True) if folder not in meaning),
                "outside the class folders",
            ),
        ),
    )


def read_files(
    paths: Sequence[Path], names: Sequence[str], column: str, kind: str, encoding: str | None
) -> Examples:
    """One example per file."""
    places = make_places([_printable(name) for name in names], np.zeros(len(paths), int))
    if kind != "text":
        return Examples(
            pd.DataFrame(index=places.index), {column: kind}, places, media={column: as_objects(paths)}
        )
    texts = parallel_map(lambda path: _read_text(path, encoding), paths)
    return Examples(pd.DataFrame({column: pd.Series(texts, dtype="str")}), {column: kind}, places)


def _read_text(path: Path, encoding: str | None) -> str:
    with open_text(path, encoding) as file:
        text = file.read(MAX_TEXT_CHARACTERS + 1)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise GradbookError(f"{path} is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters.")
    return text.strip()


def _printable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


def _meanings(folders: set[Folder], may_be_one_class: bool, needs_labels: bool) -> dict[Folder, Meaning]:
    """Of each folder that is read."""
    split = {folder: next(filter(None, map(split_named, folder)), "") for folder in folders}
    shared = set.intersection(*map(set, folders))  # a folder that holds everything tells nothing apart
    unlabelled = {folder for folder in folders if any(map(says_unlabelled, set(folder) - shared))}
    classes = _classes(folders - unlabelled, may_be_one_class)
    if not needs_labels:
        names = {name for _, name in classes.values()}
        if all(map(split_named, names)) or (len(names) == 1 and not may_be_one_class):
            is_split = len(set(split.values())) > 1  # a lone test folder is still all the data
            return {folder: (split[folder] if is_split else "", None) for folder in folders}
        unlabelled = folders - classes.keys()
    return {**{folder: (split[folder], None) for folder in unlabelled}, **classes}


def _classes(folders: set[Folder], may_be_one_class: bool) -> dict[Folder, tuple[str, str]]:
    """The split and the class of each folder that has them."""
    inner = {folder: folder for folder in folders if folder}
    while True:
        # A folder named train that holds the files itself is a class, as among vehicles.
        tops = {rest[0] for rest in inner.values() if len(rest) > 1 and split_named(rest[0])}
        if tops or not _is_wrapped(list(inner.values()), may_be_one_class):
            break
        inner = {folder: rest[1:] for folder, rest in inner.items() if len(rest) > 1}
    if not tops:
        return {folder: ("", rest[0]) for folder, rest in inner.items()}
    meanings = {}
    for top in tops:
        below = {folder: rest[1:] for folder, rest in inner.items() if rest[0] == top and len(rest) > 1}
        while _is_wrapped(list(below.values()), may_be_one_class):
            below = {folder: rest[1:] for folder, rest in below.items() if len(rest) > 1}
        meanings.update({folder: (split_named(top), rest[0]) for folder, rest in below.items()})
    return meanings


def _is_wrapped(folders: list[Folder], may_be_one_class: bool) -> bool:
    """Whether one folder holds all the others, as after unpacking an archive."""
    deeper = [folder for folder in folders if len(folder) > 1]
    return len({folder[0] for folder in folders}) == 1 and len(deeper) > may_be_one_class
