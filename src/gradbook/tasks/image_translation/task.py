"""`task: image_translation`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from PIL import Image

from gradbook.analysis import samples
from gradbook.data.chunks import row_chunks
from gradbook.data.examples import Examples, as_objects
from gradbook.data.image_pairs import split_pairs
from gradbook.data.prepared import Arrays
from gradbook.data.splits import Splits
from gradbook.data.translation_pairs import read_translation_pairs
from gradbook.features.image import open_image
from gradbook.params import Params
from gradbook.params.generation import GenerationTrain
from gradbook.params.loading import with_changes
from gradbook.tasks.generation.defaults import suitable_judge
from gradbook.tasks.image_translation.preprocessing import PairPreprocessing
from gradbook.tasks.keys import SPLITTING, dotted, keys_of, refusal
from gradbook.tasks.task import Scorer, Settings, Task
from gradbook.tasks.unet_keys import UNET_KEYS, validate_unet
from gradbook.tasks.watching import Watched, input_signals

if TYPE_CHECKING:
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

TRAINED_PIXELS = 600_000_000  # about twelve minutes of one core; a third of it does not yet beat L1 alone
MOST_PAIRS_SEEN = 36_000
EPOCHS = 10
GAME = [name for name in GenerationTrain.model_fields if name != "passes"] + [
    "label_smoothing",
    "pixel_weight",
    "matching_weight",
]


class ImageTranslation(Task):
    keys = (
        SPLITTING
        | UNET_KEYS
        | keys_of("train", GenerationTrain)
        | dotted("data", "input_side image_size image_channels encoding")
        | dotted("augment", "shift flip crop rotation")
        | dotted("model", "judge discriminator_channels")
        | dotted("train", "pixel_weight matching_weight pixel_loss_only label_smoothing")
    )
    metrics: ClassVar = {
        "frechet_distance": False,
        "mae": False,
        "precision": True,
        "recall": True,
        "loss": False,
    }
    offers = frozenset({"predict", "export", "drift"})
    logged = ("frechet_distance", "mae")
    most_scored = 500
    answers_images = True
    preprocessing: PairPreprocessing
    preprocessing_type = PairPreprocessing

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        examples = cls.read(params)
        return examples, with_changes(params, {"data.input_side": examples.settings["input_side"]})

    def suggest(self, params: Params, train: Examples) -> Settings:
        target = self.preprocessing.target
        seen = min(TRAINED_PIXELS / (target.height * target.width), MOST_PAIRS_SEEN, 150 * len(train))
        passes = max(round(seen / len(train)), 2)
        sets_epochs = "epochs" in params.train.model_fields_set  # and so means passes over the data
        epochs = params.train.epochs if sets_epochs else min(passes, EPOCHS)
        return {
            "data.image_size": target.height
            if target.height == target.width
            else [target.height, target.width],
            "augment.flip": True,
            "model.architecture": "auto",
            "model.dropout": 0.0,
            "model.judge": suitable_judge((target.height, target.width, target.channels)),
            "train.epochs": epochs,
            "train.passes": 1 if sets_epochs else max(round(passes / EPOCHS), 1),
            "train.batch_size": 4,
            "train.learning_rate": 0.003,
            **({} if params.train.pixel_loss_only else {"train.discriminator_rate": 0.3}),
            "train.momentum": 0.5,
            "train.schedule": "linear",
            "train.warmup": 0.02,
            "train.patience": max(epochs, EPOCHS),  # so this only keeps the best epoch: seldom the last
            "evaluate.metric": "frechet_distance",
        }

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        image, target, half = self.preprocessing.image, self.preprocessing.target, self.preprocessing.half
        where = f"the {half} half of each file" if half else f'with "{params.data.input_side}" in their paths'
        yield "inputs", f"{where}. If those are the targets, set data.input_side"
        kinds = ("grey" if codec.channels == 1 else "colour" for codec in (image, target))
        yield "images", f"{' to '.join(kinds)}, {image.width} wide by {image.height} high"
        yield "judge", params.model.judge

    @classmethod
    def read(cls, params: Params) -> Examples:
        return read_translation_pairs(params)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        splits = split_pairs(examples, params, meaning=examples.settings["input_side"])
        samples.require_enough(len(splits.parts["dev"].examples))
        return splits

    def validate(self, params: Params) -> None:
        super().validate(params)
        validate_unet(params)
        unused = dotted("train", params.train.changed(*GAME))
        unused |= dotted("model", params.model.changed("discriminator_channels"))
        if params.train.pixel_loss_only and unused:
            raise refusal(min(unused), "train.pixel_loss_only leaves the discriminator out")

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.image_translation.learner import TranslationLearner

        return TranslationLearner(self.preprocessing, params)

    def scoring_keys(self, params: Params) -> frozenset[str]:
        return frozenset({"model.judge"} if self.metric(params)[0] in samples.SCORES else ())

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        every = np.arange(len(predictions["error"]))
        scores = {name: _scorer(name, predictions)(every) for name in self.metrics}
        return {name: value for name, value in scores.items() if math.isfinite(value)}

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        return _scorer(self.metric(params)[0], predictions)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.image_translation.diagnosing import TranslationDiagnostics

        return TranslationDiagnostics(params, self.preprocessing.image.height)

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """`prediction` holds bytes of (height, width) or (height, width, 3), at the input's own size."""
        answers = []
        for rows in row_chunks(len(examples), math.prod(self.preprocessing.features[0].shape)):
            images, sizes = self.preprocessing.inputs_and_sizes(examples.take(rows))
            for pixels, size in zip(predict({"image": images})["translation"], sizes, strict=True):
                answers.append(np.asarray(open_image(pixels).resize(size, Image.Resampling.BICUBIC)))
        return pd.DataFrame({"prediction": as_objects(answers)})

    def answer_images(self, answers: pd.DataFrame) -> Iterator[Image.Image]:
        return map(Image.fromarray, answers["prediction"])

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        of_answers = input_signals(self.preprocessing, {"image": predictions["translation"]})
        renamed = {f"translated {name}": signal for name, signal in of_answers.items()}
        return Watched(input_signals(self.preprocessing, arrays) | renamed)


def _scorer(name: str, predictions: Arrays) -> Scorer:
    if name in samples.SCORES:
        return samples.scorer(name, predictions["real_features"], predictions["features"])
    errors = predictions["error"] / (127.5 if name == "loss" else 1)
    return lambda rows: float(errors[rows].mean())
