"""The diagnosis of classification and regression."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis import data_findings
from gradbook.analysis.columns import is_table
from gradbook.analysis.label_noise import Opinion, disbelief, joint_outputs
from gradbook.analysis.ladder import Ladder, Measure, Rung
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.scoring import rung
from gradbook.analysis.stored import Stored, studied_rows
from gradbook.data.prepared import take_rows
from gradbook.errors import GradbookError
from gradbook.networks.catalog import heeded_keys, input_kind
from gradbook.tasks.diagnosing import Case, Diagnostics
from gradbook.tasks.supervised.heads import Head

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.analysis.breakdown import Breakdown
    from gradbook.analysis.findings import Finding
    from gradbook.data.prepared import Arrays, Prepared
    from gradbook.params import Params
    from gradbook.tasks.supervised.task import Supervised
    from gradbook.tasks.task import Task

RATES = ("accuracy", "balanced_accuracy", "macro_f1", "f1", "roc_auc")
ERRORS = ("rmse", "mae")
# What to call each second opinion, and its weight beside the network when labels are ranked.
JUDGES = {
    "cautious_linear": ("a linear model", 0.5),
    "blend": ("trees and a linear model together", 0.5),
    "neighbours": ("a nearest-neighbour model", 0.05),
}


class SupervisedDiagnostics(Diagnostics):
    def __init__(self, task: Supervised, params: Params) -> None:
        self.task, self.params = task, params
        self.heads, self.features = task.heads, task.preprocessing.features

    @cached_property
    def measure(self) -> Measure:
        """The metric itself if zero is its best error, and otherwise the usual score of the targets."""
        name = self.task.metric(self.params)[0]
        if name.rpartition("/")[2] not in RATES + ERRORS:
            usual = {head.default_metric for head in self.heads}
            name = usual.pop() if len(self.heads) == 1 or usual == {"accuracy"} else "loss"
        return Measure(name, is_rate=name.rpartition("/")[2] in RATES)

    @property
    def remedies(self) -> Remedies:
        return Remedies(
            self.params,
            {input_kind(feature) for feature in self.features},
            heeded_keys(self.params.model, self.features),
            can_augment=all(head.target.classes for head in self.heads),
            image_side=min(
                (min(each.shape[:2]) for each in self.features if each.kind == "image"), default=0
            ),
        )

    @property
    def people_are_near_perfect(self) -> bool:
        return self.measure.is_rate and not any(is_table([feature]) for feature in self.features)

    def study(self, prepared: Prepared) -> Stored:
        from gradbook.analysis.data_study import study_data  # scikit-learn is slow to import

        return study_data(prepared, self.features, self.task.preprocessing.targets)

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        predictions = {}
        for name in study.summary["baselines"]:
            outputs = study.arrays[name]
            # A threshold changes the answers, so each baseline gets its own, as the network did.
            chooses = self.params.model.has_threshold and name != "majority"
            decisions = self.task.decide(dev, outputs, self.params) if chooses else None
            predictions[name] = self.task.predictions(outputs, decisions)
        return predictions

    def second_ladder(self, prepared: Prepared, study: Stored) -> tuple[Rung, Rung] | None:
        train = {head.name: _labels(prepared, head)["train"] for head in self.heads}
        below, above = (
            rung(self.task, self.params, self.measure, truth, [self.task.predictions(study.arrays[name])])
            for truth, name in ((train, "second_opinion"), (prepared.arrays("dev"), study.summary["judge"]))
        )
        return (below, above) if below and above else None

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from data_findings.shared_examples(prepared)
        yield from data_findings.near_copies(prepared, study)
        yield from data_findings.telling_columns(study, self.params)
        for head in self.heads:
            truth = _labels(prepared, head)
            second = study.arrays["second_opinion"][head.name]
            opinions = [Opinion(JUDGES[study.summary["judge"]][0], truth["train"], second)]
            # Dev may have been labelled with more care, and then says nothing about train's labels.
            unseen = ["train_dev", "dev"] if ladder.dev_is_like_train else ["train_dev"]
            if ladder.overfit < 0.1:
                unseen.append("train")
            if splits := [split for split in unseen if split in truth]:
                logits = np.concatenate([evaluation.arrays[split][head.logits] for split in splits])
                opinions.append(
                    Opinion("the network", np.concatenate([truth[split] for split in splits]), logits)
                )
            yield from data_findings.wrong_labels(head.target, opinions)
            answers = evaluation.arrays["dev"][head.name]
            yield from data_findings.rare_classes(
                head.target, truth["train"], truth["dev"], answers, self.params
            )

    def breakdowns(self, dev: Arrays, rows: pd.DataFrame, predictions: Arrays) -> list[Breakdown]:
        from gradbook.analysis import breakdown

        columns = {"source": rows["source"]}
        for column, kind in self.task.preprocessing.inputs.items():
            if kind == "text" and column in rows:
                columns[f"the length of {column}"] = rows[column].str.len()
            elif kind in ("number", "boolean", "date", "category") and column in rows:
                columns[column] = rows[column]
        for feature in self.features:
            if feature.kind in ("image", "audio"):
                quality = "brightness" if feature.kind == "image" else "loudness"
                means = dev[feature.name].mean(axis=(1, 2, 3), dtype=np.float64).round(1)
                columns[f"the {quality} of the {feature.name}"] = rows.assign(mean=means)["mean"]

        found = []
        for head in self.heads:
            target, truth, answers = head.target, np.asarray(dev[head.name]), predictions[head.name]
            known = head.known(truth)
            if not known.any():
                continue
            if target.kind == "number":
                said, seen = answers[known], truth[known]
            elif target.kind == "labels":
                said, seen = predictions[head.probabilities][known], truth[known]
            else:
                probabilities = predictions[head.probabilities][known]
                said, seen = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth[known]
            found.append(
                breakdown.Breakdown(
                    target,
                    breakdown.class_scores(target, truth, answers) if target.classes else [],
                    breakdown.confusion(target, truth, answers) if target.kind == "class" else None,
                    breakdown.calibration(said, seen),
                    breakdown.worst_slices(columns, _example_errors(head, truth, answers)),
                )
            )
        return found

    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case]:
        """A number counts as an error when it is among the worst tenth."""
        ranked = []
        for head in self.heads:
            truth = np.asarray(dev[head.name])
            errors = np.nan_to_num(_example_errors(head, truth, predictions[head.name]))
            rows = np.flatnonzero(errors > (0 if head.target.classes else np.quantile(errors, 0.9)))
            ranked += self._cases(head, "dev", rows, truth[rows], take_rows(predictions, rows))
        return sorted(_strongest_first(ranked), key=lambda case: -(case.confidence or 0))

    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        ranked = []
        for head in self.heads:
            for split, truth in _labels(prepared, head).items():
                outputs, rows = evaluation.arrays[split][head.logits], np.arange(len(truth))
                if split == "train":
                    second = study.arrays["second_opinion"][head.name]
                    outputs = joint_outputs(
                        outputs, second, JUDGES[study.summary["judge"]][1], ladder.overfit
                    )
                    rows = studied_rows(prepared.arrays("train"))
                doubted = disbelief(head.target, truth, outputs) > (0 if head.target.classes else 1)
                if head.target.kind == "class":  # with many classes, the likeliest may still be under a half
                    doubted &= outputs.argmax(axis=1) != truth
                ranked += self._cases(
                    head, split, rows[doubted], truth[doubted], head.predict(outputs[doubted], {})
                )
        return _strongest_first(ranked)

    def adopt(self, other: Task, predictions: Arrays) -> Arrays:
        theirs = {target.column: target for target in other.preprocessing.targets}
        adopted: dict[str, np.ndarray] = {}
        for head in self.heads:
            ours, old = head.target, theirs.get(head.target.column)
            if old is None or old.kind != ours.kind:
                raise GradbookError(
                    f'One of the models does not predict "{ours.column}", so they cannot be compared.'
                )
            answers = predictions[old.name]
            if ours.kind == "number":
                adopted |= head.predict(((answers - ours.mean) / ours.deviation)[:, None], {})
                continue
            if gone := set(old.classes) - set(ours.classes):
                raise GradbookError(
                    f'One of the models predicts the class "{min(gone)}", which is gone from the data, so '
                    "they cannot be compared. Retrain its params on today's data."
                )
            # A class that the model never knew gets no weight, so each example of it counts as an error.
            position = {name: at for at, name in enumerate(ours.classes)}
            places = np.array([position[name] for name in old.classes])
            for name, unknown in ((head.logits, -20.0), (head.probabilities, 0.0)):
                adopted[name] = np.full((len(answers), head.units), unknown)
                adopted[name][:, places] = predictions[old.name + name.removeprefix(head.name)]
            if ours.kind == "class":
                adopted[head.name] = places[answers]
            else:
                adopted[head.name] = np.zeros((len(answers), head.units), np.int8)
                adopted[head.name][:, places] = answers
        return adopted

    def _cases(
        self, head: Head, split: str, rows: np.ndarray, truth: np.ndarray, predictions: Arrays
    ) -> list[tuple[float, Case]]:
        separator = self.task.preprocessing.settings.get("label_separator", ";")
        labels, answers = (
            head.decode({**predictions, head.name: values}, separator)["prediction"]
            for values in (truth, predictions[head.name])
        )
        confidences = [None] * len(rows)
        if head.target.kind == "class":
            confidences = predictions[head.probabilities][
                np.arange(len(rows)), predictions[head.name]
            ].tolist()
        if head.target.kind == "number":
            labels, answers = (np.char.mod("%.6g", values) for values in (labels, answers))
        strengths = disbelief(head.target, truth, predictions[head.logits])
        return [
            (strength, Case(split, int(row), head.target.column, str(label), str(answer), confidence))
            for strength, row, label, answer, confidence in zip(
                strengths, rows, labels, answers, confidences, strict=True
            )
        ]


def _labels(prepared: Prepared, head: Head) -> dict[str, np.ndarray]:
    """By split, row for row with the stored predictions."""
    labels = {
        split: np.asarray(prepared.arrays(split)[head.name]) for split in prepared.splits if split != "test"
    }
    return labels | {"train": labels["train"][studied_rows(prepared.arrays("train"))]}


def _example_errors(head: Head, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The distance for a number, else 1 for a wrong answer. NaN where the label is missing."""
    if head.target.kind == "number":
        return np.abs(answers - truth)
    known, wrong = (values.reshape(len(truth), -1) for values in (truth >= 0, truth != answers))
    return np.where(known.any(axis=1), (known & wrong).any(axis=1), np.nan)


def _strongest_first(ranked: list[tuple[float, Case]]) -> list[Case]:
    return [case for _, case in sorted(ranked, key=lambda pair: -pair[0])]
