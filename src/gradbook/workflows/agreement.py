"""Pairing up the labels that two people gave the same examples."""

import hashlib
import logging
from collections import Counter
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from gradbook.analysis.text_table import read_text_table
from gradbook.data.box_files import holds_boxes, read_annotations
from gradbook.data.box_formats import Annotation, Box
from gradbook.data.media_files import list_files, media_kind
from gradbook.data.naming import find_column, tidy_name
from gradbook.data.pairing import image_name
from gradbook.errors import GradbookError
from gradbook.features.boxes import padded_boxes
from gradbook.params.data import DataParams

logger = logging.getLogger(__name__)

LABEL_NAMES = ("label", "labels", "class", "target")


def paired_labels(first: Path, second: Path, target: str | None, key: str | None) -> pd.DataFrame:
    """Columns `first` and `second`, for the examples that both labelled."""
    paths = first, second
    for path in paths:
        if not path.exists():
            raise GradbookError(f"{path} does not exist.")
    if first.is_dir() != second.is_dir():
        raise GradbookError("Give two tables, or two folders with a folder per class.")
    sides = list(map(_folder_labels, paths)) if first.is_dir() else _table_labels(paths, target, key)
    missing = {"", *(marker.casefold() for marker in DataParams().missing)}
    both = pd.concat(
        [side[~side.str.casefold().isin(missing)] for side in sides], axis=1, keys=["first", "second"]
    )
    if both.dropna().empty:
        raise GradbookError(
            f"{first} and {second} have no labelled example in common. Check --id and --target."
        )
    if unpaired := len(both) - len(both.dropna()):
        logger.warning(f"Left out {unpaired:,} examples that only one side labelled.")
    return both.dropna()


def paired_boxes(first: Path, second: Path) -> tuple[np.ndarray, np.ndarray, list[str]] | None:
    """Each side's boxes, crowds aside, on the images that both labelled; and the classes. Or None."""
    files = [list_files(path) if path.is_dir() else [path] for path in (first, second)]
    if not all(map(holds_boxes, files)):
        for path, other, own in zip((first, second), (second, first), files, strict=True):
            if holds_boxes(own) and other.exists():
                raise GradbookError(f"{path} holds boxes, but {other} holds none. Give two sets of boxes.")
        return None
    a, b = (_by_image(path, own) for path, own in zip((first, second), files, strict=True))
    shared = sorted(a.keys() & b.keys())
    sides = [[_in_shares(one[name], other[name]) for name in shared] for one, other in ((a, b), (b, a))]
    if not all(map(any, sides)):
        raise GradbookError(
            f"{first} and {second} have no image with boxes in common. Name the images alike."
        )
    if unpaired := len(a.keys() ^ b.keys()):
        logger.warning(f"Left out {unpaired:,} images that only one side labelled.")
    names = [{box.label for boxes in side for box in boxes} for side in sides]
    if names[0].isdisjoint(names[1]):
        logger.warning("The two sides share no class. YOLO's numbers get their names from a classes.txt.")
    classes = sorted(names[0] | names[1])
    by_first, by_second = (padded_boxes(side, classes, max(map(len, side))) for side in sides)
    return by_first, by_second, classes


def _by_image(root: Path, files: list[Path]) -> dict[str, Annotation]:
    """By the image's name or, where that repeats, with its folder."""
    annotations = read_annotations(root if root.is_dir() else root.parent, files, (), None)[1]
    names = [image_name(each.image) for each in annotations]
    repeats, found = Counter(names), {}
    for name, each in zip(names, annotations, strict=True):
        folder = PureWindowsPath(each.image).parent.name or each.file.parent.name
        if (key := name if repeats[name] == 1 else f"{folder}/{name}") in found:
            raise GradbookError(
                f'{root} labels "{each.image}" twice, as in {each.file}. Keep one of the two.'
            )
        found[key] = each
    return found


def _in_shares(annotation: Annotation, other: Annotation) -> list[Box]:
    """Or in pixels, if both sides are and neither states the image's size."""
    size = annotation.size or other.size
    if not size and annotation.in_pixels and not other.in_pixels:
        raise GradbookError(f'{annotation.file} does not give the size of "{annotation.image}". Add it.')
    width, height = size if size and annotation.in_pixels else (1, 1)
    return [
        Box(box.left / width, box.top / height, box.right / width, box.bottom / height, box.label)
        for box in annotation.boxes
        if not box.is_crowd and box.right > box.left and box.bottom > box.top
    ]


def _folder_labels(root: Path) -> pd.Series:
    """By the files' contents, since names often repeat from class to class."""
    files = sorted(path for path in root.glob("*/**/*") if path.is_file() and media_kind(path))
    labels = {
        hashlib.sha256(path.read_bytes()).hexdigest(): path.parent.relative_to(root).as_posix()
        for path in files
    }
    return pd.Series(labels, dtype="str")


def _table_labels(paths: tuple[Path, Path], target: str | None, key: str | None) -> list[pd.Series]:
    tables = [read_text_table(path) for path in paths]
    sides = []
    for path, table in zip(paths, tables, strict=True):
        names = list(table.columns)
        usual = next((name for name in names if tidy_name(name) in LABEL_NAMES), names[-1])
        label = find_column(target, names, f"{path.name}: --target") if target else usual
        identifier = (
            find_column(key, names, f"{path.name}: --id")
            if key
            else next((n for n in names if n != label), None)
        )
        logger.info(
            f'{path.name}: labels in "{label}", paired by ' + (f'"{identifier}".' if identifier else "row.")
        )
        if identifier is None and len(tables[0]) != len(tables[1]):
            raise GradbookError("The tables differ in length, and have no column that names each example.")
        if identifier is not None:
            table = table.set_index(identifier)
            if table.index.has_duplicates:
                raise GradbookError(
                    f'{path.name}: "{identifier}" repeats "{table.index[table.index.duplicated()][0]}", '
                    "so it does not name each example. Choose the column that does with --id."
                )
        sides.append(table[label])
    return sides
