"""Scoring the models of two revisions on today's dev, for when their own records cannot be paired."""

import logging
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gradbook.analysis.resampling import Resampled
from gradbook.analysis.scoring import resample_score, scores_to_compare
from gradbook.data.examples import Examples
from gradbook.data.hashing import hash_examples
from gradbook.data.prepared import Arrays, Prepared, take_rows
from gradbook.data.splits import Split
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.shipping.bundle import Bundle
from gradbook.tasks import load_task
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.task import Task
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
    if "rescore" not in task.offers:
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
        for side, revision in enumerate(revisions):
            folder = _fetch(revision, Path(scratch, str(side)), reason)
            bundle = Bundle(folder.models, params)
            if type(bundle.task) is not type(task):
                raise GradbookError(
                    f"The model of {revision.name} is for {bundle.params.task}, not {params.task}."
                )
            sides.append(_answers(bundle, task, params, dev, prepared.arrays("dev"), revision))
            if revision.record().dev != prepared.summary["splits"]["dev"]["fingerprint"]:
                unseen &= ~np.isin(sides[-1].hashes, np.load(folder.root / TRAINED_ON))

    if (count := int(unseen.sum())) < FEWEST_EXAMPLES:
        raise GradbookError(
            f"{reason}, and only {count} of today's {len(unseen):,} dev examples are new to both models. "
            "Retrain the old params on today's data, or keep old examples in place with split.stable."
        )
    old, new = (side.scores(params, unseen) for side in sides)
    return (old, new), count, len(unseen) - count


@dataclass(frozen=True)
class Answers:
    """One model's predictions on today's dev, and the task in whose terms they are."""

    task: Task
    arrays: Arrays
    runs: list[Arrays]
    hashes: np.ndarray  # of each example, as this model's training set would have it
    is_adopted: bool  # otherwise the loss is in the model's own terms too, and cannot be compared

    def scores(self, params: Params, rows: np.ndarray) -> list[Resampled]:
        kept = (self.task, params, take_rows(self.arrays, rows), [take_rows(run, rows) for run in self.runs])
        return scores_to_compare(*kept) if self.is_adopted else [resample_score(*kept)]


def _answers(
    bundle: Bundle, task: Task, params: Params, dev: Split, arrays: Arrays, revision: Revision
) -> Answers:
    diagnostics = task.diagnostics(params)
    if type(diagnostics).adopt is not Diagnostics.adopt:
        inputs = _as_read_by(bundle, dev.examples, revision)
        runs = predict_runs(bundle, {"dev": bundle.task.preprocessing.encode(inputs)})["dev"]
        adopted = [diagnostics.adopt(bundle.task, predictions) for predictions in runs]
        return Answers(task, arrays, adopted, hash_examples(inputs)[0], is_adopted=True)

    if task.metric(params)[0] in ("loss", "perplexity"):
        raise GradbookError(
            "Losses on other prepared data cannot be compared. Choose another evaluate.metric."
        )
    today, then = task.preprocessing, bundle.task.preprocessing
    for ours, theirs in zip(today.targets, then.targets, strict=True):
        if changed := set(ours.classes) ^ set(theirs.classes):
            raise GradbookError(
                f'Only one of the models knows the class "{min(changed)}", so they cannot be compared. '
                f"Retrain the params of {revision.name} on today's data, and compare with that."
            )
    bundle.task = type(task)(then.with_room_for(today))
    arrays = {**bundle.task.preprocessing.encode(dev.examples), **dev.arrays}
    runs = predict_runs(bundle, {"dev": arrays})["dev"]
    return Answers(bundle.task, arrays, runs, arrays["example_hash"], is_adopted=False)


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
