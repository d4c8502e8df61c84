"""Putting the evidence of one run together: the ladder, the baselines and the findings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradbook.analysis.comparison import paired_variance
from gradbook.analysis.findings import Finding, most_important_first, show_number
from gradbook.analysis.ladder import FAIR_DEV, Ladder, Measure, Reference, Rung, Shift
from gradbook.analysis.resampling import DevRecord, Resampled
from gradbook.analysis.scoring import resample_score, rung
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.task import Task

BASELINE_NAMES = {"majority": "a constant guess", "linear": "a linear model", "boosted": "boosted trees"}


@dataclass(frozen=True)
class Baseline:
    name: str
    score: float  # the metric, on dev
    lead: float  # over the network, positive when the baseline is better
    margin: float  # the lead that the choice of dev examples could explain

    @property
    def wins(self) -> bool:
        return self.lead > self.margin

    @property
    def standing(self) -> str:
        return "ahead" if self.wins else "behind" if self.lead < -self.margin else "level"


@dataclass(frozen=True)
class Diagnosis:
    params: Params
    task: Task
    prepared: Prepared
    study: Stored
    evaluation: Stored
    record: DevRecord
    history: Mapping[str, np.ndarray]  # the columns of history.csv

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return self.task.diagnostics(self.params)

    @cached_property
    def dev(self) -> Arrays:
        return self.prepared.arrays("dev")

    @property
    def metric(self) -> Resampled:
        return self.record.scores[0]

    @cached_property
    def findings(self) -> list[Finding]:
        remedies = self.diagnostics.remedies
        in_data = list(self.diagnostics.findings(self.prepared, self.study, self.evaluation, self.ladder))
        gaps = list(self.ladder.findings(remedies))
        # No network can or should fit wrong labels, so the error that they explain is not bias.
        if noise := max((found.size for found in in_data if found.kind == "label_noise"), default=0):
            explained = 2 * noise if self.ladder.measure.is_rate else math.inf
            gaps = [gap for gap in gaps if gap.kind != "bias" or gap.size > explained]
        beaten = list(self._baseline_wins(any(found.kind == "imbalance" for found in in_data)))
        underfits = any(gap.kind == "bias" for gap in gaps)
        return most_important_first(
            [
                *in_data,
                *self.diagnostics.training_findings(self.history, self.evaluation, underfits),
                *gaps,
                *beaten,
                *self._small_dev_set(),
            ]
        )

    @cached_property
    def ladder(self) -> Ladder:
        """Without rungs where the task has no error to measure."""
        rungs = {split: Rung(**values) for split, values in self.evaluation.summary["rungs"].items()}
        measure = self.diagnostics.measure
        if measure is None:
            return Ladder(Measure("loss", False), Reference(Rung(0.0), ""), {}, math.nan, True, None)
        auc = self.study.summary.get("shift_auc")
        carved = self.prepared.summary["splits"]["dev"]["origin"].startswith("carved")
        carved &= self.diagnostics.dev_is_drawn_at_random
        return Ladder(
            measure,
            self._reference(measure),
            rungs,
            self._last_epoch_error(measure, rungs["train"].error if "train" in rungs else math.nan),
            dev_is_like_train=carved and not self.params.data.production and self.params.split.time is None,
            shift=Shift(auc, self.diagnostics.second_ladder(self.prepared, self.study)) if auc else None,
        )

    @cached_property
    def baselines(self) -> list[Baseline]:
        found = []
        for name, predictions in self._baseline_predictions.items():
            score = resample_score(self.task, self.params, self.dev, [predictions])
            lead = float(score.per_seed[0] - self.metric.per_seed.mean()) * (
                1 if score.higher_is_better else -1
            )
            if math.isfinite(lead):
                margin = 1.645 * math.sqrt(paired_variance(self.metric, score))  # one-sided 95%
                found.append(Baseline(BASELINE_NAMES.get(name, name), float(score.per_seed[0]), lead, margin))
        return found

    @property
    def kept_epoch(self) -> int:
        """Counting from 1. As in training, the lower dev loss breaks a tie."""
        scores = self.history.get(f"val_{self.metric.name}")
        if self.params.train.patience is None or scores is None or np.isnan(scores).all():
            return len(self.history["loss"])
        errors = -scores if self.metric.higher_is_better else scores
        return 1 + int(np.lexsort((self.history.get("val_loss", errors), errors))[0])

    @cached_property
    def _baseline_predictions(self) -> Mapping[str, Arrays]:
        return {
            **self.diagnostics.baselines(self.study, self.dev),
            **self.diagnostics.evaluated_baselines(self.evaluation),
        }

    def _reference(self, measure: Measure) -> Reference:
        given = self.params.evaluate.human_error
        if given is not None:
            if measure.is_rate and given > 1:
                raise GradbookError(
                    f"params.yaml: evaluate.human_error is {given:g}, but it is a fraction: "
                    f"write {given / 100:g}."
                )
            return Reference(Rung(given), "people")
        unset = "As evaluate.human_error is not set,"
        rungs = {
            BASELINE_NAMES.get(name, name): found
            for name, predictions in self._baseline_predictions.items()
            if not self.diagnostics.people_are_near_perfect
            and (found := rung(self.task, self.params, measure, self.dev, [predictions]))
        }
        if not rungs:
            return Reference(Rung(0.0), "people", f"{unset} people are assumed to make no errors.")
        name = min(rungs, key=lambda name: rungs[name].error)
        return Reference(rungs[name], name, f"{unset} the best baseline's dev error stands in for it.")

    def _last_epoch_error(self, measure: Measure, train_error: float) -> float:
        """The train error, shrunk by as much as the running error or loss fell after the kept epoch."""
        # The running score is that of the likeliest class, which says nothing of a threshold's answers.
        is_logged = measure.score in self.history and not self.params.model.has_threshold
        running = (
            np.array([*map(measure.error, self.history[measure.score])])
            if is_logged
            else self.history["loss"]
        )
        # Each is a mean over an epoch's steps, so that of the kept weights lies between two epochs.
        kept, last = running[self.kept_epoch - 1 : self.kept_epoch + 1].min(), float(running[-1])
        fall = float(last / kept) if kept > 0 and last >= 0 else 1.0
        if is_logged and self.kept_epoch < len(running):
            return min(last, train_error * fall)
        return train_error * (math.sqrt(fall) if measure.score.endswith(("rmse", "mae")) else fall)

    def _baseline_wins(self, is_imbalanced: bool) -> Iterator[Finding]:
        winners = [baseline for baseline in self.baselines[1:] if baseline.wins]
        if not self.params.model.has_threshold:  # whose goal a constant guess does not meet
            winners += [trivial for trivial in self.baselines[:1] if trivial.lead >= 0]
        if not winners:
            return
        best = max(winners, key=lambda baseline: baseline.lead)
        evidence = (
            f"On dev, the {self.metric.name} of {best.name} is {show_number(best.score)}, "
            f"and the network's is {show_number(self.metric.per_seed.mean())}."
        )
        if self.params.train.examples:
            evidence += " The baselines are not held to train.examples."
        advice = "Until the network is ahead, the simpler model is the better choice."
        if best is self.baselines[0] and is_imbalanced:
            advice = "It may rank the examples well, yet never be sure enough to name a rare class."
        elif best is self.baselines[0]:
            advice = "The network has learnt nothing. Run `gradbook check`, and see what the inputs hold."
        # Imbalance, of size 1, may be the cause, and so comes first.
        yield Finding("baseline_wins", evidence, advice, size=0.5 if is_imbalanced else 2.0)

    def _small_dev_set(self) -> Iterator[Finding]:
        dev, measure = self.ladder.rungs.get("dev"), self.ladder.measure
        if self.diagnostics.measure is None:
            return
        if dev is None:
            yield Finding(
                "small_dev_set", f"Dev is too small to have a {measure.score}.", "Add examples to dev."
            )
            return
        margin = dev.interval[1] - dev.error
        if dev.examples >= FAIR_DEV and margin <= max(0.2 * dev.error, 0.005 if measure.is_rate else 0):
            return
        evidence = (
            f"With {dev.examples:,} dev examples, the {measure.label} of {measure.show(dev.error)} is "
            f"known only to ± {measure.show(margin)}, so small gains cannot be told from luck."
        )
        split, origin = self.params.split, self.prepared.summary["splits"]["dev"]["origin"]
        can_grow = origin.startswith("carved") and split.dev < 0.2 and split.test < 0.5
        advice = "Set more aside for dev, or add more examples." if can_grow else "Add more dev examples."
        yield Finding("small_dev_set", evidence, advice, {"split.dev": 0.2} if can_grow else {})
