"""Verification's baselines, findings and pictures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gradbook.analysis.data_findings import near_copies, shared_examples
from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.remedies import Remedies, Remedy
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.networks.catalog import heeded_keys
from gradbook.params import Params
from gradbook.tasks.diagnosing import Case, Diagnostics
from gradbook.tasks.panels import Panel, Plot, Table
from gradbook.tasks.verification.pairs import Comparisons
from gradbook.tasks.verification.study import study_pixels
from gradbook.tasks.verification.task import ACTIVE, EMBEDDING, Verification, compare
from gradbook.tasks.verification.validation import loss_code

COLLAPSED = 0.1  # strangers' usual distance; unrelated unit vectors are 1.41 apart
IDLE = 0.1  # share of triplets that are active
ALIKE_SHARE = 0.1
CLEARLY_NEARER = 0.2


@dataclass(frozen=True)
class VerificationRemedies(Remedies):
    def for_bias(self) -> Remedy:
        advice, changes = super().for_bias()
        if "model.fine_tune" in changes:  # at a classifier's rate, Adam would scramble the head
            changes["train.learning_rate"] = 0.0003
        return advice, changes

    def for_variance(self, can_pick_epoch: bool = True) -> Remedy:
        if self.params.train.examples:
            return super().for_variance()
        more = "More identities help more than more images of each."
        if self.is_frozen:
            slower = self.params.train.learning_rate / 4
            return f"Stay nearer to the pretrained features. {more}", {"train.learning_rate": slower}
        if (distortion := self.params.augment.distortion) < 0.3:
            return f"Distort the images more. {more}", {"augment.distortion": round(distortion + 0.1, 2)}
        return more, {}


class VerificationDiagnostics(Diagnostics):
    measure = Measure("roc_auc", is_rate=True)
    people_are_near_perfect = True

    def __init__(self, task: Verification, params: Params) -> None:
        self.task, self.params = task, params
        (self.image,) = task.preprocessing.features
        self._neighbours: dict[str, Neighbours] = {}

    @property
    def remedies(self) -> Remedies:
        return VerificationRemedies(self.params, ("image",), heeded_keys(self.params.model, [self.image]))

    def study(self, prepared: Prepared) -> Stored:
        return study_pixels(prepared, self.image)

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        return {
            "a constant guess": {EMBEDDING: np.ones((count_rows(dev), 1), np.float32)},
            "the distance between pixels": study.arrays["pixels"],
            "a linear model": study.arrays["linear"],
        }

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from shared_examples(prepared)
        yield from near_copies(prepared, study)
        if (share := study.summary["alike_share"]) > ALIKE_SHARE:
            evidence = (
                f"{share:.0%} of dev's pairs of one identity are nearly the same picture, as the frames of a "
                "video or the photos of one shoot are. Matching those says little about another day."
            )
            advice = "Set split.group to a pattern that catches the shoot in each file's name or folder."
            yield Finding("leak", evidence, advice, {}, Urgency.SCORES_UNTRUE, share)
        yield from self._collapse(self._compared(prepared, evaluation, "train"))

    def training_findings(self, history: Arrays, evaluation: Stored, underfits: bool) -> Iterator[Finding]:
        yield from super().training_findings(history, evaluation, underfits)
        if self.params.train.mining == "random" and (share := float(history[ACTIVE][-1])) < IDLE:
            evidence = (
                f"In the last epoch only {share:.1%} of the triplets were active. Drawn at random, the rest "
                "are so easy that their loss is 0 and they teach nothing."
            )
            advice = "Mine the triplets that the network still finds hard."
            changes = {"train.mining": "semi_hard"}
            yield Finding(
                "bias", evidence, advice, changes, Urgency.TRAINING_BROKEN, title="The triplets are too easy"
            )

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        dev = self._compared(prepared, evaluation, "dev")
        threshold = float(evaluation.arrays["dev"]["threshold"][0])
        text = (
            f"Dev has {dev.identities.max() + 1:,} identities that training never saw. Two images count "
            f"as one identity up to a distance of {threshold:g}, which was chosen on dev. one_shot_accuracy "
            f"is among {dev.ways} identities, so a guess scores {1 / dev.ways:.2f}."
        )
        panels = [Panel("Pairs", text, [_trade_off(dev, threshold)], [_histogram(dev)])]
        if ACTIVE in history:
            unit = "triplets" if loss_code(self.params).name == "triplet" else "pairs"
            shares = np.asarray(history[ACTIVE])
            text = (
                f"The share of active {unit}, which the network does not yet get right, went from "
                f"{shares[0]:.1%} to {shares[-1]:.1%}. At 0 there is nothing left to learn from. If it stays "
                "near 100% while distances shrink, the embeddings are collapsing."
            )
            series = {"active": (np.arange(1, len(shares) + 1), shares)}
            panels.append(
                Panel(f"Active {unit}", text, plots=[Plot(f"Active {unit}", "epoch", "share", series)])
            )
        return panels

    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case]:
        return self._nearer_to_others("dev", dev, predictions, 0.0)

    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        """Training images that the network put with another identity, although it was told otherwise."""
        rows = self.task.scored_rows(prepared.arrays("train"))
        train = take_rows(prepared.arrays("train"), rows)
        return self._nearer_to_others("train", train, evaluation.arrays["train"], CLEARLY_NEARER, rows)

    def case_pictures(self, case: Case, arrays: Arrays, predictions: Arrays) -> list[np.ndarray]:
        """The image, the nearest of its own identity, and the nearest of another."""
        return [arrays[self.image.name][row] for row in (case.row, *self._neighbours[case.split][case.row])]

    def _compared(self, prepared: Prepared, evaluation: Stored, split: str) -> Comparisons:
        arrays = prepared.arrays(split)
        if split == "train":
            arrays = take_rows(arrays, self.task.scored_rows(arrays))
        return compare(arrays, evaluation.arrays[split])

    def _nearer_to_others(
        self, split: str, arrays: Arrays, predictions: Arrays, by: float, rows: np.ndarray | None = None
    ) -> list[Case]:
        found = compare(arrays, predictions)
        places = found.rows if rows is None else rows[found.rows]
        (own, to_own), (other, to_other) = found.nearest(found.is_same), found.nearest(~found.is_same)
        self._neighbours[split] = dict(zip(places, zip(places[own], places[other], strict=True), strict=True))
        gaps = np.where(np.isfinite(to_own), to_own, 0) - to_other
        return [
            Case(
                split,
                int(places[at]),
                "identity",
                f"as the second image, {to_own[at]:.2f} away",
                f"as the third, {to_other[at]:.2f} away",
                None,
            )
            for at in np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps > by)]
        ]

    def _collapse(self, train: Comparisons) -> Iterator[Finding]:
        if not len(train.different.distances) or (usual := np.median(train.different.distances)) >= COLLAPSED:
            return
        evidence = (
            f"Training images of different identities are usually only {usual:.2g} apart, where a healthy "
            "network has them near 1.4. It has collapsed, and gives every image nearly the same embedding."
        )
        if self.params.train.mining == "hard":
            advice, changes = (
                "The hardest triplets are too hard to start from.",
                {"train.mining": "semi_hard"},
            )
        else:
            advice, changes = self.remedies.for_high_rate()
        # Ahead of the stuck units and flat loss that come with it.
        yield Finding(
            "unstable",
            evidence,
            advice,
            changes,
            Urgency.TRAINING_BROKEN,
            1.0,
            "The embeddings have collapsed",
        )


Neighbours = dict[int, tuple[int, int]]
"""For a row, the nearest of its own identity and the nearest of another."""


def _histogram(found: Comparisons) -> Plot:
    edges = np.linspace(0, 2, 41)
    series = {
        name: (edges[1:] - edges[1] / 2, np.histogram(pairs.distances, edges)[0] / len(pairs.distances))
        for name, pairs in (("one identity", found.same), ("two identities", found.different))
    }
    return Plot("Distances between dev images", "distance", "share of pairs", series)


def _trade_off(found: Comparisons, chosen: float) -> Table:
    strangers, weights = found.different.distances, found.weights()
    limits = {
        float(strangers[int(rate * len(strangers))])
        for rate in (0.001, 0.01, 0.1)
        if rate * len(strangers) >= 1
    }
    rows: list[list[str | float]] = [
        [
            f"{limit:.3f}" + " (chosen)" * (limit == chosen),
            found.false_accept_rate(weights, limit),
            found.false_reject_rate(weights, limit),
        ]
        for limit in sorted({chosen, *limits})
    ]
    return Table(("threshold", "false accepts", "false rejects"), rows, "Shares of dev's pairs")
