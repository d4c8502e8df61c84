"""The half of generation that needs no Keras.

Each real image is paired with a few samples, of its class if the GAN is conditional. Its predictions are
what the judge makes of both:

    real_features   (rows, features)    features      (rows, samples, features)
    real_class      (rows,)             sample_class  (rows, samples)
    real_thumbnail  (rows, cells)       thumbnail     (rows, cells), of the first sample
                                        asked         (rows,), if conditional
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis import samples
from gradbook.errors import GradbookError
from gradbook.params.generation import GenerationModel, GenerationTrain
from gradbook.tasks.keys import PARTS, dotted, keys_of, refusal
from gradbook.tasks.task import Scorer, Settings
from gradbook.tasks.unlabelled_images import FromImagesAlone

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner


class Generation(FromImagesAlone):
    keys = (
        dotted("data", "media manual_dir target image_size image_channels label_map")
        | dotted("data", "sheet encoding delimiter header decimal date_order missing columns label_separator")
        | dotted("split", "group stable")
        | dotted("augment", "shift flip colour cutout")
        | keys_of("model", GenerationModel)
        | keys_of("train", GenerationTrain)
        | {"model.channels", "train.label_smoothing"}
        | PARTS - dotted("model", "dropout dropout_kind")
    )
    # A GAN's own losses say nothing of its samples, so the distance stands in as the loss on a split.
    metrics = {  # noqa: RUF012
        "frechet_distance": False,
        "precision": True,
        "recall": True,
        "class_coverage": True,
        "accuracy": True,
        "loss": False,
    }
    offers = frozenset({"sample"})
    logged = ("frechet_distance", "precision", "recall", "variety", "class_coverage", "accuracy")
    most_scored = 5000

    @property
    def shape(self) -> tuple[int, ...]:
        return self.preprocessing.features[0].shape

    @property
    def classes(self) -> tuple[str, ...]:
        """None where the data has no labels."""
        return self.preprocessing.targets[0].classes if self.preprocessing.targets else ()

    def is_conditional(self, params: Params) -> bool:
        return bool(self.classes) and params.model.conditional

    @staticmethod
    def usable(examples: Examples) -> Examples:
        """The images, with the first target that is a class."""
        from gradbook.data.examples import Note
        from gradbook.data.reading import images_alone

        examples = images_alone(examples, "generation")
        kept = [name for name, kind in examples.targets.items() if kind == "class"][:1]
        if unused := [name for name in examples.targets if name not in kept]:
            text = f"{', '.join(unused)} will not be used, since a GAN is conditional on one class per image."
            examples = examples.with_notes(Note(kind="unused_labels", text=text, count=0))
        return replace(examples, targets=dict.fromkeys(kept, "class"))

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        splits = super().split(examples, params)
        samples.require_enough(len(splits.parts["dev"].examples))
        return splits

    def suggest(self, params: Params, train: Examples) -> Settings:
        from gradbook.tasks.by_column import shape_keys
        from gradbook.tasks.generation.defaults import suggest

        recipe = suggest(self.shape, len(train), self.is_conditional(params), params)
        return recipe | shape_keys(self.preprocessing)

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        from gradbook.tasks.by_column import account

        yield from account(self.preprocessing, params)
        yield "GAN", "conditional on the class" if self.is_conditional(params) else "unconditional"
        yield "judge", params.model.judge

    def validate(self, params: Params) -> None:
        super().validate(params)
        if not self.classes and params.model.changed("conditional"):
            raise refusal("model.conditional", "the data has no classes")
        if self.metric(params)[0] == "accuracy" and not self.is_conditional(params):
            raise GradbookError(
                "params.yaml: evaluate.metric is accuracy, but an unconditional GAN is asked for no class. "
                "Use frechet_distance."
            )
        if 2 ** len(params.model.channels or ()) > 2 * max(self.shape[:2]):
            raise GradbookError(
                f"params.yaml: each of model.channels doubles the image's size, and {max(self.shape[:2])} "
                f"pixels leave no room for {len(params.model.channels or ())}. Give fewer."
            )

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.generation.learner import GenerationLearner

        return GenerationLearner(self, params)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.generation.diagnosing import GenerationDiagnostics

        return GenerationDiagnostics(self, params)

    def scoring_keys(self, params: Params) -> frozenset[str]:
        return frozenset({"model.judge"})

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        every = np.arange(len(predictions["real_class"]))
        scores = {name: _scorer(name, predictions)(every) for name in self.metrics}
        scores["variety"] = samples.variety(predictions["real_thumbnail"], predictions["thumbnail"])
        return {name: value for name, value in scores.items() if math.isfinite(value)}

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        return _scorer(self.metric(params)[0], predictions)

    def require(self, feature: str) -> None:
        if feature == "predict":
            raise GradbookError(
                "predict does not apply to generation, whose model takes no input. "
                "Use `gradbook sample`, or `.sample()` in Python."
            )
        super().require(feature)


def _scorer(name: str, predictions: Arrays) -> Scorer:
    name, read = "frechet_distance" if name == "loss" else name, predictions["sample_class"]
    if name in samples.SCORES:
        return samples.scorer(name, predictions["real_features"], predictions["features"])
    if name == "class_coverage":
        return lambda rows: samples.class_coverage(predictions["real_class"][rows], read[rows])
    if "asked" not in predictions:
        return lambda rows: math.nan
    return lambda rows: float(np.mean(read[rows] == predictions["asked"][rows, None]))
