"""Comparing two revisions, from what git keeps of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gradbook.analysis.comparison import Comparison, compare_scores, what_would_settle
from gradbook.analysis.findings import show_number
from gradbook.analysis.resampling import DevRecord
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import parse_yaml
from gradbook.workflows.project import Project
from gradbook.workflows.revisions import Revision, flattened, require_current_model


@dataclass(frozen=True)
class Outcome:
    old: str
    new: str
    examples: int
    scores: list[Comparison]  # the metric first
    params: dict[str, tuple[Any, Any]]
    broken_constraints: list[str]  # by the new model
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        metric, *others = (
            {name: getattr(score, name) for name in ("verdict", "difference", "interval", "old", "new")}
            for score in self.scores
        )
        return {
            "format_version": 1,
            **metric,
            "metric": self.scores[0].name,
            "revisions": [self.old, self.new],
            "runs": self.scores[0].runs,
            "dev_examples": self.examples,
            **{score.name: other for score, other in zip(self.scores[1:], others, strict=True)},
            "params": {key: {"old": old, "new": new} for key, (old, new) in self.params.items()},
            "broken_constraints": self.broken_constraints,
            "notes": self.notes,
        }


def compare_revisions(project: Project, old_name: str, new_name: str) -> Outcome:
    revisions = Revision.named(project.root, old_name), Revision.named(project.root, new_name)
    old, new = (revision.record() for revision in revisions)
    if any(revision.commit is None for revision in revisions):
        require_current_model(project)

    for key, value in new.yardstick.items():
        if old.yardstick.get(key, value) != value:
            raise GradbookError(
                f"{key} differs, which changes what {new.scores[0].name} means, so the two scores cannot be "
                "compared. Give both sides the same value, or choose another evaluate.metric."
            )

    notes = []
    scores, examples = (old.scores, new.scores), new.examples
    metric = new.scores[0].name
    if old.dev != new.dev or metric not in [score.name for score in old.scores]:
        from gradbook.workflows.rescoring import rescore  # only this needs Keras and the old model

        reason = "Dev has changed" if old.dev != new.dev else f"{old_name} has no record of its {metric}"
        scores, examples, left_out = rescore(project, revisions, reason)
        notes.append(f"{reason}, so both models were scored on today's dev.")
        if left_out:
            notes.append(
                f"{left_out:,} of its examples were left out, because one of the models trained on them."
            )

    before = {score.name: score for score in scores[0]}
    compared = [
        compare_scores(before[score.name], score)
        for score in scores[1]
        if score is scores[1][0] or (score.name == "loss" and score.runs[0][0] is not None)
    ]
    notes += _notes(old, new, compared[0], examples)
    return Outcome(
        old_name, new_name, examples, compared, _changed_params(*revisions), new.broken_constraints, notes
    )


def _notes(old: DevRecord, new: DevRecord, metric: Comparison, examples: int) -> Iterator[str]:
    if old.model == new.model:
        yield "Both sides are the same model."
        return
    if min(metric.runs) == 1:
        spread = max(each for each, runs in zip(metric.seed_spread, metric.runs, strict=True) if runs == 1)
        sides = "each side" if max(metric.runs) == 1 else "one side"
        yield (
            f"With one run on {sides}, the spread between seeds is assumed to be up to "
            f"{show_number(spread)}. Set train.runs to measure it."
        )
    if metric.verdict == "noise":
        yield what_would_settle(metric, examples)
    for name, value in new.setting.items():
        if old.setting.get(name, value) != value:
            yield f"The {name} changed from {old.setting[name]} to {value}, which alone can move a score."


def _changed_params(*revisions: Revision) -> dict[str, tuple[Any, Any]]:
    old, new = (
        flattened(parse_yaml(revision.read("params.yaml") or b"", f"params.yaml in {revision.name}") or {})
        for revision in revisions
    )
    usual = flattened(Params().model_dump())
    pairs = {key: (old.get(key, usual.get(key)), new.get(key, usual.get(key))) for key in old | new}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
