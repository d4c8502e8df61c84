"""From the `data` section to examples, whatever their source."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples, Note
from gradbook.data.files import read_user_files
from gradbook.data.naming import find_column
from gradbook.data.roles import is_pattern
from gradbook.data.sample import read_sample
from gradbook.data.targets import UnusableTargetError, other_spellings, settle_targets
from gradbook.data.unlabelled import set_unlabelled_aside
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.data import SplitParams
from gradbook.params.loading import with_changes

_KEYS_OF_KIND = {
    "image": ("image_size", "image_channels"),
    "text": ("text_length", "vocabulary"),
    "audio": ("sample_rate", "audio_seconds"),
}
_TABLE_KEYS = ("sheet", "delimiter", "header", "decimal", "date_order", "missing", "columns", "media")


def read_examples(params: Params, needs_labels: bool = True) -> Examples:
    """Paths in `params` start at the current folder.

    Unless it `needs_labels`, there may be no targets, and rows that lack theirs stay among the others.
    """
    return settle_examples(read_source(params, needs_labels), params, needs_labels)


def survey_examples(
    params: Params, given: Mapping[str, Any], needs_labels: bool = True
) -> tuple[Examples, Params]:
    """`read_examples` for `init`, with what was inferred on the way set in the params. `given` wins."""
    examples = read_source(params, needs_labels)
    inferred = _reading_keys(examples, params)
    if needs_labels and "task" not in params.model_fields_set:
        inferred["task"] = (
            "regression" if next(iter(examples.targets.values())) == "number" else "classification"
        )
    params = with_changes(params, {**inferred, **given, **_resolved_names(examples)})
    return settle_examples(examples, params, needs_labels), params


def images_alone(examples: Examples, task: str) -> Examples:
    """For a task that reads one image per example, and nothing beside it."""
    names = [name for name, kind in examples.inputs.items() if kind == "image"]
    if len(names) != 1:
        raise GradbookError(
            f"{task} needs one image per example, but the data has {len(names) or 'none'}. Give it a "
            "folder of images, an .npz file of images, or a table with a column that names them."
        )
    return replace(examples, inputs={names[0]: "image"}, media={names[0]: examples.media[names[0]]})


def read_source(params: Params, needs_labels: bool = True) -> Examples:
    """The examples as the source has them. `init` looks at these before it has chosen a task."""
    data = params.data
    if data.source == "files":
        return read_user_files(params, None, needs_labels)
    if data.source == "sample":
        main = read_sample(data.sample)
    else:
        from gradbook.data.tfds import read_tfds

        main = read_tfds(data, needs_labels)
    return read_user_files(params, main, needs_labels) if data.production else main


def settle_examples(examples: Examples, params: Params, needs_labels: bool = True) -> Examples:
    """Check the params against what was read, then settle targets, groups and times."""
    examples = _fitted_to_task(examples, params) if needs_labels else examples
    _refuse_unused_keys(examples, params)
    if needs_labels:
        examples = set_unlabelled_aside(settle_targets(examples, params.data))
    else:
        examples = _with_usable_targets(examples, params)
    return _with_times(with_groups(examples, params.split), params.split)


def with_groups(examples: Examples, split: SplitParams) -> Examples:
    """With each row's value of `split.group` among its places."""
    if split.group is None:
        return examples
    return _placed(examples, "group", _groups(examples, split.group), split)


def _with_times(examples: Examples, split: SplitParams) -> Examples:
    if split.time is None:
        return examples
    name = find_column(split.time, list(examples.table.columns), "split.time")
    times = examples.table[name]
    if times.dtype.kind not in "fM":
        raise GradbookError(f'params.yaml: split.time is "{name}", which holds neither dates nor numbers.')
    examples = _placed(examples, "time", times, split)
    if times.dtype.kind == "M":
        examples.places["time"] = times.to_numpy().astype("datetime64[us]").view(np.int64)
    return examples


def _placed(examples: Examples, key: str, values: pd.Series, split: SplitParams) -> Examples:
    examples = replace(examples, places=examples.places.assign(**{key: values}))
    if (absent := examples.place(key).isna()).any():
        origin = examples.origin(int(absent.argmax()))
        raise GradbookError(f"{origin}: split.{key} ({getattr(split, key)}) finds no value here.")
    return examples


def _with_usable_targets(examples: Examples, params: Params) -> Examples:
    """Labels that are all alike, or all different, are no reason to stop a task that needs none."""
    try:
        return settle_targets(examples, params.data)
    except UnusableTargetError as error:
        note = Note(kind="unused_labels", text=f"The labels are not used. {error.problem}", count=0)
        return replace(examples, targets={}, classes={}).with_notes(note)


def _reading_keys(examples: Examples, params: Params) -> dict[str, Any]:
    found = ("sheet", "header", "decimal", "date_order", "label_separator")
    keys = {f"data.{key}": examples.settings[key] for key in found if examples.settings.get(key)}
    separator = keys.get("data.label_separator", params.data.label_separator)
    spellings: dict[str, str] = {}
    for name, kind in examples.targets.items():
        if kind != "number":
            spellings |= other_spellings(examples.column(name), separator if kind == "labels" else None)
    return keys | ({"data.label_map": spellings} if spellings else {})


def _resolved_names(examples: Examples) -> dict[str, Any]:
    """Names in place of column numbers, and every column's kind. These already hold what the user gave."""
    if "columns" not in examples.settings:
        return {}
    targets = examples.settings["target"]
    named = {"data.target": targets if len(targets) > 1 else targets[0]} if targets else {}
    return named | {"data.columns": examples.settings["columns"]}


def _fitted_to_task(examples: Examples, params: Params) -> Examples:
    """Several targets may mix classes and numbers, as long as one of them suits the task."""
    if any((kind == "number") == (params.task == "regression") for kind in examples.targets.values()):
        return examples
    name = next(iter(examples.targets))
    if params.task == "regression" and "names" not in examples.settings:  # folders named 1, 2, 3
        numbers = pd.to_numeric(examples.table[name].astype("str"), errors="coerce").astype(np.float64)
        if np.isfinite(numbers).equals(examples.table[name].notna()):
            targets = {**examples.targets, name: "number"}
            return replace(examples, table=examples.table.assign(**{name: numbers}), targets=targets)
    holds = "classes" if params.task == "regression" else "numbers"
    raise GradbookError(
        f'params.yaml: task is {params.task}, but the target "{name}" is read as {holds}. Change the task, '
        "or the column's kind in data.columns."
    )


def _refuse_unused_keys(examples: Examples, params: Params) -> None:
    data, kinds = params.data, set(examples.inputs.values())
    is_table = "names" in examples.settings
    unused = {
        key: f"has no {kind}" for kind, keys in _KEYS_OF_KIND.items() if kind not in kinds for key in keys
    }
    if not is_table:
        unused |= dict.fromkeys(_TABLE_KEYS, "is not a table")
        if data.source == "files" and data.target not in (
            None,
            [],
            *examples.targets,
            list(examples.targets),
        ):
            unused["target"] = "has its labels in folder names or arrays"
        if data.source != "files" or "text" not in kinds:
            unused["encoding"] = "has no text files"
    if kinds.isdisjoint(("image", "audio")):
        unused["media"] = "names no images or clips"
    if "labels" not in examples.targets.values():
        unused["label_separator"] = "has no column of several labels"
    if not {"class", "labels"} & set(examples.targets.values()):
        unused["label_map"] = "has no labels"
    for key in data.changed(*unused):
        raise GradbookError(
            f"params.yaml: data.{key} would do nothing, as this data {unused[key]}. Remove it."
        )
    if "production_train" in params.split.model_fields_set and not data.production:
        raise GradbookError("params.yaml: split.production_train would do nothing without data.production.")


def _groups(examples: Examples, group: str | int) -> pd.Series:
    names = list(examples.table.columns)
    if not is_pattern(group, names):
        if "names" not in examples.settings and group not in names:
            raise GradbookError(
                f'params.yaml: split.group is "{group}", but this data has no columns. Give a regular '
                "expression whose brackets catch the group in a file's name, such as '^([^_]+)_'."
            )
        return examples.table[find_column(group, names, "split.group")]
    try:
        pattern = re.compile(str(group))
    except re.error as error:
        raise GradbookError(f"params.yaml: split.group is no regular expression: {error}.") from error

    def group_of(path: object) -> str | None:
        # The name first, so that a pattern need not step over the folders.
        found = pattern.search(str(path).rpartition("/")[2]) or pattern.search(str(path))
        return found and "/".join(part or "" for part in found.groups() or [found[0]])

    column = next((name for name in examples.media if name in names), None)
    return (
        (examples.table[column] if column else examples.places["file"])
        .astype("str")
        .map(group_of)
        .astype("str")
    )
