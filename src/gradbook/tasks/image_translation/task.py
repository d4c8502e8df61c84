"""`task: image_translation`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from PIL import Image

from gradbook.analysis import samples
from gradbook.data.examples import Examples, as_objects
from gradbook.data.image_pairs import split_pairs
from gradbook.data.prepared import Arrays
from gradbook.data.splits import Splits
from gradbook.data.translation_pairs import read_translation_pairs
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.generation import GenerationTrain
from gradbook.params.loading import with_changes
from gradbook.tasks.generation.defaults import suitable_judge
from gradbook.tasks.image_translation.preprocessing import DECODED_TOGETHER, PairPreprocessing
from gradbook.tasks.keys import SPLITTING, dotted, keys_of, refusal
from gradbook.tasks.task import Scorer, Settings, Task
from gradbook.tasks.unet_keys import UNET_KEYS, validate_unet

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
    offers = frozenset({"predict", "export"})
    logged = ("frechet_distance", "mae")
    most_scored = 500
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
        return {
            "data.image_size": target.height
            if target.height == target.width
            else [target.height, target.width],
            "augment.flip": True,
            "model.architecture": "auto",
            "model.dropout": 0.0,
            "model.judge": suitable_judge((target.height, target.width, target.channels)),
            "train.epochs": min(passes, EPOCHS),
            # Whoever sets the epochs means passes over the data.
            "train.passes": 1
            if "epochs" in params.train.model_fields_set
            else max(round(passes / EPOCHS), 1),
            "train.batch_size": 4,
            "train.learning_rate": 0.003,
            **({} if params.train.pixel_loss_only else {"train.discriminator_rate": 0.3}),
            "train.momentum": 0.5,
            "train.schedule": "linear",
            "train.warmup": 0.02,
            "train.patience": EPOCHS,  # it never stops training, but keeps the best epoch: seldom the last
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
        if (count := len(splits.parts["dev"].examples)) <= samples.NEIGHBOURS:
            raise GradbookError(
                f"Dev has {count} pairs, but judging needs {samples.NEIGHBOURS + 1}. "
                "Add pairs, or raise split.dev."
            )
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
        for start in range(0, len(examples), DECODED_TOGETHER):
            some = self.preprocessing.pictures(examples.take(slice(start, start + DECODED_TOGETHER)))
            translations = predict({"image": self.preprocessing.image.encode(some)})["translation"]
            for picture, pixels in zip(some.items("image"), translations, strict=True):
                made = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
                answers.append(np.asarray(made.resize(picture.size, Image.Resampling.BICUBIC)))
        return pd.DataFrame({"prediction": as_objects(answers)})

    def answer_images(self, answers: pd.DataFrame) -> Iterator[Image.Image]:
        return map(Image.fromarray, answers["prediction"])


def _scorer(name: str, predictions: Arrays) -> Scorer:
    real, made = predictions["real_features"], predictions["features"]
    if name == "frechet_distance":
        return lambda rows: samples.frechet_distance(real[rows], made[rows])
    if name in ("precision", "recall"):
        by_row = samples.among(made, real) if name == "precision" else samples.among(real, made)
    else:
        by_row = predictions["error"] / (127.5 if name == "loss" else 1)
    return lambda rows: float(by_row[rows].mean())
