"""Whether what a study expected came out: `compare`'s interval, held against the expectation."""

import math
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
    if arm.diverged or (isinstance(other, Measured) and other.diverged):
        return Judgement(_by_divergence(relation, arm, other))
    comparison = compare_scores(other.score if isinstance(other, Measured) else other, arm.score)
    low, high = comparison.interval
    least, most = {"above": (by, math.inf), "below": (-math.inf, -by), "matches": (-by, by)}[relation]
    verdict: Verdict = "cannot tell"
    if least < low and high < most:
        verdict = "holds"
    elif high <= least or most <= low:
        verdict = "fails"
    return Judgement(verdict, comparison.difference, comparison.interval)


def _by_divergence(relation: str, arm: Measured, other: Measured | float) -> Verdict:
    """The seeds that survive are the lucky ones, so their scores are never compared."""
    if not isinstance(other, Measured):
        other = Measured(arm.score)
    is_clear = arm.mostly_diverged != other.mostly_diverged and not (arm.diverged and other.diverged)
    if not (is_clear and arm.has_direction):
        return "cannot tell"
    outcome = "above" if other.mostly_diverged == arm.score.higher_is_better else "below"
    return "holds" if relation == outcome else "fails"
