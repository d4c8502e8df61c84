"""One search: what it tries, on what, and the name that keeps its trials apart from any other's."""

import hashlib
import os
import platform
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from optuna.storages import RDBStorage

from gradbook.data.prepared import Prepared
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.training.startup import import_keras
from gradbook.workflows.fingerprint import files_below, training_fingerprint
from gradbook.workflows.own_data import prepare_apart
from gradbook.workflows.project import Layout, Project
from gradbook.workflows.search.ledger import Ledger, Result
from gradbook.workflows.search.space import Choice, Dimension, search_space
from gradbook.workflows.search.storage import VARIABLE

FORMAT_VERSION = 1  # of what a trial records; part of each study's name


@dataclass(frozen=True)
class Plan:
    params: Params
    space: list[Dimension]
    metric: str
    higher_is_better: bool
    folder: Path
    name: str
    owner: str
    commit: str | None

    @property
    def prepared(self) -> Prepared:
        return Prepared(Layout(self.folder).prepared)

    @property
    def fresh_seeds(self) -> list[int]:
        """Seeds that neither the trials nor `train` use."""
        count = self.params.search.seeds
        first = (self.params.seed + self.params.train.runs) % (2**31 - count)
        return list(range(first, first + count))

    def ranked(self, results: Iterable[Result]) -> list[Result]:
        """Those that ran to the end, best first. The earlier trial wins a tie."""
        sign = -1 if self.higher_is_better else 1
        complete = (result for result in results if result.outcome == "complete")
        return sorted(complete, key=lambda result: (sign * result.score, result.trial))

    def finalists(self, trials: list[Result]) -> list[Result]:
        """The current params, then the best few settings that differ from them and from each other."""
        chosen = trials[:1]
        for result in self.ranked(trials):
            if all(result.values != other.values for other in chosen):
                chosen.append(result)
        return chosen[: 1 + self.params.search.finalists]


class Books:
    """A plan's two ledgers. Reruns are kept apart, so that they sway neither sampler nor pruner."""

    def __init__(self, plan: Plan, storage: RDBStorage) -> None:
        self._plan = plan
        self.trials = Ledger(storage, plan.name, plan.higher_is_better, plan.owner)
        self.reruns = Ledger(storage, f"{plan.name}-reruns", plan.higher_is_better, plan.owner)

    def trial_jobs(self) -> dict[str, int]:
        return {f"trial {number}": number for number in range(self._plan.params.search.trials)}

    def finished_trials(self) -> list[Result]:
        results = self.trials.results()
        return [results[job] for job in self.trial_jobs() if job in results]

    def rerun_jobs(self) -> dict[str, Result]:
        """None exist until every trial has ended."""
        trials, seeds = self.finished_trials(), self._plan.params.search.seeds
        finalists = self._plan.finalists(trials) if len(trials) == len(self.trial_jobs()) else []
        return {f"trial {result.trial} on {seeds} fresh seeds": result for result in finalists}

    def finished_reruns(self) -> list[Result]:
        results = self.reruns.results()
        return [results[job] for job in self.rerun_jobs() if job in results]

    def are_complete(self) -> bool:
        return 0 < len(self.rerun_jobs()) == len(self.finished_reruns())

    def release_own(self) -> None:
        self.trials.release_own()
        self.reruns.release_own()


def make_plan(project: Project, folder: Path) -> Plan:
    params = project.params
    if params.train.strategy == "multi_worker":
        raise GradbookError(
            "params.yaml: a search gives each machine trials of its own. Set train.strategy to single."
        )
    if params.train.continue_from:
        raise GradbookError("params.yaml: a search trains from fresh seeds. Remove train.continue_from.")
    prepared = prepare_apart(project, folder)
    task = load_task(params.task, prepared.summary["preprocessing"])
    space = search_space(params, task)
    import_keras(params.train.backend, params.train.device)
    name = study_name(params, space, prepared)
    return Plan(params, space, *task.metric(params), folder, name, _owner(folder), _commit(project.root))


def study_name(params: Params, space: list[Dimension], prepared: Prepared) -> str:
    """A hash of all that decides a trial. The number of trials is left out, so that a search can go on."""
    # A choice may name a module of the user's that the current params do not.
    choices = [{each.key: value} for each in space if isinstance(each, Choice) for value in each.choices]
    trainings = [training_fingerprint(with_changes(params, change), prepared) for change in ({}, *choices)]
    digest = hashlib.sha256(repr((trainings, space, params.search.method, params.search.prune)).encode())
    for path in files_below([Path(__file__).parent]):
        digest.update(path.read_bytes())
    return f"v{FORMAT_VERSION}-{digest.hexdigest()[:12]}"


def _owner(folder: Path) -> str:
    """Who makes the attempts: this folder, on this machine if the database is shared."""
    place = f"{platform.node()}:{folder}" if os.environ.get(VARIABLE) else "local"
    return hashlib.sha256(place.encode()).hexdigest()[:12]


def _commit(root: Path) -> str | None:
    """HEAD, followed by `-dirty` if tracked files differ from it. None before the first commit."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
