"""Training one setting and scoring it on dev. This imports Keras."""

import math
import time
from typing import Any

import keras
import optuna

from gradbook.analysis.scoring import resample_score
from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.training.trainer import DivergedError
from gradbook.workflows.fitting import fit_runs
from gradbook.workflows.search.ledger import Outcome, Result
from gradbook.workflows.search.plan import Plan
from gradbook.workflows.search.space import changes_from

# Trials are compared at tenths of their training and not at epochs, since the epochs may be searched too.
MARKS = 10


def median_pruner() -> optuna.pruners.BasePruner:
    """It waits, because a high rate looks bad until the schedule has brought it down."""
    return optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=4)


class Watch(keras.callbacks.Callback):
    """Keeps the history, which a pruned or diverged fit does not return, and reports to Optuna."""

    def __init__(self, metric: str, attempt: optuna.Trial | None, may_prune: bool) -> None:
        super().__init__()
        self.histories: list[list[dict[str, float]]] = []
        self._metric, self._attempt, self._may_prune = metric, attempt, may_prune

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.histories.append([])

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        numbers = {name: float(value) for name, value in logs.items() if isinstance(value, int | float)}
        self.histories[-1].append({name: value for name, value in numbers.items() if math.isfinite(value)})
        if self._attempt is None:
            return
        epochs = self.params["epochs"]
        for mark in range(MARKS * epoch // epochs + 1, MARKS * (epoch + 1) // epochs + 1):
            self._attempt.report(numbers.get(f"val_{self._metric}", math.nan), mark)
        is_ending = epoch + 1 == epochs or self.model.stop_training
        if self._may_prune and not is_ending and self._attempt.should_prune():
            raise optuna.TrialPruned


def run_trial(plan: Plan, number: int, values: dict[str, Any], attempt: optuna.Trial) -> Result:
    """Every trial has the same seed, so that they differ in their params alone."""
    watch = Watch(plan.metric, attempt, may_prune=plan.params.search.prune and number > 0)
    return _train(plan, number, values, [plan.params.seed], watch)


def run_again(plan: Plan, finalist: Result) -> Result:
    watch = Watch(plan.metric, None, may_prune=False)
    return _train(plan, finalist.trial, finalist.values, plan.fresh_seeds, watch)


def _train(plan: Plan, number: int, values: dict[str, Any], seeds: list[int], watch: Watch) -> Result:
    changes = changes_from(plan.params, values) | {"seed": seeds[0], "train.runs": len(seeds)}
    began, note = time.perf_counter(), ""
    outcome: Outcome = "complete"
    scores: list[float] = []
    resamples: list[list[float | None]] = []
    try:
        scores, resamples = _dev_scores(plan, changes, watch)
    except optuna.TrialPruned:
        outcome = "pruned"
    except DivergedError:
        outcome = "diverged"
    except GradbookError as error:  # values that are each allowed, but not together
        if number == 0:
            raise
        outcome, note = "invalid", str(error).removeprefix("params.yaml: ")
    finally:
        keras.utils.clear_session()  # or each trial's graphs would stay in memory
    seconds = round(time.perf_counter() - began, 2)
    return Result(
        number, values, seeds, plan.commit, outcome, scores, watch.histories, resamples, seconds, note
    )


def _dev_scores(
    plan: Plan, changes: dict[str, Any], watch: Watch
) -> tuple[list[float], list[list[float | None]]]:
    """Each seed's score as `evaluate` would give it and, for several seeds, its resamples."""
    params, prepared = with_changes(plan.params, changes), plan.prepared
    trained = fit_runs(params, prepared, callbacks=[watch])
    task, learner, dev = trained.task, trained.learner, prepared.arrays("dev")
    predictions = []
    for run in trained.runs:
        trained.model.set_weights(run.weights)
        predictions.append(task.predictions(learner.infer(trained.model, dev), run.decisions))
    scores = [float(task.metric_value(dev, each, params)) for each in predictions]
    if not all(map(math.isfinite, scores)):
        raise GradbookError(
            f"params.yaml: {plan.metric} is undefined on dev. Choose another evaluate.metric."
        )
    return scores, resample_score(task, params, dev, predictions).runs if len(scores) > 1 else []
