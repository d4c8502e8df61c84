"""Naming the winner from the fresh seeds, and saying how sure that is."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from gradbook.analysis.comparison import Comparison, compare_scores
from gradbook.analysis.resampling import Resampled
from gradbook.errors import GradbookError
from gradbook.workflows.search.ledger import Result
from gradbook.workflows.search.plan import Plan
from gradbook.workflows.search.space import Span, changes_from
from gradbook.workflows.search.tables import described, finalists_table

EDGE_SHARE = 0.1  # of a log range, at either end


@dataclass(frozen=True)
class Verdict:
    trial: int
    changes: dict[str, Any]  # empty if the current params won
    comparison: Comparison | None  # with the current params, unless they won or diverged
    text: str


def judge(plan: Plan, trials: list[Result], reruns: list[Result]) -> Verdict:
    """The scores of the search itself are not used: the best of many is partly the luckiest."""
    counts = ", ".join(f"{count} {name}" for name, count in Counter(each.outcome for each in trials).items())
    if not (ranked := plan.ranked(reruns)):
        raise GradbookError(
            f"No setting trained to the end on every seed (trials: {counts}). "
            "In params.yaml, lower train.learning_rate and its range, or set train.clip_norm."
        )
    current, winner = reruns[0], ranked[0]
    changes, comparison = changes_from(plan.params, winner.values), None
    lines = [f"{len(trials)} trials: {counts}."]
    if invalid := next((each for each in trials if each.outcome == "invalid"), None):
        lines.append(f"Trial {invalid.trial} was invalid: {invalid.note}")
    lines += ["", finalists_table(plan, trials, reruns), ""]
    if winner is current:
        lines.append("No trial beat the current params on fresh seeds.")
    else:
        lines.append(f"The winner is trial {winner.trial}: {described(changes)}.")
        if current.outcome == "complete":
            old, new = (Resampled(plan.metric, plan.higher_is_better, r.resamples) for r in (current, winner))
            comparison = compare_scores(old, new)
            lines.append(_how_sure(comparison))
        else:
            lines.append("The current params diverged, so there is no score to compare it with.")
        lines += [
            f"{each.key} is near an end of its range, so a better value may lie beyond it."
            for each in plan.space
            if isinstance(each, Span) and _is_near_an_end(each, winner.values[each.key])
        ]
    return Verdict(winner.trial, changes, comparison, "\n".join(lines))


def _how_sure(comparison: Comparison) -> str:
    low, high = comparison.interval
    gain = f"{comparison.name} {comparison.difference:+.3g}, 95% interval {low:+.3g} to {high:+.3g}"
    if comparison.verdict == "better":
        return (
            f"It is better than the current params: {gain}.\n"
            "It was chosen on this dev set, so expect a somewhat smaller gain on new data."
        )
    return f"It is within noise of the current params, and may be no better: {gain}."


def _is_near_an_end(span: Span, value: float) -> bool:
    """Linear ranges are left out: they often end where the key does, as dropout at 0."""
    if span.scale == "linear" or (position := span.position(value)) is None:
        return False
    low, high = span.distribution.low, span.distribution.high
    return min(position / low, high / position) < (high / low) ** EDGE_SHARE
