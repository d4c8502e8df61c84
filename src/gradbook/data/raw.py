"""Inputs for prediction, in whatever form they come, read as the training data was."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.examples import MEDIA_KINDS, Examples, as_objects, concatenate, make_places
from gradbook.data.folders import read_files
from gradbook.data.media_files import list_files, media_kind, skipped_note
from gradbook.data.npz import as_images, input_arrays
from gradbook.data.sheets import read_sheet, sheet_from_frame, table_format
from gradbook.data.tables import READING_KEYS, expected_header, read_inputs
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

GIVEN = "input"  # the origin of what came from no file


def read_raw(raw: Any, inputs: Mapping[str, str], settings: Mapping[str, Any]) -> Examples:
    examples = _RawReader(inputs, settings).read(raw)
    if not len(examples):
        skipped = "".join(f" {note['text']}" for note in examples.notes)
        raise GradbookError(f"There is nothing to predict on: the input has no rows.{skipped}")
    return examples


class _RawReader:
    def __init__(self, inputs: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        self.inputs, self.settings = inputs, settings
        self.data = DataParams(**{key: settings[key] for key in READING_KEYS if key in settings})
        # A model with one image, clip or text for input takes those bare, without a table.
        self.column, self.kind = next(iter(inputs.items())) if len(inputs) == 1 else ("", "")

    def read(self, raw: Any) -> Examples:
        if isinstance(raw, Mapping):
            raw = pd.DataFrame(raw if all(np.ndim(value) for value in raw.values()) else [raw])
        if isinstance(raw, pd.Series) and set(self.inputs) <= set(raw.index):
            raw = raw.to_frame().T
        if isinstance(raw, pd.DataFrame):
            return self._frame(raw)
        if isinstance(raw, np.ndarray) and (raw.dtype.kind not in "OUS" or raw.ndim == 2):
            return self._array(raw, GIVEN)
        items: list[Any] = (
            [raw] if isinstance(raw, str | bytes | os.PathLike) or not np.iterable(raw) else list(raw)
        )
        if not items:
            raise GradbookError("There is nothing to predict on: the input is empty.")
        if all(isinstance(item, Mapping) for item in items):
            return self._frame(pd.DataFrame(items))
        if self.kind not in (*MEDIA_KINDS, "text") and not any(map(self._is_path, items)):
            return self._array(np.array(items, object), GIVEN)
        parts, start = [], 0
        for is_path, run in groupby(items, self._is_path):
            some = list(run)
            parts += self._paths(list(map(Path, some))) if is_path else [self._values(some, GIVEN, start)]
            start += len(some)
        return concatenate(parts)

    def _is_path(self, item: Any) -> bool:
        """To a text model a string is a text, unless it is plainly the name of a file that exists."""
        if not isinstance(item, str) or self.kind != "text":
            return isinstance(item, str | os.PathLike)
        named_like_file = table_format(Path(item)) or media_kind(Path(item)) == "text"
        named_like_folder = os.sep in item and any(map(str.isalnum, item))
        return bool(named_like_file or named_like_folder) and os.path.exists(item)  # noqa: PTH110 (never raises)

    def _paths(self, paths: list[Path]) -> list[Examples]:
        files: list[Path] = []
        skipped: list[Path] = []
        for path in paths:
            if not path.exists():
                raise GradbookError(f"{path} does not exist.")
            found = list_files(path) if path.is_dir() else [path]
            wanted = [file for file in found if media_kind(file) == self.kind]
            wanted = wanted or [file for file in found if table_format(file) or path.is_file()]
            if not wanted:
                raise GradbookError(f"{path} holds no {self.kind or 'table'} files.")
            files += wanted
            skipped += set(found) - set(wanted)
        parts = []
        for is_example, run in groupby(files, self._is_one_example):
            some = list(run)
            if is_example:
                parts.append(
                    read_files(some, list(map(str, some)), self.column, self.kind, self.data.encoding)
                )
            else:
                parts += map(self._file, some)
        return [*parts[:-1], parts[-1].with_notes(*skipped_note(skipped, "that this model does not take"))]

    def _is_one_example(self, path: Path) -> bool:
        is_collection = table_format(path) or path.suffix.lower() in (".npz", ".npy", ".json")
        if not is_collection and media_kind(path) in MEDIA_KINDS and media_kind(path) != self.kind:
            wanted = self.kind if self.kind in (*MEDIA_KINDS, "text") else "a table"
            raise GradbookError(f"{path} is {media_kind(path)}, but this model takes {wanted}.")
        return self.kind in (*MEDIA_KINDS, "text") and not is_collection

    def _file(self, path: Path) -> Examples:
        if path.suffix.lower() in (".npz", ".npy"):
            return concatenate(
                [self._array(array, f"{path}:{key}") for key, array in input_arrays(path).items()]
            )
        known = self.settings.get("names", list(self.inputs))
        sheet = read_sheet(path, str(path), self.data, expected_header(self.settings), known)
        return read_inputs(sheet, self.inputs, self.settings, self.data)

    def _frame(self, frame: pd.DataFrame, name: str = GIVEN) -> Examples:
        return read_inputs(sheet_from_frame(frame, name, self.data), self.inputs, self.settings, self.data)

    def _array(self, array: np.ndarray, name: str) -> Examples:
        if self.kind == "image":
            is_single = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
            return self._media(as_images(array[None] if is_single else array, name), name, 0)
        if self.kind == "audio":
            if array.ndim == 2 and array.shape[1] <= 2:  # as audio libraries give a stereo clip
                raise GradbookError(
                    f"{name} has shape {array.shape}, but a clip is one channel. Average them."
                )
            return self._values(list(np.atleast_2d(array)), name, 0)
        if array.ndim > 2:
            raise GradbookError(f"{name} has shape {array.shape}, but this model takes rows of a table.")
        rows = array.reshape(-1, 1) if self.kind and array.ndim < 2 else np.atleast_2d(array)
        return self._frame(pd.DataFrame(rows.astype(np.float64) if rows.dtype.kind == "f" else rows), name)

    def _values(self, items: list[Any], name: str, start: int) -> Examples:
        """Texts, or images and clips held in memory."""
        if self.kind not in MEDIA_KINDS:
            examples = self._frame(pd.DataFrame({self.column: pd.Series(items, dtype=object)}))
            return replace(examples, places=make_places(name, start + examples.places["row"]))
        for at, item in enumerate(items):
            if isinstance(item, bytes) or (self.kind == "image" and hasattr(item, "getexif")):
                continue
            array, where = np.asarray(item), f"{name}, row {start + at + 1}"
            if self.kind == "audio" and (
                array.ndim != 1 or array.dtype.kind not in "if" or not np.isfinite(array).all()
            ):
                raise GradbookError(f"{where}: a clip is a path, or one channel of finite samples.")
            items[at] = as_images(array[None], where)[0] if self.kind == "image" else array
        return self._media(as_objects(items), name, start)

    def _media(self, items: np.ndarray, name: str, start: int) -> Examples:
        places = make_places(name, start + np.arange(1, len(items) + 1))
        return Examples(pd.DataFrame(index=places.index), self.inputs, places, media={self.column: items})
