"""`gradbook init`: look at the data, and write a project whose params suit it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradbook.data.examples import Examples, Note
from gradbook.data.splits import Splits
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import recognized_task, task_type
from gradbook.tasks.keys import refuse_unheeded
from gradbook.tasks.task import Task
from gradbook.training.startup import import_keras
from gradbook.workflows.dvc_project import create_project
from gradbook.workflows.project import Layout

PATH_KEYS = ("path", "production", "media", "manual_dir")


@dataclass(frozen=True)
class Inferred:
    """What `init` found, for the command to tell."""

    params: Params
    task: Task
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

    if "task" not in given and params.data.source == "files":
        recognized = recognized_task(Path(str(params.data.path)))
        params = with_changes(params, {"task": recognized} if recognized else {})
    refuse_unheeded(params, task_type(params.task).keys)
    examples, params = task_type(params.task).survey(params, dict(given))
    kind = task_type(params.task)
    params = with_changes(params, _unless_given(kind.suggest_split(examples, params), given))
    splits = kind.split(examples, params)
    task = kind.fit(splits.train, params)
    if "model.pretrained" not in given and (pretrained := task.suggest_pretrained(params, splits.train)):
        params = with_changes(params, {"model.pretrained": pretrained})
        task = kind.fit(splits.train, params)  # at the size that it was trained on

    notes = [*splits.notes, *task.preprocessing.losses(examples)]
    suggested = task.suggest(params, splits.train) | _media_keys(examples, params, folder, notes)
    params = with_changes(params, _unless_given(suggested, given))
    task.validate(params)
    params = with_changes(
        params, {f"data.{key}": _seen_from(folder, path) for key, path in _paths(params).items()}
    )
    for key, weights in (
        ("pretrained", params.model.pretrained_folder),
        ("judge", params.model.judge_folder),
    ):
        if weights:
            params = with_changes(params, {f"model.{key}": _seen_from(folder, Path(weights))})
    create_project(folder, params)
    return Inferred(params, task, splits, notes)


def _unless_given(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in values.items() if key not in given and key.partition(".")[0] not in given
    }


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
