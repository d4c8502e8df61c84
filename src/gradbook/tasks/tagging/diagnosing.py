"""What the report says of a tagger. Its counts are of words, while its cases are sentences."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis import data_findings
from gradbook.analysis.label_noise import Opinion
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.remedies import Remedies
from gradbook.tasks.diagnosing import Case, Diagnostics
from gradbook.tasks.panels import Panel, Table
from gradbook.tasks.tagging.preprocessing import real_words
from gradbook.tasks.tagging.sentences import SENTENCE, from_cell

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.analysis.breakdown import Breakdown
    from gradbook.analysis.findings import Finding
    from gradbook.analysis.stored import Stored
    from gradbook.data.prepared import Arrays, Prepared
    from gradbook.params import Params
    from gradbook.tasks.tagging.task import Tagging

DOUBTED = 0.9  # the confidence from which the network's answer casts doubt on a tag
WORDS_LISTED = 5


class TaggingDiagnostics(Diagnostics):
    def __init__(self, task: Tagging, params: Params) -> None:
        self.task, self.params = task, params
        self.target = replace(task.preprocessing.targets[0], kind="class")  # as each word sees it

    @property
    def measure(self) -> Measure:
        return Measure("span_f1" if self.task.spans else "accuracy", is_rate=True)

    @property
    def remedies(self) -> Remedies:
        return Remedies(self.params, (), () if self.task.preprocessing.encoder else ("embedding", "channels"))

    @property
    def people_are_near_perfect(self) -> bool:
        return True

    def study(self, prepared: Prepared) -> Stored:
        from gradbook.tasks.tagging.baselines import study_tags

        return study_tags(prepared, len(self.target.classes))

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        from gradbook.tasks.tagging.baselines import NAMES

        return {name: study.arrays[group] for group, name in NAMES.items()}

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from data_findings.shared_examples(prepared)
        # Dev may have been tagged with more care, and then says nothing about train's tags.
        splits = ["train_dev", "dev"] if ladder.dev_is_like_train else ["train_dev"]
        if held := [study.arrays[f"opinion_{split}"] for split in splits if split in prepared.splits]:
            truth, logits = (np.concatenate([each[name] for each in held]) for name in ("truth", "logits"))
            yield from data_findings.wrong_labels(self.target, [Opinion("a linear model", truth, logits)])

    def breakdowns(self, dev: Arrays, rows: pd.DataFrame, predictions: Arrays) -> list[Breakdown]:
        import pandas as pd

        from gradbook.analysis import breakdown

        real = real_words(dev)
        truth, answers, confidence = (
            np.asarray(array)[real] for array in (dev["tags"], predictions["tags"], predictions["confidence"])
        )
        known = truth >= 0
        words = rows[SENTENCE].map(from_cell).explode(ignore_index=True).astype("str")
        columns = {
            "the word": words.map(_spelling),
            "the word's length": words.str.len(),
            "the sentence's length": pd.Series(real.sum(axis=1).repeat(real.sum(axis=1))),
        }
        return [
            breakdown.Breakdown(
                self.target,
                breakdown.class_scores(self.target, truth, answers),
                breakdown.confusion(self.target, truth, answers),
                breakdown.calibration(confidence[known], (truth == answers)[known]),
                breakdown.worst_slices(columns, np.where(known, truth != answers, np.nan)),
                tempered=False,
            )
        ]

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        dev, network = prepared.arrays("dev"), evaluation.arrays["dev"]
        real, unseen = real_words(dev), study.arrays["words"]["unseen"]
        truth = np.asarray(dev["tags"])[real]
        groups = [(truth >= 0) & ~unseen, (truth >= 0) & unseen]
        rows = [
            [
                name,
                *(_percent((truth == answers["tags"][real])[group].sum(), group.sum()) for group in groups),
            ]
            for name, answers in ({"the network": network} | dict(self.baselines(study, dev))).items()
        ]
        text = (
            f"{groups[1].sum():,} of dev's {(truth >= 0).sum():,} words are spelt like none in train. "
            "Only their characters and their neighbours can tell their tags."
        )
        table = Table(["accuracy of", "words seen in train", "new words"], rows)
        return [
            Panel("New words", text, [table]),
            *self._span_panel(np.asarray(dev["tags"]), network["tags"]),
        ]

    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case]:
        return self._cases("dev", np.arange(len(dev["tags"])), dev, predictions, 0.0)

    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        cases = []
        for split in (split for split in prepared.splits if split != "test"):
            arrays = prepared.arrays(split)
            rows = self.task.scored_rows(arrays) if split == "train" else np.arange(len(arrays["tags"]))
            cases += self._cases(split, rows, arrays, evaluation.arrays[split], DOUBTED)
        return sorted(cases, key=lambda case: -(case.confidence or 0))

    def _cases(
        self, split: str, rows: np.ndarray, arrays: Arrays, predictions: Arrays, least: float
    ) -> list[Case]:
        """The sentences in which the network disputes a tag with at least this confidence, surest first."""
        truth, answers = np.asarray(arrays["tags"][rows]), predictions["tags"]
        disputed = (truth >= 0) & (truth != answers) & (predictions["confidence"] >= least)
        sureness = np.where(disputed, predictions["confidence"], 0).max(axis=1)

        def listed(tags: np.ndarray, at: int) -> str:
            places = np.flatnonzero(disputed[at])
            words = map(self.task.preprocessing.spelt, arrays["letters"][rows[at], places[:WORDS_LISTED]])
            named = (
                f"{word}/{self.target.classes[tag]}"
                for word, tag in zip(words, tags[at, places], strict=False)
            )
            return " ".join(named) + (" ..." if len(places) > WORDS_LISTED else "")

        return [
            Case(
                split,
                int(rows[at]),
                self.target.column,
                listed(truth, at),
                listed(answers, at),
                float(sureness[at]),
            )
            for at in np.argsort(-sureness, kind="stable")[: disputed.any(axis=1).sum()]
        ]

    def _span_panel(self, truth: np.ndarray, answers: np.ndarray) -> Iterator[Panel]:
        if spans := self.task.spans:
            counts = (
                np.bincount(found[:, 3], minlength=len(spans.kinds))
                for found in spans.compare(truth, answers)
            )
            rows = [
                [
                    kind,
                    f"{true:,}",
                    _percent(hits, said),
                    _percent(hits, true),
                    _percent(2 * hits, true + said),
                ]
                for kind, true, said, hits in zip(spans.kinds, *counts, strict=True)
            ]
            text = "On dev. A span is right only if its kind and both its ends are."
            yield Panel("Spans", text, [Table(["kind", "spans", "precision", "recall", "F1"], rows)])


def _percent(above: int, below: int) -> str | None:
    return f"{above / below:.1%}" if below else None


def _spelling(word: str) -> str:
    if not word.isalpha():
        return "not all letters"
    return "in capitals" if word.isupper() else "capitalized" if word[0].isupper() else "plain"
