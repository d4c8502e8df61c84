"""Giving an arm the settings that suit it, chosen on dev with seeds that are not reported."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradbook.params.search import Range
from gradbook.workflows.study.arms import Arm, changed
from gradbook.workflows.study.data import ArmData
from gradbook.workflows.study.runs import Outcome, Runs

TUNING_SEEDS = 1_000_000  # above the reported ones, whose scores would be flattered by having been picked


def tuned_outcomes(arm: Arm, data: ArmData, runs: Runs) -> tuple[list[Outcome], list[dict[str, Any]]]:
    """Each seed's outcome, and the settings chosen: once for a grid, and per seed for a random search."""
    study, params = arm.study, arm.params
    if study.baseline:
        return [runs.baseline(params, data)], []
    seeds = range(params.seed, params.seed + study.seeds)
    if not study.tune:
        return runs.of(params, data, seeds), []

    def best(candidates: list[dict[str, Any]], seed: int) -> dict[str, Any]:
        def score(values: dict[str, Any]) -> float:
            trial = changed(params, values, arm.name)
            dev = runs.of(trial, data, [(seed + TUNING_SEEDS) % 2**31])[0].dev
            value = math.nan if dev is None else data.task.metric_value(data.arrays("dev"), dev, trial)
            return -math.inf if math.isnan(value) else value if data.task.metric(trial)[1] else -value

        return max(candidates, key=score)

    if all(each.choices for each in study.tune.values()):
        grid = itertools.product(*(each.choices or () for each in study.tune.values()))
        chosen = best([dict(zip(study.tune, values, strict=True)) for values in grid], params.seed)
        return runs.of(changed(params, chosen, arm.name), data, seeds), [chosen]
    # The luck of the draws is part of a random search, so each seed has its own.
    picks = [best(random_settings(study.tune, study.trials, seed), seed) for seed in seeds]
    pairs = zip(picks, seeds, strict=True)
    return [runs.of(changed(params, pick, arm.name), data, [seed])[0] for pick, seed in pairs], picks


def random_settings(ranges: Mapping[str, Range], count: int, seed: int) -> list[dict[str, Any]]:
    shares = np.random.default_rng(seed).random((count, len(ranges))).tolist()
    return [{key: _at(ranges[key], share) for key, share in zip(ranges, row, strict=True)} for row in shares]


def _at(span: Range, share: float) -> Any:
    """Without a scale, a span of positive numbers is drawn from on a log scale."""
    if span.low is None or span.high is None:
        assert span.choices
        return span.choices[int(share * len(span.choices))]
    if span.scale == "log_complement":
        return 1 - float(f"{(1 - span.low) * ((1 - span.high) / (1 - span.low)) ** share:.2g}")
    is_log = span.scale != "linear" and span.low > 0
    value = (
        span.low * (span.high / span.low) ** share if is_log else span.low + share * (span.high - span.low)
    )
    return round(value) if isinstance(span.low, int) and isinstance(span.high, int) else float(f"{value:.2g}")
