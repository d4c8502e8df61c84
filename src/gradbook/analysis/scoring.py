"""From each seed's predictions to means, spreads and standard errors."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis.ladder import Measure, Rung
from gradbook.analysis.resampling import Resampled, bootstrap, fixed_sample
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.params import Params
from gradbook.params.loading import with_changes

if TYPE_CHECKING:
    from gradbook.tasks.task import Task

INTERVAL_ROWS = 2000


def mean_scores(task: Task, params: Params, arrays: Arrays, runs: Sequence[Arrays]) -> dict[str, float]:
    return mean_and_spread([task.scores(arrays, predictions, params) for predictions in runs])


def mean_and_spread(per_seed: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each score's mean over seeds or folds and, if there are several, its deviation as `<score>_std`."""
    scores = {}
    for name in per_seed[0]:
        if all(name in seed for seed in per_seed):
            values = [seed[name] for seed in per_seed]
            scores[name] = np.mean(values)
            if len(per_seed) > 1:
                scores[f"{name}_std"] = np.std(values, ddof=1)
    return {name: float(f"{value:.10g}") for name, value in scores.items()}


def resample_score(task: Task, params: Params, arrays: Arrays, runs: Sequence[Arrays]) -> Resampled:
    """The metric that `params` names, for each seed."""
    scorers = (task.scorer(arrays, predictions, params) for predictions in runs)
    return Resampled(*task.metric(params), [bootstrap(scorer, count_rows(arrays)) for scorer in scorers])


def scores_to_compare(task: Task, params: Params, arrays: Arrays, runs: Sequence[Arrays]) -> list[Resampled]:
    """The metric, the loss and the ladder's score."""
    measure = task.diagnostics(params).measure
    names = dict.fromkeys(["loss", measure.score if measure else "loss"])
    others = [judged_by(params, name) for name in names if name != task.metric(params)[0]]
    return [resample_score(task, each, arrays, runs) for each in (params, *others)]


def judged_by(params: Params, score: str) -> Params:
    return with_changes(params, {"evaluate.metric": score})


def rung(task: Task, params: Params, measure: Measure, arrays: Arrays, runs: Sequence[Arrays]) -> Rung | None:
    """None where these rows leave the error undefined."""
    params, count = judged_by(params, measure.score), count_rows(arrays)
    value = float(np.mean([task.metric_value(arrays, predictions, params) for predictions in runs]))
    if not math.isfinite(value):
        return None
    # A standard error shrinks as 1 / sqrt(n), so a sample of a large split is enough to find it.
    rows = fixed_sample(count, INTERVAL_ROWS)
    resampled = resample_score(task, params, take_rows(arrays, rows), [take_rows(runs[0], rows)]).per_resample
    defined = resampled[~np.isnan(resampled)]
    spread = float(defined.std()) * math.sqrt(len(rows) / count) if len(defined) else abs(value)
    # With no mistakes every resample is perfect too, yet the true error may be 2 or 3 in n.
    error = measure.error(value)
    least = 1.5 / count if measure.is_rate and error < 3 / count else 0.0
    return Rung(error, max(spread / measure.full_marks, least), count)
