"""Examples as they were read: values with their meaning, not yet split or encoded."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd

TargetKind = Literal["class", "labels", "number", "array"]
MEDIA_KINDS = ("image", "audio")


class Note(TypedDict):
    """Something that was left out, skipped or merged, for the log and the report."""

    kind: str
    text: str
    count: int


@dataclass(frozen=True)
class Examples:
    """A selection of rows from shared columns, so that `take` copies nothing.

    | kind | where | values |
    |---|---|---|
    | number, boolean | `table` | float64, NaN if missing |
    | date | `table` | datetime64, in UTC where a zone was given |
    | category, text, and class or labels targets | `table` | strings |
    | image, audio | `media` | one array of pixels, or objects: paths, encoded bytes, arrays |

    `places` has each row's `file`, `row` (0 for a whole file), the `split` that the data gives it
    ("" if none) and its `source`; also `group` and `time`, where the split asks for them.
    """

    table: pd.DataFrame  # may hold more than inputs and targets, such as identifiers
    inputs: Mapping[str, str]  # column: kind
    places: pd.DataFrame
    targets: Mapping[str, TargetKind] = field(default_factory=dict)
    media: Mapping[str, np.ndarray] = field(default_factory=dict)
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each class or labels target
    ignored: tuple[str, ...] = ()  # not inputs, yet part of a row's identity, so that the split holds
    settings: Mapping[str, Any] = field(default_factory=dict)  # `data` keys, as given or inferred
    notes: tuple[Note, ...] = ()
    selection: np.ndarray | None = None
    unlabelled: np.ndarray | None = None  # the selection of the rows that were set aside for having no target

    def __len__(self) -> int:
        return len(self.places if self.selection is None else self.selection)

    def take(self, rows: np.ndarray | slice) -> Examples:
        if isinstance(rows, slice) and range(len(self))[rows] == range(len(self)):
            return self
        current = np.arange(len(self)) if self.selection is None else self.selection
        return replace(self, selection=current[rows])

    def column(self, name: str) -> pd.Series:
        return self._selected(self.table[name])

    def place(self, name: str) -> pd.Series:
        return self._selected(self.places[name])

    def items(self, name: str) -> np.ndarray:
        """The images or clips of a media column."""
        return self.media[name] if self.selection is None else self.media[name][self.selection]

    def origins(self) -> pd.Series:
        """Such as `cats/1.jpg` or `customers.csv, row 214`."""
        files, rows = self.place("file").astype("str"), self.place("row")
        return files.where(rows == 0, files + ", row " + rows.astype("str"))

    def origin(self, row: int) -> str:
        return str(self.take(np.array([row])).origins().iloc[0])

    def with_notes(self, *notes: Note) -> Examples:
        return replace(self, notes=(*self.notes, *notes))

    def _selected(self, values: pd.Series) -> pd.Series:
        if self.selection is None:
            return values
        return pd.Series(values.array.take(self.selection), dtype=values.dtype, name=values.name, copy=False)


def make_places(file: Any, row: Any, split: Any = "", source: str = "main") -> pd.DataFrame:
    """`Examples.places`. One of `file` and `row` has a value per example."""
    count = len(row if isinstance(file, str) else file)

    def categories(values: Any) -> pd.Categorical:
        if isinstance(values, str):
            return pd.Categorical.from_codes(np.zeros(count, np.int8), dtype=_only_category(values))
        return pd.Categorical(values)

    places = {"file": categories(file), "row": np.full(count, row, np.int64)}
    return pd.DataFrame(places | {"split": categories(split), "source": categories(source)}, copy=False)


@functools.lru_cache
def _only_category(value: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype([value])


def as_objects(items: Any) -> np.ndarray:
    """One entry per item, even where NumPy would stack the items."""
    return np.fromiter(items, dtype=object, count=len(items))


def concatenate(parts: list[Examples]) -> Examples:
    """Whole parts with the same columns, one after another. The first one gives their meaning."""
    if len(parts) == 1:
        return parts[0]
    return replace(
        parts[0],
        table=_stack_frames([part.table for part in parts]),
        places=_stack_frames([part.places for part in parts]),
        media={name: _stack_media([part.media[name] for part in parts]) for name in parts[0].media},
        notes=tuple(note for part in parts for note in part.notes),
    )


def _stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(frames, ignore_index=True)
    return stacked.astype(dict.fromkeys(frames[0].select_dtypes("category").columns, "category"))


def _stack_media(arrays: list[np.ndarray]) -> np.ndarray:
    if len({(array.shape[1:], array.dtype) for array in arrays}) > 1:
        arrays = [as_objects(array) for array in arrays]
    return np.concatenate(arrays)
