"""Images and masks as arrays of one shape: resized to it, or at their own size in its top left corner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from PIL import Image

from gradbook.data.examples import Examples, as_objects
from gradbook.data.masks import MaskCoding
from gradbook.data.parallel import parallel_map
from gradbook.data.prepared import Arrays
from gradbook.errors import GradbookError
from gradbook.features.image import ImageCodec, open_image
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Target
from gradbook.params import Params

MAX_CANVAS = 2**26  # pixels


class MaskPreprocessing(Preprocessing):
    """`size` says how much of `image` and `mask` is the example. Copies of it fill the rest."""

    def __init__(self, image: ImageCodec, coding: MaskCoding, resizes: bool, largest: list[int]) -> None:
        self.image, self.coding, self.resizes = image, coding, resizes
        self.largest = largest  # the greatest height and width in the data, before any resizing
        self.canvas = (image.height, image.width)
        self.features = [image.feature("image")]
        self.targets = [Target("mask", "array", "mask", tuple(coding.names))]
        self.inputs, self.settings = {"image": "image"}, {}

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        data = params.data
        image = ImageCodec.fit(train, "image", data)
        if not data.image_size:
            height, width = train.settings["largest"]
            if height * width > MAX_CANVAS:
                raise GradbookError(
                    f"The images reach {height:,} by {width:,} pixels, past the limit of {MAX_CANVAS:,} for "
                    "training. Cut them into pieces, or shrink them with data.image_size."
                )
            image = replace(image, height=height, width=width)
        return cls(image, train.settings["coding"], bool(data.image_size), train.settings["largest"])

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        masks = examples.place("partner") if "partner" in examples.places else [None] * len(examples)
        pairs = zip(examples.items("image"), masks, strict=True)
        rows = parallel_map(lambda pair: self._row(*pair), pairs, 16 * self.image.height * self.image.width)
        return {name: np.stack([row[name] for row in rows]) for name in rows[0]}

    def whole(self, examples: Examples) -> Arrays:
        """For prediction: each `image` uncut, so that they may differ in `size`, and its `original` size."""

        def read(item: Any) -> tuple[np.ndarray, tuple[int, int]]:
            return self.pixels(picture := self.picture(item)), (picture.height, picture.width)

        images, originals = zip(*parallel_map(read, examples.items("image")), strict=True)
        sizes = [image.shape[:2] for image in images]
        return {"image": as_objects(images), "size": np.array(sizes), "original": np.array(originals)}

    def picture(self, item: Any) -> Image.Image:
        """At its original size."""
        return open_image(item, value_range=self.image.value_range)

    def pixels(self, picture: Image.Image) -> np.ndarray:
        """(height, width, channels), at the scale that the network knows."""
        if self.resizes:
            picture = picture.resize(self.canvas[::-1], Image.Resampling.BICUBIC, reducing_gap=3.0)
        return np.atleast_3d(np.asarray(picture.convert("L" if self.image.channels == 1 else "RGB")))

    def _row(self, item: Any, mask_path: Any) -> dict[str, np.ndarray]:
        picture = self.picture(item)
        pixels = self.pixels(picture)[: self.image.height, : self.image.width]
        row = {"image": self._filled(pixels), "size": np.array(pixels.shape[:2], np.int32)}
        if mask_path is None:
            return row
        mask = self.coding.read(mask_path)
        if mask.shape[::-1] != picture.size:
            raise GradbookError(
                f"{mask_path} is {mask.shape[1]} by {mask.shape[0]} pixels, but {item} is {picture.width} by "
                f"{picture.height}. A mask needs the size of its image, as that is shown upright."
            )
        return row | {"mask": self._filled(resize_mask(mask, self.canvas) if self.resizes else mask)}

    def _filled(self, array: np.ndarray) -> np.ndarray:
        """With copies, so that a tile from anywhere on the canvas is worth training on."""
        lacking = [(0, side - have) for side, have in zip(self.canvas, array.shape, strict=False)]
        return np.pad(array, lacking + [(0, 0)] * (array.ndim - 2), "wrap")

    def with_room_for(self, today: Self) -> Self:
        """Masks are read as they are spelt today, into this model's order of the classes."""
        values = dict(zip(today.coding.names, today.coding.values, strict=True))
        coding = replace(today.coding, names=self.coding.names, values=[values[n] for n in self.coding.names])
        height, width = self.canvas if self.resizes else map(max, self.canvas, today.largest)
        return type(self)(
            replace(self.image, height=height, width=width), coding, self.resizes, today.largest
        )

    def saved(self) -> dict[str, Any]:
        sizing = {"resizes": self.resizes, "largest": self.largest}
        return {"image": asdict(self.image), "coding": asdict(self.coding), **sizing}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls(
            ImageCodec(**saved["image"]), MaskCoding(**saved["coding"]), saved["resizes"], saved["largest"]
        )


def middles(arrays: Arrays, side: int) -> Arrays:
    """The examples, cut to at most `side` pixels a side."""
    canvas = np.array(arrays["mask"].shape[1:])
    size = np.minimum(canvas, side)
    top, left = (canvas - size) // 2
    cut = {name: arrays[name][:, top : top + size[0], left : left + size[1]] for name in ("image", "mask")}
    return {**arrays, **cut, "size": np.full_like(arrays["size"], size)}


def unpadded(arrays: Arrays, name: str) -> Iterator[np.ndarray]:
    """Each example's own part of `image` or `mask`."""
    for array, (height, width) in zip(arrays[name], arrays["size"], strict=True):
        yield array[:height, :width]


def resize_mask(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """By the nearest pixel: halfway between class 1 and class 3 does not lie class 2."""
    return np.asarray(Image.fromarray(mask).resize((size[1], size[0]), Image.Resampling.NEAREST))
