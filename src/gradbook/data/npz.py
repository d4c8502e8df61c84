"""Examples from NumPy archives, such as x_train, y_train, x_test and y_test."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples, Note, TargetKind, concatenate, make_places
from gradbook.data.limits import MAX_COLUMNS
from gradbook.data.naming import says_unlabelled, split_named, words_in
from gradbook.data.tables import TableFile
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.data import DataParams

_INPUT_WORDS = {"x", "image", "images", "imgs", "data", "inputs", "features"}
_TARGET_WORDS = {"y", "label", "labels", "target", "targets"}


def read_npz(file: TableFile, params: Params, needs_labels: bool = True) -> Examples:
    arrays, name = load_arrays(file.path), file.name
    pairs = _pairs(arrays, name, needs_labels and not file.is_unlabelled)
    rows = {key: arrays[target].reshape(len(arrays[key]), -1) for key, target in pairs.items() if target}
    everywhere = np.concatenate(list(rows.values())) if rows else np.zeros(0)
    task = params.task if needs_labels and "task" in params.model_fields_set else None
    marked = task != "regression" and _marks_unlabelled(everywhere, params.data)
    if marked:
        rows = {key: np.where(values == -1, np.nan, values) for key, values in rows.items()}
        everywhere = np.concatenate(list(rows.values()))
    parts = []
    for key in pairs:
        examples = examples_from_array(arrays[key], f"{name}:{key}")
        split = split_named(key) or file.split
        places = make_places(f"{name}:{key}", np.arange(1, len(examples) + 1), split, file.source)
        examples = replace(examples, places=places)
        if key in rows:
            columns, kind = _target_columns(rows[key], everywhere, task, params.data.label_separator)
            table = examples.table.assign(**columns)
            examples = replace(examples, table=table, targets=dict.fromkeys(columns, kind))
        parts.append(examples)
    examples = concatenate(parts)
    if not marked:
        return examples
    text = f"{name}: the label -1 is read as no label. If it is a class, name it in data.label_map."
    return examples.with_notes(Note(kind="minus_one", text=text, count=int(np.isnan(everywhere).sum())))


def _pairs(arrays: dict[str, np.ndarray], name: str, needs_labels: bool) -> dict[str, str | None]:
    """The key of each array of inputs, and that of its targets. Those that have targets come first."""
    inputs, targets, unlabelled = {}, {}, []
    for key in arrays:
        words = set(words_in(key))
        if words & _TARGET_WORDS and not words & {"names"}:
            targets.update({} if says_unlabelled(key) else {split_named(key): key})
        elif says_unlabelled(key) and arrays[key].ndim > 1:
            unlabelled.append(key)
        elif words & _INPUT_WORDS:
            inputs[split_named(key)] = key
    if list(arrays) == ["arr_0", "arr_1"] and (needs_labels or arrays["arr_1"].ndim < 3):
        inputs, targets = {"": "arr_0"}, {"": "arr_1"}
    by_split = {split_named(key): key for key in arrays}  # one array of any name, or one for each split
    if not (needs_labels or inputs or targets or unlabelled) and len(by_split) == len(arrays):
        inputs = by_split
    if not (inputs or unlabelled) or targets.keys() - inputs.keys() or (needs_labels and not targets):
        needed = "pairs such as x and y, images and labels, or x_train, y_train, x_test and y_test"
        raise GradbookError(
            f"{name} holds {', '.join(arrays) or 'nothing'}, but needs "
            f"{needed if needs_labels else 'an array named x or images, or x_train and x_test'}."
        )
    pairs = {key: targets.get(part) for part, key in inputs.items()} | dict.fromkeys(unlabelled)
    for key, target in pairs.items():
        if not arrays[key].size or (target and arrays[key].shape[:1] != arrays[target].shape[:1]):
            named = " and ".join(filter(None, (key, target)))
            raise GradbookError(f"{name}: {named} must have one row for each example.")
    return dict(sorted(pairs.items(), key=lambda pair: pair[1] is None))


def _marks_unlabelled(labels: np.ndarray, data: DataParams) -> bool:
    """Whether -1 stands for no label, as in scikit-learn. Beside one other value it is a class."""
    if labels.dtype.kind not in "if" or "-1" in map(str, data.label_map):
        return False
    values = np.unique(labels[~np.isnan(labels)])
    return len(values) > 2 and values[0] == -1 and not np.any(values % 1)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """Never through pickle, which could run code."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise GradbookError(
            f"{path} is no archive of plain NumPy arrays. Save it with numpy.savez."
        ) from error


def input_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays = load_arrays(path)
    named = {key: array for key, array in arrays.items() if _INPUT_WORDS & set(words_in(key))}
    return named or dict(list(arrays.items())[:1])


def examples_from_array(array: np.ndarray, name: str) -> Examples:
    """Rows of numbers, or images with their channels last, first or absent."""
    if array.dtype.kind not in "buif" or not 2 <= array.ndim <= 4:
        raise GradbookError(
            f"{name} is {array.dtype} of shape {array.shape}: neither images nor rows of numbers."
        )
    places = make_places(name, np.arange(1, len(array) + 1))
    if array.ndim > 2:
        images = as_images(array, name)
        return Examples(pd.DataFrame(index=places.index), {"image": "image"}, places, media={"image": images})
    if array.shape[1] > MAX_COLUMNS or np.isinf(array).any():
        raise GradbookError(f"{name} must be finite, and within the limit of {MAX_COLUMNS:,} columns.")
    table = pd.DataFrame(
        array.astype(np.float64), columns=[f"column_{at + 1}" for at in range(array.shape[1])]
    )
    return Examples(table, dict.fromkeys(table.columns, "number"), places)


def as_images(array: np.ndarray, name: str) -> np.ndarray:
    """Of shape (images, height, width, channels)."""
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim == 4 and array.shape[3] > 4 and array.shape[1] <= 4:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] > 4 or array.dtype.kind not in "buif" or not all(array.shape[1:]):
        raise GradbookError(f"{name} has shape {array.shape}, but images are (count, height, width, 1 to 4).")
    if array.dtype.kind == "f" and not (finite := np.isfinite(array).all(axis=(1, 2, 3))).all():
        raise GradbookError(f"{name}, row {finite.argmin() + 1}: the image holds NaN or infinity.")
    return array.astype(np.float32) if array.dtype == bool else array


def _target_columns(
    values: np.ndarray, everywhere: np.ndarray, task: str | None, separator: str
) -> tuple[dict[str, pd.Series], TargetKind]:
    """`everywhere` holds the targets of all splits, which decide the kind."""
    names = ["label"] if values.shape[1] == 1 else [f"label_{at + 1}" for at in range(values.shape[1])]
    is_numeric = values.dtype.kind in "buif"
    is_quantity = values.dtype.kind == "f" and np.any(np.nan_to_num(everywhere) % 1)
    if is_numeric and (task == "regression" or (task is None and is_quantity)):
        return dict(zip(names, map(pd.Series, values.T.astype(np.float64)), strict=True)), "number"
    known = everywhere[~pd.isna(everywhere).all(axis=1)]
    if is_numeric and values.shape[1] > 1 and np.isin(known, (0, 1)).all():
        cells = pd.Series([separator.join(map(str, np.flatnonzero(row))) for row in values], dtype="str")
        cells = cells.mask(pd.isna(values).all(axis=1))
        return {"label": cells}, "class" if (known.sum(axis=1) == 1).all() else "labels"
    spelt = [pd.Series(column.astype(str)).replace("nan", None).str.removesuffix(".0") for column in values.T]
    return dict(zip(names, spelt, strict=True)), "class"
