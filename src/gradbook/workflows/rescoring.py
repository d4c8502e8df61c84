"""Scoring the models of two revisions on today's dev, for when their own records cannot be paired."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from gradbook.analysis.resampling import Resampled
from gradbook.analysis.scoring import scores_to_compare
from gradbook.data.examples import Examples
from gradbook.data.hashing import hash_examples
from gradbook.data.prepared import Prepared, take_rows
from gradbook.errors import GradbookError
from gradbook.shipping.bundle import Bundle
from gradbook.tasks import load_task
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.workflows.evaluate import predict_runs
from gradbook.workflows.project import Layout, Project
from gradbook.workflows.revisions import Revision

logger = logging.getLogger(__name__)

FEWEST_EXAMPLES = 10
TRAINED_ON = "data/prepared/train/example_hash.npy"


def rescore(
    project: Project, revisions: tuple[Revision, Revision], reason: str
) -> tuple[tuple[list[Resampled], list[Resampled]], int, int]:
    """Each side's scores, the number of examples scored, and the number left out as trained on."""
    params, prepared = project.params, Prepared(project.prepared)
    task = load_task(params.task, prepared.summary["preprocessing"])
    if type(task.diagnostics(params)).adopt is Diagnostics.adopt:
        raise GradbookError(
            f"{reason}, and a {params.task} model cannot be scored on other data than it was prepared "
            "with. Retrain the old params on today's data, and compare with that."
        )
    dev = task.split(task.read(params), params).parts["dev"]
    if not np.array_equal(dev.arrays["example_hash"], prepared.arrays("dev")["example_hash"]):
        raise GradbookError("The data has changed since it was prepared. Run `dvc repro` first.")

    logger.info(f"{reason}: scoring both models on today's dev.")
    unseen, sides = np.ones(len(dev.examples), bool), []
    with tempfile.TemporaryDirectory() as scratch:
        folders = [
            _fetch(revision, Path(scratch, str(side)), reason) for side, revision in enumerate(revisions)
        ]
        for revision, folder in zip(revisions, folders, strict=True):
            bundle = Bundle(folder.models, params)
            inputs = _as_read_by(bundle, dev.examples, revision)
            if revision.record().dev != prepared.summary["splits"]["dev"]["fingerprint"]:
                unseen &= ~np.isin(hash_examples(inputs)[0], np.load(folder.root / TRAINED_ON))
            runs = predict_runs(bundle, {"dev": bundle.task.preprocessing.encode(inputs)})["dev"]
            sides.append([task.diagnostics(params).adopt(bundle.task, predictions) for predictions in runs])

    if (count := int(unseen.sum())) < FEWEST_EXAMPLES:
        raise GradbookError(
            f"{reason}, and only {count} of today's {len(unseen):,} dev examples are new to both models. "
            "Retrain the old params on today's data, or keep old examples in place with split.stable."
        )
    targets = take_rows(prepared.arrays("dev"), unseen)
    old, new = (
        scores_to_compare(task, params, targets, [take_rows(run, unseen) for run in runs]) for runs in sides
    )
    return (old, new), count, len(unseen) - count


def _fetch(revision: Revision, folder: Path, reason: str) -> Layout:
    """The model and the hashes of what it trained on, from DVC's cache or remote."""
    if revision.commit is None:
        return Layout(revision.root)
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    (folder / TRAINED_ON).parent.mkdir(parents=True)
    try:
        # DVCFileSystem's own `rev` looks only at the top of the git repository, and misses a nested project.
        with Repo(str(revision.root)) as repo, repo.switch(revision.commit):
            for path in (TRAINED_ON, "models"):
                DVCFileSystem(repo=repo).get(path, str(folder / path), recursive=True)
    except (DvcException, OSError) as error:
        raise GradbookError(
            f"{reason}, so the model of {revision.name} must be scored again, but DVC has no copy of "
            "it or of its prepared data. Run `dvc push` where it was trained, or retrain it on today's data."
        ) from error
    return Layout(folder)


def _as_read_by(bundle: Bundle, dev: Examples, revision: Revision) -> Examples:
    """The inputs that this model takes, in its order, so that their hashes match those it trained on."""
    inputs = bundle.task.preprocessing.inputs
    for column, kind in inputs.items():
        if dev.inputs.get(column) != kind:
            raise GradbookError(
                f'The model of {revision.name} needs "{column}" as {kind}, which is no longer an input. '
                "Retrain its params on today's data, and compare with that."
            )
    table = dev.table[[column for column in inputs if column in dev.table]]
    media = {column: dev.media[column] for column in inputs if column in dev.media}
    return replace(dev, table=table, media=media, inputs=inputs, targets={}, ignored=())
