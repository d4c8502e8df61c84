"""Examples from NumPy archives, such as x_train, y_train, x_test and y_test."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples, TargetKind, concatenate, make_places
from gradbook.data.limits import MAX_COLUMNS
from gradbook.data.naming import split_named, words_in
from gradbook.errors import GradbookError

_INPUT_WORDS = {"x", "image", "images", "imgs", "data", "inputs", "features"}
_TARGET_WORDS = {"y", "label", "labels", "target", "targets"}


def read_npz(path: Path, name: str, split: str, source: str, task: str | None, separator: str) -> Examples:
    arrays = load_arrays(path)
    inputs, targets = {}, {}
    for key in arrays:
        words = set(words_in(key))
        if words & _TARGET_WORDS and not words & {"names"}:
            targets[split_named(key)] = key
        elif words & _INPUT_WORDS:
            inputs[split_named(key)] = key
    if list(arrays) == ["arr_0", "arr_1"]:
        inputs, targets = {"": "arr_0"}, {"": "arr_1"}
    if not inputs or inputs.keys() != targets.keys():
        raise GradbookError(
            f"{name} holds {', '.join(arrays) or 'nothing'}, but needs pairs such as x and y, "
            "images and labels, or x_train, y_train, x_test and y_test."
        )
    for part, key in inputs.items():
        if arrays[key].shape[:1] != arrays[targets[part]].shape[:1] or not arrays[key].size:
            raise GradbookError(f"{name}: {key} and {targets[part]} must have one row for each example.")

    labels = np.concatenate(
        [arrays[targets[part]].reshape(len(arrays[key]), -1) for part, key in inputs.items()]
    )
    parts = []
    for part, key in inputs.items():
        examples = examples_from_array(arrays[key], f"{name}:{key}")
        columns, kind = _target_columns(
            arrays[targets[part]].reshape(len(examples), -1), labels, task, separator
        )
        places = make_places(f"{name}:{key}", np.arange(1, len(examples) + 1), part or split, source)
        table = examples.table.assign(**columns)
        parts.append(Examples(table, examples.inputs, places, dict.fromkeys(columns, kind), examples.media))
    return concatenate(parts)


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
    if is_numeric and values.shape[1] > 1 and np.isin(everywhere, (0, 1)).all():
        cells = pd.Series([separator.join(map(str, np.flatnonzero(row))) for row in values], dtype="str")
        return {"label": cells}, "class" if (everywhere.sum(axis=1) == 1).all() else "labels"
    spelt = [pd.Series(column.astype(str)).replace("nan", None).str.removesuffix(".0") for column in values.T]
    return dict(zip(names, spelt, strict=True)), "class"
