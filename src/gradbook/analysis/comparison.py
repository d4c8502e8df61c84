"""Whether one score is really better than another on the same dev set.

    variance of the difference = variance over paired resamples + s²_old / seeds + s²_new / seeds

Part of what differs between seeds also shows up in the resamples, so the interval errs on the wide side.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from gradbook.analysis.resampling import Resampled

Verdict = Literal["better", "worse", "noise"]

# Seed spreads to assume, at the high end of what small networks show.
RATE_SPREAD = 0.024  # times (p (1 - p))^0.75: 0.13 points at 98%, 0.5 at 86%, 0.8 at 60%
ERROR_SPREAD = 0.02  # of an error in the target's units
OTHER_SPREAD = 0.05  # of a loss, or of a score that we know nothing about
RATES = ("accuracy", "precision", "recall", "f1", "roc_auc", "average_precision", "map50", "mean_iou", "dice")


@dataclass(frozen=True)
class Comparison:
    name: str
    old: float
    new: float
    difference: float  # new - old
    interval: tuple[float, float]  # 95%
    verdict: Verdict
    dev_variance: float
    seed_variance: float
    runs: tuple[int, int]
    seed_spread: tuple[float, float]


def compare_scores(old: Resampled | float, new: Resampled) -> Comparison:
    """`old` may be a number, which is then exact."""
    spreads = seed_spread(old) if isinstance(old, Resampled) else 0.0, seed_spread(new)
    if not isinstance(old, Resampled):
        old = replace(new, runs=[[old] * len(new.runs[0])])
    runs = len(old.runs), len(new.runs)
    seed_parts = [spread**2 / count for spread, count in zip(spreads, runs, strict=True)]
    dev_variance = paired_variance(old, new)
    variance = dev_variance + sum(seed_parts)

    # Welch-Satterthwaite: a spread measured on few seeds is itself uncertain.
    doubt = sum(part**2 / count for part, count in zip(seed_parts, runs, strict=True) if count > 1)
    freedom = variance**2 / doubt if doubt else math.inf
    margin = float(special.stdtrit(min(freedom, 1e6), 0.975)) * math.sqrt(variance)

    before, after = float(old.per_seed.mean()), float(new.per_seed.mean())
    difference = after - before
    verdict: Verdict = "noise"
    if abs(difference) > margin:
        verdict = "better" if (difference > 0) == new.higher_is_better else "worse"
    interval = (difference - margin, difference + margin)
    return Comparison(
        new.name, before, after, difference, interval, verdict, dev_variance, sum(seed_parts), runs, spreads
    )


def paired_variance(old: Resampled, new: Resampled) -> float:
    """How much the difference would vary over dev sets of this size."""
    return float(np.nanvar(new.per_resample - old.per_resample, ddof=1))


def seed_spread(score: Resampled) -> float:
    """The standard deviation between seeds. The assumed one counts as a single observation of it."""
    values = score.per_seed
    squares = ((values - values.mean()) ** 2).sum()
    return math.sqrt((assumed_spread(score.name, float(values.mean())) ** 2 + squares) / len(values))


def assumed_spread(name: str, value: float) -> float:
    if name.endswith(RATES) and 0 <= value <= 1:
        return RATE_SPREAD * (value * (1 - value)) ** 0.75
    if name.endswith("r2"):
        return 2 * ERROR_SPREAD * abs(1 - value)
    return (ERROR_SPREAD if name.endswith(("rmse", "mae")) else OTHER_SPREAD) * abs(value)


def what_would_settle(comparison: Comparison, examples: int) -> str:
    """Whether more seeds or more dev examples would show a difference of this size to be real."""
    if comparison.difference == 0:
        return "The scores are equal, so there is no difference to settle."
    affordable = (comparison.difference / 2) ** 2  # the variance at which the interval would clear zero
    dev, per_seed = comparison.dev_variance, sum(spread**2 for spread in comparison.seed_spread)

    def seeds(budget: float) -> int:
        return max(math.ceil(per_seed / budget), max(comparison.runs) + 1, 3)

    def size(budget: float) -> int:
        return int(float(f"{examples * max(dev / budget, 1.2):.2g}"))

    if dev < affordable and seeds(affordable - dev) <= 20:
        return f"More seeds would settle it: set train.runs to {seeds(affordable - dev)} on both sides."
    if comparison.seed_variance < affordable / 2:
        needed = size(affordable - comparison.seed_variance)
        return f"More seeds would not settle it, but a dev set of about {needed:,} examples would."
    if seeds(affordable / 2) <= 20:
        return (
            f"Settling it would take both: train.runs of {seeds(affordable / 2)} on each side, "
            f"and a dev set of about {size(affordable / 2):,} examples."
        )
    return "Neither more seeds nor more dev examples would settle so small a difference at a sensible cost."
