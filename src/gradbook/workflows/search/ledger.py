"""Which jobs are done, and who is doing the others. It is all that workers share.

A job is a trial or a finalist's rerun. Each attempt at one is a trial of an Optuna study. Attempts that
were killed, or that lost a race for their job, are marked as failed, which samplers and pruners ignore.
"""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import optuna
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from gradbook.workflows.search.storage import HEARTBEAT_SECONDS

Outcome = Literal["complete", "pruned", "diverged", "invalid"]


@dataclass(frozen=True)
class Result:
    trial: int  # 0 is the current params
    values: dict[str, Any]  # of the searched keys
    seeds: list[int]
    commit: str | None
    outcome: Outcome
    scores: list[float]  # on dev, one per seed, if complete
    histories: list[list[dict[str, float]]]  # per seed, per epoch
    resamples: list[list[float | None]]  # of a rerun, as `Resampled.runs`
    seconds: float
    note: str

    @property
    def score(self) -> float:
        return sum(self.scores) / len(self.scores)


class Ledger:
    def __init__(
        self, storage: optuna.storages.RDBStorage, name: str, higher_is_better: bool, owner: str
    ) -> None:
        """`owner` names the project folder whose processes make the attempts."""
        self._storage, self._name, self._owner = storage, name, owner
        direction = StudyDirection.MAXIMIZE if higher_is_better else StudyDirection.MINIMIZE
        self._study = optuna.create_study(
            storage=storage, study_name=name, direction=direction, load_if_exists=True
        )
        self._study_id = storage.get_study_id_from_name(name)

    def results(self) -> dict[str, Result]:
        finished = self._attempts(TrialState.COMPLETE, TrialState.PRUNED)
        return {each.user_attrs["job"]: Result(**each.user_attrs["result"]) for each in finished}

    def taken(self) -> set[str]:
        """The jobs that are done, or in the hands of a live worker."""
        optuna.storages.fail_stale_trials(self._study)
        return {attempt.user_attrs["job"] for attempt in self._standing()}

    def release_own(self) -> None:
        """Free the jobs of this folder's earlier processes at once, without waiting for their silence."""
        for attempt in self._attempts(TrialState.RUNNING):
            if attempt.user_attrs["owner"] == self._owner:
                self._close(attempt.number, TrialState.FAIL)

    def claim(
        self,
        job: str,
        sampler: optuna.samplers.BaseSampler | None = None,
        pruner: optuna.pruners.BasePruner | None = None,
        positions: Mapping[str, tuple[Any, BaseDistribution]] = {},
    ) -> optuna.Trial | None:
        """Begin an attempt, unless another worker got there first.

        `Study.ask` cannot label a trial in the transaction that creates it, so two workers could each
        miss the other's claim. Here the later one always sees the earlier.
        """
        template = optuna.trial.create_trial(
            state=TrialState.RUNNING,
            params={name: position for name, (position, _) in positions.items()},
            distributions={name: distribution for name, (_, distribution) in positions.items()},
            user_attrs={"job": job, "owner": self._owner},
        )
        trial_id = self._storage.create_new_trial(self._study_id, template)
        self._storage.record_heartbeat(trial_id)
        number = self._storage.get_trial_number_from_id(trial_id)
        if any(other.number < number and other.user_attrs["job"] == job for other in self._standing()):
            self._close(number, TrialState.FAIL)
            return None
        study = optuna.load_study(
            study_name=self._name, storage=self._storage, sampler=sampler, pruner=pruner
        )
        study.get_trials(deepcopy=False)  # its cache must know a trial before it can set that trial's params
        return optuna.Trial(study, trial_id)

    @contextlib.contextmanager
    def working_on(self, attempt: optuna.Trial) -> Iterator[None]:
        """Keep telling other machines that the attempt is alive."""
        trial_id, done = self._trial_id(attempt.number), threading.Event()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                with contextlib.suppress(optuna.exceptions.StorageInternalError):  # the next may get through
                    self._storage.record_heartbeat(trial_id)

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            # A machine that slept was taken for dead, and its job is now another's.
            with contextlib.suppress(optuna.exceptions.UpdateFinishedTrialError):
                yield
        finally:
            done.set()
            heart.join()

    def record(self, attempt: optuna.Trial, result: Result) -> None:
        """To Optuna a diverged or invalid trial is pruned, which steers TPE away from it."""
        attempt.set_user_attr("result", asdict(result))
        if result.outcome == "complete":
            self._close(attempt.number, TrialState.COMPLETE, [result.score])
        else:
            self._close(attempt.number, TrialState.PRUNED)

    def _close(self, number: int, state: TrialState, values: list[float] | None = None) -> None:
        with contextlib.suppress(optuna.exceptions.UpdateFinishedTrialError):
            self._storage.set_trial_state_values(self._trial_id(number), state, values)

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _standing(self) -> list[FrozenTrial]:
        return self._attempts(TrialState.RUNNING, TrialState.COMPLETE, TrialState.PRUNED)

    def _attempts(self, *states: TrialState) -> list[FrozenTrial]:
        return self._storage.get_all_trials(self._study_id, deepcopy=False, states=states)
