"""Inputs and targets, resized to one shape of bytes."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL.Image import Image

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.examples import Examples, as_objects
from gradbook.data.parallel import parallel_map
from gradbook.data.translation_pairs import halves
from gradbook.features.image import ImageCodec, open_image
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Target
from gradbook.params import Params

USUAL_SIDE = 128  # larger images shrink to this area, which trains in minutes on a CPU
MEASURED = 32  # pairs that decide the shape and the statistics
DECODED_TOGETHER = 16


class PairPreprocessing(Preprocessing):
    """`half` is the side of a file that holds the input, or None where each has a file of its own.

    `proportion` is a usual input's width over its height, before resizing.
    """

    def __init__(self, image: ImageCodec, target: ImageCodec, half: str | None, proportion: float) -> None:
        self.image, self.target, self.half, self.proportion = image, target, half, proportion
        self.features = [image.feature("image")]
        self.targets = [Target("target", "array", "target")]
        self.inputs, self.settings = {"image": "image"}, {}

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        data = params.data
        half = train.settings["input_side"] if train.settings["halved"] else None
        sample = _decoded(train.take(fixed_sample(len(train), MEASURED)), half)
        size = np.median([image.size[::-1] for image in sample.items("image")], axis=0)
        proportion = float(size[1] / size[0])
        if (shrink := USUAL_SIDE / math.sqrt(size.prod())) < 1:
            size = np.maximum(np.round(size * shrink / 8), 1) * 8
        data = data.model_copy(update={"image_size": data.image_size or size.round().astype(int).tolist()})
        return cls(
            ImageCodec.fit(sample, "image", data), ImageCodec.fit(sample, "target", data), half, proportion
        )

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        if "partner" not in examples.places:
            return {"image": self.image.encode(self.pictures(examples))}
        parts = (
            _decoded(examples.take(slice(start, start + DECODED_TOGETHER)), self.half)
            for start in range(0, len(examples), DECODED_TOGETHER)
        )
        images, targets = zip(
            *((self.image.encode(part), self.target.encode(part)) for part in parts), strict=True
        )
        return {"image": np.concatenate(images), "target": np.concatenate(targets)}

    def pictures(self, examples: Examples) -> Examples:
        """New inputs, decoded. One that is about twice as wide as those in training is taken for a pair."""

        def picture(item: Any) -> Image:
            image = open_image(item)
            is_pair = 1.9 < image.width / image.height / self.proportion < 2.1
            return halves(image, self.half)[0] if self.half and is_pair else image

        return _holding(examples, image=parallel_map(picture, examples.items("image")))

    def saved(self) -> dict[str, Any]:
        return {
            "image": asdict(self.image),
            "target": asdict(self.target),
            "half": self.half,
            "proportion": self.proportion,
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls(
            ImageCodec(**saved["image"]), ImageCodec(**saved["target"]), saved["half"], saved["proportion"]
        )


def _decoded(pairs: Examples, half: str | None) -> Examples:
    def both(files: tuple[Any, Any]) -> list[Image]:
        return halves(open_image(files[0]), half) if half else list(map(open_image, files))

    files = zip(pairs.items("image"), pairs.place("partner"), strict=True)
    images, targets = zip(*parallel_map(both, files), strict=True)
    return _holding(pairs, image=images, target=targets)


def _holding(examples: Examples, **pictures: Any) -> Examples:
    media = {name: as_objects(each) for name, each in pictures.items()}
    return Examples(pd.DataFrame(), examples.inputs, examples.origins().to_frame("file"), media=media)
