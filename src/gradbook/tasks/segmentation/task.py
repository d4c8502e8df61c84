"""`task: segmentation`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from gradbook.analysis.drift import MOST_CATEGORIES, Signal
from gradbook.analysis.resampling import fixed_sample
from gradbook.data.chunks import row_chunks
from gradbook.data.examples import Examples, as_objects
from gradbook.data.image_pairs import list_images, pair_examples, paired, split_pairs
from gradbook.data.mask_files import find_masks, holds_masks
from gradbook.data.mask_survey import survey_masks
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.data.splits import Splits
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.by_column import listed
from gradbook.tasks.keys import SPLITTING, dotted
from gradbook.tasks.segmentation import recipe
from gradbook.tasks.segmentation.overlays import class_colours, overlay
from gradbook.tasks.segmentation.preprocessing import MaskPreprocessing, middles
from gradbook.tasks.segmentation.scores import pooled_scores
from gradbook.tasks.task import Scorer, Settings, Task
from gradbook.tasks.unet_keys import UNET_KEYS, validate_unet
from gradbook.tasks.watching import Watched, input_signals

if TYPE_CHECKING:
    from PIL.Image import Image

    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

SMALL_SIDE = 64  # below this, little of an image is left at a pretrained network's later strides
OVERFITTED_IMAGES = 4
SCORED_PIXELS = 50_000_000  # of train


class Segmentation(Task):
    keys = (
        SPLITTING
        | UNET_KEYS
        | dotted("data", "masks ignore_label mask_classes image_size image_channels encoding")
        | dotted("augment", "shift flip crop rotation colour cutout")
        | {"model.tile", "train.dice_weight"}
    )
    metrics: ClassVar = {"mean_iou": True, "dice": True, "accuracy": True, "loss": False}
    offers = Task.offers | {"draw", "export", "drift", "rescore"}
    answers_images = True
    preprocessing: MaskPreprocessing
    preprocessing_type = MaskPreprocessing

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        return holds_masks(path)

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        examples = cls.read(params)
        coding = examples.settings["coding"]
        inferred = {
            "data.ignore_label": [coding.spell(value) for value in coding.ignored],
            "data.image_size": recipe.suggest_size(examples),
        }
        return examples, with_changes(params, {k: v for k, v in inferred.items() if k not in given})

    def suggest_pretrained(self, params: Params, train: Examples) -> str | None:
        return recipe.USUAL_PRETRAINED if math.prod(self.preprocessing.canvas) >= SMALL_SIDE**2 else None

    def suggest(self, params: Params, train: Examples) -> Settings:
        return recipe.suggest_training(self.preprocessing, params, train)

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        coding, (height, width) = self.preprocessing.coding, self.preprocessing.canvas
        size = "resized to" if self.preprocessing.resizes else "at their own size, up to"
        yield "images", f"{size} {width} wide by {height} high; tiles of {params.model.tile}"
        kind = "black and white" if coding.style == "threshold" else coding.style
        yield "masks", f"{kind}, with {len(coding.names)} classes: {listed(coding.names)}"
        ignored = ", ".join(str(coding.spell(value)) for value in coding.ignored) or "no value"
        last = coding.spell(coding.values[-1][0])
        hint = f". If one, such as {last}, marks unlabelled pixels, set data.ignore_label"
        yield "ignored", f"{ignored}{hint if not coding.ignored and len(coding.names) > 2 else ''}"

    @classmethod
    def read(cls, params: Params) -> Examples:
        root, files, images = list_images(params)
        pairs, notes = paired(root, *find_masks(root, images, params.data.masks), "mask")
        examples = pair_examples(root, files, pairs, params)
        coding, sizes, about_masks = survey_masks(list(examples.place("partner")), params.data)
        return replace(
            examples,
            places=examples.places.assign(height=sizes[:, 0], width=sizes[:, 1]),
            settings={"coding": coding, "largest": sizes.max(axis=0).tolist()},
        ).with_notes(*notes, *about_masks)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        return split_pairs(examples, params, meaning=examples.settings["coding"].values)

    def validate(self, params: Params) -> None:
        super().validate(params)
        validate_unet(params)

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.segmentation.learner import SegmentationLearner

        return SegmentationLearner(self.preprocessing, params)

    def overfit_batch(self, train: Arrays, count: int, params: Params) -> Arrays:
        """The middles of a few images, so small that every step sees all of them."""
        batch = take_rows(train, self.overfit_rows(train, OVERFITTED_IMAGES, params))
        return middles(batch, min(params.model.tile, SMALL_SIDE))

    def scoring_keys(self, params: Params) -> frozenset[str]:
        return dotted("train", "dice_weight" if self.metric(params)[0] == "loss" else "")

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        return pooled_scores(predictions, self.preprocessing.coding.names, params.train.dice_weight)

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        return lambda rows: self.metric_value({}, take_rows(predictions, rows), params)

    def scored_rows(self, train: Arrays) -> np.ndarray:
        return fixed_sample(count_rows(train), max(SCORED_PIXELS // math.prod(self.preprocessing.canvas), 8))

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.segmentation.diagnosing import SegmentationDiagnostics

        return SegmentationDiagnostics(self, params)

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """`prediction` is a mask at the image's size, spelt as in training. `classes` numbers them from 0."""
        found: list[np.ndarray] = []
        for rows in row_chunks(len(examples), math.prod(self.preprocessing.features[0].shape)):
            found += list(predict(self.preprocessing.whole(examples.take(rows)))["classes"])
        written = list(map(self.preprocessing.coding.write, found))
        return pd.DataFrame({"prediction": as_objects(written), "classes": as_objects(found)})

    def answer_images(self, answers: pd.DataFrame) -> Iterator[Image]:
        return map(self.preprocessing.coding.image, answers["prediction"])

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        names = self.preprocessing.coding.names[:MOST_CATEGORIES]
        values = {f"predicted share of {name}": predictions["shares"][:, at] for at, name in enumerate(names)}
        values["doubt of a pixel's class"] = predictions["doubt"]
        signals = {name: Signal(each) for name, each in values.items()}
        return Watched(input_signals(self.preprocessing, arrays) | signals, predictions["doubt"])

    def drawings(self, examples: Examples, answers: pd.DataFrame) -> Iterator[Image]:
        colours = class_colours(self.preprocessing.coding)
        for item, classes in zip(examples.items("image"), answers["classes"], strict=True):
            yield overlay(self.preprocessing.picture(item), classes, colours)
