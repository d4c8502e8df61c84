"""Inputs and targets, resized to one shape of bytes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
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
        pairs = train.take(fixed_sample(len(train), MEASURED))
        images, targets = zip(*parallel_map(lambda files: _decoded(files, half), _files(pairs)), strict=True)
        media = {"image": as_objects(images), "target": as_objects(targets)}
        sample = Examples(pd.DataFrame(), pairs.inputs, pairs.origins().to_frame("file"), media=media)
        size = np.median([image.size[::-1] for image in images], axis=0)
        proportion = float(size[1] / size[0])
        if (shrink := USUAL_SIDE / math.sqrt(size.prod())) < 1:
            size = np.maximum(np.round(size * shrink / 8), 1) * 8
        data = data.model_copy(update={"image_size": data.image_size or size.round().astype(int).tolist()})
        return cls(
            ImageCodec.fit(sample, "image", data), ImageCodec.fit(sample, "target", data), half, proportion
        )

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        if "partner" not in examples.places:
            return {"image": self.inputs_and_sizes(examples)[0]}

        def both(files: tuple[Path, Path]) -> tuple[np.ndarray, np.ndarray]:
            image, target = _decoded(files, self.half)
            return self.image.resized(image), self.target.resized(target)

        images, targets = zip(*parallel_map(both, _files(examples)), strict=True)
        return {"image": np.array(images), "target": np.array(targets)}

    def inputs_and_sizes(self, examples: Examples) -> tuple[np.ndarray, list[tuple[int, int]]]:
        """New inputs, encoded, and each one's own width and height.

        One that is about twice as wide as those in training is taken for a pair.
        """

        def one(item: Any) -> tuple[np.ndarray, tuple[int, int]]:
            image = open_image(item)
            if self.half and 1.9 < image.width / image.height / self.proportion < 2.1:
                image = halves(image, self.half)[0]
            return self.image.resized(image), image.size

        found = parallel_map(one, examples.items("image"))
        images = np.array([pixels for pixels, _ in found], np.uint8).reshape(-1, *self.features[0].shape)
        return images, [size for _, size in found]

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


def _files(pairs: Examples) -> Iterator[tuple[Path, Path]]:
    return zip(pairs.items("image"), pairs.place("partner"), strict=True)


def _decoded(files: tuple[Path, Path], half: str | None) -> list[Image]:
    return halves(open_image(files[0]), half) if half else list(map(open_image, files))
