"""`gradbook init`."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gradbook.errors import GradbookError

if TYPE_CHECKING:
    from gradbook.workflows.init import Inferred

logger = logging.getLogger(__name__)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the project.")],
    data: Annotated[str, typer.Option(metavar="PATH", help="A table, an .npz file, a folder, or tfds:NAME.")],
    production_data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Data like that met in use, for dev and test.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            help="classification, regression, detection, segmentation, verification, tagging, translation, "
            "language_model, word_embedding, generation, image_translation, autoencoding or pretraining. "
            "Inferred if absent."
        ),
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column to predict: its name, or 1 to -1.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any key of params.yaml.")
    ] = None,
) -> None:
    """Make a git and DVC project whose params.yaml suits your data."""
    from gradbook.workflows import init as workflow

    is_tfds = data.startswith("tfds:")
    options = {
        "data.source": "tfds" if is_tfds else "files",
        "data.path": data.removeprefix("tfds:") if is_tfds else str(Path(data).expanduser()),
        "data.production": production_data and str(Path(production_data).expanduser()),
        "data.target": target[0] if target and len(target) == 1 else target,
        "task": task,
    }
    given = {key: value for key, value in options.items() if value} | dict(map(_setting, settings or []))
    inferred = workflow.init(folder, given)
    for note in inferred.notes:
        logger.warning(note["text"])
    for label, text in _account(inferred):
        print(f"{label:<10} {text}")
    print(f"\nWrote {folder / 'params.yaml'}, where any of this can be corrected.")
    print(f"Next: cd {shlex.quote(str(folder))} && dvc repro")


def _setting(text: str) -> tuple[str, Any]:
    from gradbook.params.loading import parse_yaml

    key, equals, value = text.partition("=")
    if not (key and equals):
        raise GradbookError(f'--set takes KEY=VALUE, such as train.epochs=5, but got "{text}".')
    try:
        return key, parse_yaml(value, key)
    except GradbookError:
        return key, value  # such as a lone comma, or a regular expression


def _account(inferred: Inferred) -> Iterator[tuple[str, str]]:
    params = inferred.params
    yield "task", params.task
    yield from inferred.task.account(params)
    for name, split in inferred.splits.parts.items():
        if len(split.examples):
            yield name, f"{len(split.examples):,} examples ({split.origin})"
    network = "the usual network" if params.model.architecture == "auto" else params.model.architecture
    if params.model.pretrained:
        source = "" if params.model.pretrained_folder else ", downloaded when it first trains"
        network = f"{params.model.pretrained} (pretrained{source})"
    epochs = f"{params.train.epochs} epoch{'s' * (params.train.epochs > 1)}"
    yield "model", f"{network}, {epochs}, batches of {params.train.batch_size}"
