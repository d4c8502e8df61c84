"""`gradbook init`: look at the data, and write a project whose params suit it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_examples
from gradbook.data.reading import read_source, settle_examples
from gradbook.data.splits import Splits, repeats_by_chance, split_examples
from gradbook.data.targets import other_spellings
from gradbook.errors import GradbookError
from gradbook.features.preprocessing import Preprocessing
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import task_type
from gradbook.training.startup import import_keras
from gradbook.workflows.defaults import suggest, suggest_pretrained
from gradbook.workflows.dvc_project import create_project
from gradbook.workflows.project import Layout

PATH_KEYS = ("path", "production", "media", "manual_dir")
HELD_OUT_EXAMPLES = 10_000  # measure an error rate to half a point, so a larger dev set adds little


@dataclass(frozen=True)
class Inferred:
    """What `init` found, for the command to tell."""

    params: Params
    preprocessing: Preprocessing
    splits: Splits
    notes: list[Note]


def init(folder: Path, given: Mapping[str, Any]) -> Inferred:
    """`given` maps dotted keys to the user's own choices, which always win. Its paths start here."""
    _refuse_overwriting(folder)
    params = with_changes(Params(), given)
    for key, path in _paths(params).items():
        _refuse_overlap(folder, path, key)
    if params.data.source == "tfds":
        import_keras()

    examples = read_source(params)
    inferred = _reading_keys(examples, params)
    params = with_changes(params, {**inferred, **given, **_resolved_names(examples)})
    examples = settle_examples(examples, params)
    params = with_changes(params, _unless_given(_split_keys(examples, params), given))
    splits = split_examples(examples, params.split)
    task = task_type(params.task).fit(splits.train, params)
    if pretrained := suggest_pretrained(params, task.preprocessing, len(splits.train)):
        params = with_changes(params, {"model.pretrained": pretrained})
        task = task_type(params.task).fit(splits.train, params)  # at the size that it was trained on
    preprocessing = task.preprocessing

    notes = [*splits.notes, *preprocessing.losses(examples)]
    training = suggest(params.task, preprocessing.features, preprocessing.targets, len(splits.train), params)
    shapes = _shape_keys(preprocessing) | _media_keys(examples, params, folder, notes)
    params = with_changes(params, _unless_given(training | shapes, given))
    task.validate(params)
    params = with_changes(
        params, {f"data.{key}": _seen_from(folder, path) for key, path in _paths(params).items()}
    )
    if weights := params.model.pretrained_folder:
        params = with_changes(params, {"model.pretrained": _seen_from(folder, Path(weights))})
    create_project(folder, params)
    return Inferred(params, preprocessing, splits, notes)


def split_shares(examples: int) -> dict[str, float]:
    """Small data needs large shares to measure anything, and large data needs small ones."""
    if examples < 1000:
        return {"dev": 0.2, "test": 0.2, "train_dev": 0.0}
    if examples < 5000:
        return {"dev": 0.15, "test": 0.15, "train_dev": 0.05}
    share = float(f"{min(0.1, HELD_OUT_EXAMPLES / examples):.1g}")
    return {"dev": share, "test": share, "train_dev": share / 2}


def _unless_given(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in values.items() if key not in given and key.partition(".")[0] not in given
    }


def _reading_keys(examples: Examples, params: Params) -> dict[str, Any]:
    found = ("sheet", "header", "decimal", "date_order", "label_separator")
    keys = {f"data.{key}": examples.settings[key] for key in found if examples.settings.get(key)}
    is_regression = next(iter(examples.targets.values())) == "number"
    keys["task"] = "regression" if is_regression else "classification"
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
    return {
        "data.target": targets if len(targets) > 1 else targets[0],
        "data.columns": examples.settings["columns"],
    }


def _split_keys(examples: Examples, params: Params) -> dict[str, Any]:
    keys: dict[str, Any] = split_shares(int(examples.place("split").isin(["", "train"]).sum()))
    if params.split.folds:
        keys["train_dev"] = 0.0  # every row is scored in some fold
    if params.data.production:
        keys["train_dev"] = keys["train_dev"] or 0.1  # it tells a mismatch between the sources from variance
        keys["production_train"] = params.split.production_train
    if params.split.stable and repeats_by_chance(examples, hash_examples(examples)[0]):
        keys["repeats"] = "natural"
    return {f"split.{name}": value for name, value in keys.items()}


def _shape_keys(preprocessing: Preprocessing) -> dict[str, Any]:
    """Written only where one column has that kind, since each key serves them all."""
    codecs: dict[str, Any] = preprocessing.codecs
    keys: dict[str, Any] = {}
    if (image := codecs.get("image")) and "image_2" not in codecs:
        keys["data.image_size"] = image.height if image.height == image.width else [image.height, image.width]
        keys["data.image_channels"] = image.channels
    if (text := codecs.get("text")) and "text_2" not in codecs:
        keys["data.text_length"] = text.length
    if (audio := codecs.get("audio")) and "audio_2" not in codecs:
        keys |= {"data.sample_rate": audio.sample_rate, "data.audio_seconds": audio.seconds}
    return keys


def _media_keys(examples: Examples, params: Params, folder: Path, notes: list[Note]) -> dict[str, Any]:
    """Files that a table names lie outside `data.path`, where DVC would not see them change."""
    if "columns" not in examples.settings:
        return {}
    watched = [path.resolve() for path in _paths(params).values()]
    parents = {path.parent for items in examples.media.values() for path in items if path is not None}
    outside = [
        parent.resolve() for parent in parents if not any(map(parent.resolve().is_relative_to, watched))
    ]
    if not outside:
        return {}
    common = Path(os.path.commonpath(outside))
    if folder.resolve().is_relative_to(common):
        text = (
            f"DVC cannot watch the files that the table names, as {common} holds the project too. After "
            "changing one, run `dvc repro --force`; or move them into a folder and name it in data.media."
        )
        notes.append(Note(kind="unwatched_files", text=text, count=len(outside)))
        return {}
    return {
        "data.media": str(common) if Path(str(params.data.path)).is_absolute() else os.path.relpath(common)
    }


def _paths(params: Params) -> dict[str, Path]:
    keys = PATH_KEYS if params.data.source == "files" else PATH_KEYS[1:]
    return {key: Path(value) for key in keys if (value := getattr(params.data, key))}


def _seen_from(folder: Path, path: Path) -> str:
    """Relative to the project, unless it was given as absolute and lies outside."""
    if path.is_absolute() and not path.resolve().is_relative_to(folder.resolve()):
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


def _refuse_overwriting(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise GradbookError(f"{folder} is a file. Name a folder for the project.")
    layout = Layout(folder)
    for path in (folder / "params.yaml", folder / "dvc.yaml"):
        if path.exists():
            raise GradbookError(
                f"{folder} already holds a project ({path.name}). Edit that, or name another folder."
            )
    for path in (layout.prepared, layout.models, layout.metrics, layout.reports):
        if path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise GradbookError(f"{path} exists, and the pipeline would replace it. Name another folder.")


def _refuse_overlap(folder: Path, path: Path, key: str) -> None:
    if path.is_dir() and Layout(folder).prepared.resolve().is_relative_to(path.resolve()):
        raise GradbookError(
            f"The project's outputs would lie inside {path} (data.{key}), and be read as data. Make "
            f"the project beside it, such as in {path.resolve().parent / 'project'}."
        )
