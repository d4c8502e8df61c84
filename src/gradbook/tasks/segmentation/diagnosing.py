"""Segmentation's baselines, findings and pictures."""

from __future__ import annotations

from collections.abc import Iterator
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
from PIL import ImageOps

from gradbook.analysis.data_findings import near_copies, shared_examples
from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.image_twins import image_twins
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared
from gradbook.features.image import open_image
from gradbook.params import Params
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.panels import Panel, Picture, Table
from gradbook.tasks.segmentation.baselines import baseline_sums
from gradbook.tasks.segmentation.overlays import class_colours, overlay
from gradbook.tasks.segmentation.preprocessing import resize_mask, unpadded
from gradbook.tasks.segmentation.scores import per_class, wrong_shares
from gradbook.tasks.unet_keys import unet_remedies

if TYPE_CHECKING:
    from gradbook.tasks.segmentation.task import Segmentation

SHOWN_SIDE = 280
RARE = 20  # a class is rare when another has this many times its pixels


class SegmentationDiagnostics(Diagnostics):
    measure = Measure("mean_iou", is_rate=True)
    baseline_names = MappingProxyType(
        {
            "commonest": "always giving the commonest class",
            "place": "the commonest class at each place",
            "colour": "a tree on each pixel's colour and place",
        }
    )

    def __init__(self, task: Segmentation, params: Params) -> None:
        self.task, self.params, self.coding = task, params, task.preprocessing.coding

    @property
    def remedies(self) -> Remedies:
        return unet_remedies(self.params, self.params.model.tile)

    def study(self, prepared: Prepared) -> Stored:
        train, classes = prepared.arrays("train"), len(self.coding.names)
        # Counted here, since `evaluate` scores only a sample of train, which may lack a rare class.
        pixels = sum(
            np.bincount(mask.ravel(), minlength=classes)[:classes] for mask in unpadded(train, "mask")
        )
        summary = {
            "twins": image_twins(prepared, lambda arrays: unpadded(arrays, "image")),
            "class_pixels": np.asarray(pixels).tolist(),
        }
        sums = baseline_sums(train, prepared.arrays("dev"), classes)
        return Stored(prepared.summary["fingerprint"], summary, sums)

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from shared_examples(prepared)
        yield from near_copies(prepared, study)
        yield from self._wrong_masks(prepared, evaluation)
        yield from self._rare_classes(study.summary["class_pixels"], per_class(evaluation.arrays["dev"]))

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        scores = per_class(evaluation.arrays["dev"])
        rows = [
            [
                name,
                *(None if np.isnan(values[number]) else float(values[number]) for values in scores.values()),
            ]
            for number, name in enumerate(self.coding.names)
        ]
        table = Table(["class", "share of pixels", "IoU", "Dice", "precision", "recall"], rows)
        colours = class_colours(self.coding)
        legend = [
            Picture(np.tile(colours[n], (20, 64, 1)), name) for n, name in enumerate(self.coding.names[:40])
        ]
        return [
            Panel("Each class on dev", "Pixels are pooled over all the images.", tables=[table]),
            Panel(
                "Masks on dev",
                "From the worst image to the best, of up to 200. Ignored pixels are white.",
                strips=[legend, *self._strips(prepared, evaluation, colours)],
            ),
        ]

    def _strips(self, prepared: Prepared, evaluation: Stored, colours: np.ndarray) -> Iterator[list[Picture]]:
        dev, shown, origins = (
            prepared.arrays("dev"),
            evaluation.arrays["shown"],
            prepared.rows("dev")["origin"],
        )
        images, masks = list(unpadded(dev, "image")), list(unpadded(dev, "mask"))
        wrong = wrong_shares(evaluation.arrays["dev"])
        for row in shown["rows"]:
            picture = ImageOps.contain(open_image(images[row]), (SHOWN_SIDE, SHOWN_SIDE)).convert("RGB")
            truth, answer = (
                np.asarray(overlay(picture, resize_mask(classes, picture.size[::-1]), colours))
                for classes in (masks[row], shown[f"classes_{row}"])
            )
            yield [
                Picture(np.asarray(picture), origins.iloc[row]),
                Picture(truth, "its mask"),
                Picture(answer, f"predicted: {wrong[row]:.1%} of the pixels are wrong"),
            ]

    def _wrong_masks(self, prepared: Prepared, evaluation: Stored) -> Iterator[Finding]:
        """A network cannot memorize a mask that belongs to another image, or has its classes swapped."""
        sums = evaluation.arrays["train"]
        wrong = wrong_shares(sums)
        usual = float(np.median(wrong))
        doubtful = np.argsort(-wrong, kind="stable")[: (wrong > max(5 * usual, usual + 0.1)).sum()]
        if len(doubtful) >= 0.015 * len(wrong):
            rows = self.task.scored_rows(prepared.arrays("train"))[doubtful[:5]]
            evidence = (
                f"After training on them, the network gets {wrong[doubtful[-1]]:.0%} or more of the pixels "
                f"wrong in {len(doubtful):,} of {len(wrong):,} images, against {usual:.1%} in a usual one. "
                f"The worst: {', '.join(prepared.rows('train')['origin'].iloc[rows])}."
            )
            advice = "Check that their masks are complete, the right way up, and belong to these images."
            yield Finding(
                "label_noise", evidence, advice, {}, Urgency.LABELS_WRONG, len(doubtful) / len(wrong)
            )

    def _rare_classes(self, pixels: list[int], dev: Arrays) -> Iterator[Finding]:
        names, shares = np.array(self.coding.names), np.divide(pixels, sum(pixels))
        if len(unseen := names[(shares == 0) & (dev["share"] > 0)]):
            evidence = f"Dev has pixels of {', '.join(unseen[:10])}, but the training images have none."
            yield Finding("imbalance", evidence, "Add training images of each, or ignore it.", size=2.0)
        lagging = np.flatnonzero((shares > 0) & (RARE * shares < shares.max()) & (dev["iou"] < 0.4))
        if len(lagging):
            listed = "; ".join(
                f'"{names[number]}" has {shares[number]:.2%} of the training pixels, and an IoU of '
                f"{dev['iou'][number]:.2f} on dev"
                for number in lagging[:4]
            )
            weight = self.params.train.dice_weight
            changes = {"train.dice_weight": max(2 * weight, 1.0)} if weight < 4 else {}
            advice = "Label more of them, and raise the Dice loss, under which all classes count alike."
            yield Finding("imbalance", f"Rare classes lag: {listed}.", advice, changes, size=1.0)
