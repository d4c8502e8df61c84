"""Pairing up the labels that two people gave the same examples."""

import hashlib
import logging
from pathlib import Path

import pandas as pd

from gradbook.analysis.text_table import read_text_table
from gradbook.data.media_files import media_kind
from gradbook.data.naming import find_column, tidy_name
from gradbook.errors import GradbookError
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
