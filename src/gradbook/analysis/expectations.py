"""Whether what a study expected came out: `compare`'s interval, held against the expectation."""

import math
import sys
from dataclasses import dataclass
from typing import Literal

from gradbook.analysis.comparison import compare_scores
from gradbook.analysis.resampling import Resampled

Verdict = Literal["holds", "fails", "cannot tell"]


@dataclass(frozen=True)
class Measured:
    """One measure of one arm."""

    score: Resampled  # of the seeds that did not diverge
    diverged: int = 0
    has_direction: bool = True  # whether one end of it is better, so that diverging is the worse end

    @property
    def mostly_diverged(self) -> bool:
        return self.diverged > len(self.score.runs)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    difference: float | None = None  # the arm's, less the other's; None where divergence decided
    interval: tuple[float, float] | None = None


def judge(relation: str, arm: Measured, other: Measured | float, by: float = 0.0) -> Judgement:
    """`relation` is beats, above, below or matches. A verdict needs the whole interval on its side."""
    if relation == "beats":
        relation = "above" if arm.score.higher_is_better else "below"
    theirs = other if isinstance(other, Measured) else Measured(arm.score)
    if (arm.diverged and theirs.diverged) or ((arm.diverged or theirs.diverged) and not arm.has_direction):
        return Judgement("cannot tell")
    # Diverging is the worst score there is, so it moves the difference without bound, in a known direction.
    far = sys.float_info.max * (1 if bool(theirs.diverged) == arm.score.higher_is_better else -1)
    if arm.mostly_diverged or theirs.mostly_diverged:
        return Judgement(_verdict(relation, by, (far, far)))
    comparison = compare_scores(other.score if isinstance(other, Measured) else other, arm.score)
    if arm.diverged or theirs.diverged:  # the seeds that lasted are the lucky ones
        ends = (*comparison.interval, far)
        return Judgement(_verdict(relation, by, (min(ends), max(ends))))
    return Judgement(_verdict(relation, by, comparison.interval), comparison.difference, comparison.interval)


def _verdict(relation: str, by: float, interval: tuple[float, float]) -> Verdict:
    low, high = interval
    least, most = {"above": (by, math.inf), "below": (-math.inf, -by), "matches": (-by, by)}[relation]
    if least < low and high < most:
        return "holds"
    return "fails" if high <= least or most <= low else "cannot tell"
