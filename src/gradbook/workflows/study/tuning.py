"""Giving an arm the settings that suit it, chosen on dev with seeds that are not reported."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradbook.params.search import Range
from gradbook.workflows.ranges import checked_range
from gradbook.workflows.study.arms import Arm, changed
from gradbook.workflows.study.data import ArmData
from gradbook.workflows.study.runs import Outcome, Runs

TUNING_SEEDS = 1_000_000  # above the reported ones, whose scores would be flattered by having been picked


def tuned_outcomes(arm: Arm, data: ArmData, runs: Runs) -> tuple[list[Outcome], list[dict[str, Any]]]:
    """Each seed's outcome, and the settings chosen: once for a grid, and per seed for a random search."""
    study, params = arm.study, arm.params
    if study.baseline:
        return [runs.baseline(study.baseline, data)], []
    seeds = range(params.seed, params.seed + study.seeds)
    if not (ranges := tuned_ranges(arm, data)):
        return runs.of(params, data, seeds), []

    def best(candidates: list[dict[str, Any]], seed: int) -> dict[str, Any]:
        def score(values: dict[str, Any]) -> float:
            trial = changed(params, values, arm.name)
            dev = runs.of(trial, data, [(seed + TUNING_SEEDS) % 2**31])[0].dev
            value = math.nan if dev is None else data.task.metric_value(data.arrays("dev"), dev, trial)
            return -math.inf if math.isnan(value) else value if data.task.metric(trial)[1] else -value

        return max(candidates, key=score)

    if all(each.choices for each in ranges.values()):
        grid = itertools.product(*(each.choices or () for each in ranges.values()))
        chosen = best([dict(zip(ranges, values, strict=True)) for values in grid], params.seed)
        return runs.of(changed(params, chosen, arm.name), data, seeds), [chosen]
    # The luck of the draws is part of a random search, so each seed has its own.
    picks = [best(random_settings(ranges, study.trials, seed), seed) for seed in seeds]
    pairs = zip(picks, seeds, strict=True)
    return [runs.of(changed(params, pick, arm.name), data, [seed])[0] for pick, seed in pairs], picks


def tuned_ranges(arm: Arm, data: ArmData) -> dict[str, Range]:
    tune = {} if arm.study.baseline else arm.study.tune
    return {key: checked_range("study.tune", key, each, arm.params, data.task) for key, each in tune.items()}


def random_settings(ranges: Mapping[str, Range], count: int, seed: int) -> list[dict[str, Any]]:
    shares = np.random.default_rng(seed).random((count, len(ranges))).tolist()
    return [{key: _at(ranges[key], share) for key, share in zip(ranges, row, strict=True)} for row in shares]


def _at(span: Range, share: float) -> Any:
    low, high = span.low, span.high
    if low is None or high is None:
        assert span.choices
        return span.choices[int(share * len(span.choices))]
    if span.scale == "log_complement":
        value = round(1 - float(f"{(1 - low) * ((1 - high) / (1 - low)) ** share:.2g}"), 12)
    else:
        value = low * (high / low) ** share if span.scale == "log" else low + share * (high - low)
        value = round(value) if isinstance(low, int) else float(f"{value:.2g}")
    return min(max(value, low), high)
