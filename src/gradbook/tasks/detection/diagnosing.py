"""The diagnosis of detection."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis import data_findings
from gradbook.analysis.average_precision import Matches, is_sure
from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.label_noise import wilson_interval
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.features.boxes import CLASS, COARSEST, SMALL_SIDE, box_sides, class_counts, is_object
from gradbook.tasks.detection import pictures
from gradbook.tasks.detection.mistakes import BACKGROUND, WRONG_CLASS, Mistakes, find_mistakes
from gradbook.tasks.detection.remedies import DetectionRemedies
from gradbook.tasks.diagnosing import Case, Diagnostics

if TYPE_CHECKING:
    from gradbook.params import Params
    from gradbook.tasks.detection.task import Detection
    from gradbook.tasks.panels import Panel

FAULTY = ("empty_boxes", "outside_boxes", "misstated_sizes")  # notes on labels that cannot be right
MATERIAL = 0.05  # of the boxes


class DetectionDiagnostics(Diagnostics):
    measure = Measure("map50", is_rate=True)  # not `map`, at whose strictest overlaps even people disagree
    people_are_near_perfect = True
    baseline_names = MappingProxyType(
        {"usual_places": "guessing the usual places", "sliding_windows": "a linear model on sliding windows"}
    )

    def __init__(self, task: Detection, params: Params) -> None:
        self.task, self.params = task, params
        self.image, self.classes = task.preprocessing.image, task.preprocessing.classes

    @property
    def remedies(self) -> DetectionRemedies:
        heeded = {"activation", "normalization", "embedding", "channels"}
        return DetectionRemedies(
            self.params, {"image"}, heeded, image_side=min(self.image.height, self.image.width)
        )

    def study(self, prepared: Prepared) -> Stored:
        from threadpoolctl import threadpool_limits

        from gradbook.analysis.data_study import shift_auc
        from gradbook.analysis.image_twins import image_twins
        from gradbook.tasks.detection.baselines import sliding_windows, usual_places

        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        with threadpool_limits(1):  # the same bytes on any number of cores
            found = {
                "usual_places": usual_places(train, count_rows(dev)),
                "sliding_windows": sliding_windows(train, dev, self.task.preprocessing.anchors),
            }
            summary = {
                "twins": image_twins(prepared, lambda arrays: arrays["image"]),
                "shift_auc": shift_auc(prepared, self.task.preprocessing.features),
            }
        arrays: dict[str, Arrays] = {name: {"detections": each} for name, each in found.items()}
        return Stored(prepared.summary["fingerprint"], summary, arrays)

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        dev = prepared.arrays("dev")
        matches, mistakes = self._judged(dev, evaluation.arrays["dev"])
        yield from data_findings.shared_examples(prepared)
        yield from data_findings.near_copies(prepared, study)
        yield from self._faulty_boxes(prepared)
        yield from self._missing_boxes(prepared, evaluation)
        yield from self._rare_classes(prepared.arrays("train")["boxes"], matches)
        yield from self._small_objects(dev["boxes"], mistakes)

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        train, dev, predictions = prepared.arrays("train"), prepared.arrays("dev"), evaluation.arrays["dev"]
        matches, mistakes = self._judged(dev, predictions)
        fitted = self.task.preprocessing
        return [
            pictures.classes_panel(fitted, train["boxes"], matches, predictions["min_scores"][0]),
            pictures.mistakes_panel(fitted, dev["boxes"], mistakes),
            pictures.boxes_panel(
                fitted, train, prepared.rows("train")["origin"], evaluation.arrays.get("moved")
            ),
        ]

    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case]:
        """Images with any mistake, those with the most first."""
        mistakes = self._judged(dev, predictions)[1]
        counts = mistakes.missed.sum(axis=1) + np.bincount(mistakes.images, minlength=count_rows(dev))
        cases = []
        for row in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            boxes = dev["boxes"][row]
            parts = {
                "misses": boxes[mistakes.missed[row], CLASS],
                "adds": mistakes.classes[mistakes.images == row],
            }
            verdict = " and ".join(
                f"{verb} {self._listed(labels)}" for verb, labels in parts.items() if len(labels)
            )
            cases.append(
                Case("dev", row, "boxes", self._listed(boxes[is_object(boxes), CLASS]), verdict, None)
            )
        return cases

    def case_pictures(self, case: Case, arrays: Arrays, predictions: Arrays) -> list[np.ndarray]:
        row = (
            int(np.searchsorted(self.task.scored_rows(arrays), case.row))
            if case.split == "train"
            else case.row
        )
        image, found = arrays["image"][case.row], predictions["detections"][row]
        sure = found[is_sure(found, predictions["min_scores"][row])]
        return [
            pictures.with_boxes(image, boxes, self.classes) for boxes in (arrays["boxes"][case.row], sure)
        ]

    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        """Each image's surest detection that has no box, or a box of another class."""
        cases: dict[tuple[str, int], Case] = {}
        for split, rows, _, mistakes, doubted in self._doubts(prepared, evaluation):
            for at in np.flatnonzero(doubted)[np.argsort(-mistakes.scores[doubted], kind="stable")]:
                label = "no box" if mistakes.kinds[at] == BACKGROUND else "another class"
                row, name = int(rows[mistakes.images[at]]), self.classes[mistakes.classes[at]]
                cases.setdefault(
                    (split, row), Case(split, row, "boxes", label, name, float(mistakes.scores[at]))
                )
        return sorted(cases.values(), key=lambda case: -(case.confidence or 0))

    def _judged(self, arrays: Arrays, predictions: Arrays) -> tuple[Matches, Mistakes]:
        matches = self.task.matches(arrays, predictions)
        truth, least = np.asarray(arrays["boxes"]), predictions["min_scores"][0]
        return matches, find_mistakes(truth, predictions["detections"], matches, least)

    def _doubts(
        self, prepared: Prepared, evaluation: Stored
    ) -> Iterator[tuple[str, np.ndarray, int, Mistakes, np.ndarray]]:
        """By split: its rows, how many detections are as sure as the median hit, and which of them err."""
        for split in ("dev", "train_dev", "train"):
            if split in evaluation.arrays:
                arrays = prepared.arrays(split)
                rows = self.task.scored_rows(arrays) if split == "train" else np.arange(count_rows(arrays))
                matches, mistakes = self._judged({"boxes": arrays["boxes"][rows]}, evaluation.arrays[split])
                if matches.mean_precision() >= 0.5:  # a poor detector is no judge
                    sure = np.median(matches.scores[matches.hits[0]])
                    doubted = (mistakes.scores >= sure) & np.isin(mistakes.kinds, (BACKGROUND, WRONG_CLASS))
                    yield split, rows, int((matches.scores >= sure).sum()), mistakes, doubted

    def _missing_boxes(self, prepared: Prepared, evaluation: Stored) -> Iterator[Finding]:
        doubts = [(sure, int(doubted.sum())) for _, _, sure, _, doubted in self._doubts(prepared, evaluation)]
        sure, wrong = np.sum([(0, 0), *doubts], axis=0).tolist()
        if wrong and wilson_interval(wrong, sure)[0] > MATERIAL:
            evidence = (
                f"Of the network's {sure:,} surest detections, {wrong:,} ({wrong / sure:.0%}) are where the "
                "labels have no box, or one of another class."
            )
            advice = "Check the labels that the report ranks as most doubtful. Every object needs its box."
            yield Finding("label_noise", evidence, advice, urgency=Urgency.LABELS_WRONG, size=wrong / sure)

    def _faulty_boxes(self, prepared: Prepared) -> Iterator[Finding]:
        if notes := [note for note in prepared.summary["notes"] if note["kind"] in FAULTY]:
            total = sum(is_object(prepared.arrays(split)["boxes"]).sum() for split in ("train", "dev"))
            is_material = sum(note["count"] for note in notes) > MATERIAL * total
            yield Finding(
                "label_noise",
                " ".join(note["text"] for note in notes),
                "Correct those files. An object whose box is left out is taught as background.",
                urgency=Urgency.LABELS_WRONG if is_material else Urgency.CAUTION,
                size=float(is_material) - 0.5,
                title="Faulty boxes",
            )

    def _rare_classes(self, train: np.ndarray, matches: Matches) -> Iterator[Finding]:
        counts, precisions = class_counts(train, len(self.classes)), matches.curves()[:, 0].mean(axis=-1)
        commonest = counts.argmax()
        behind = np.flatnonzero(
            (data_findings.RARE * counts <= counts.max()) & (precisions < precisions[commonest] - 0.1)
        )
        if len(behind):
            worst = behind[precisions[behind].argmin()]
            evidence = (
                f'Train has {counts[worst]:,} boxes of "{self.classes[worst]}" and {counts.max():,} of '
                f'"{self.classes[commonest]}". On dev their map50 is {precisions[worst]:.2f} and '
                f"{precisions[commonest]:.2f}."
            )
            yield Finding(
                "imbalance",
                evidence,
                "Label more images with the rare classes: each counts alike in mAP.",
                size=1.0,
            )

    def _small_objects(self, dev: np.ndarray, mistakes: Mistakes) -> Iterator[Finding]:
        height, width = self.image.height, self.image.width
        small = np.sqrt(box_sides(dev, height, width).prod(axis=1)) < SMALL_SIDE
        missed = mistakes.missed[is_object(dev)]
        if not (small.mean() if len(small) else 0) >= MATERIAL or max(height, width) > 1400:
            return
        others = missed[~small].mean() if not small.all() else 0.1
        if wilson_interval(int(missed[small].sum()), int(small.sum()))[0] > others + 0.1:
            evidence = (
                f"At {width}×{height}, {small.sum():,} of dev's {len(small):,} objects are under "
                f"{SMALL_SIDE} pixels a side, and {missed[small].mean():.0%} of those are missed."
            )
            larger = {
                "data.image_size": [
                    COARSEST * round(1.5 * side / COARSEST + 0.01) for side in (height, width)
                ]
            }
            yield Finding(
                "bias",
                evidence,
                "Give the network larger images.",
                larger,
                Urgency.GAP,
                float((small & missed).mean()),
                "Small objects are missed",
            )

    def _listed(self, labels: np.ndarray) -> str:
        counts = Counter(self.classes[int(label)] for label in labels)
        return ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "no objects"
