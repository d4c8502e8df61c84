"""Images, resized to one shape of bytes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.data.parallel import parallel_map
from gradbook.errors import GradbookError
from gradbook.features.schema import Feature

if TYPE_CHECKING:
    from PIL.Image import Image

    from gradbook.data.examples import Examples, Note
    from gradbook.params.data import DataParams

DEFAULT_SIDE = 64  # larger images shrink to this area, which trains from scratch in minutes on a CPU
SHAPE_SAMPLE = 200
STATISTICS_SAMPLE = 1000  # of files; arrays of the right size are all measured


@dataclass(frozen=True)
class ImageCodec:
    column: str
    height: int
    width: int
    channels: int
    value_range: list[float] | None = None  # black and white, where train came as arrays of other than bytes
    mean: list[float] | None = None
    variance: list[float] | None = None

    @classmethod
    def fit(cls, train: Examples, column: str, data: DataParams) -> ImageCodec:
        items = train.items(column)
        arrays = [item for item in items if isinstance(item, np.ndarray) and item.dtype != np.uint8]
        value_range = _value_range(arrays) if arrays else None
        sample = [item for item in items if item is not None][:SHAPE_SAMPLE]
        if not sample:
            raise GradbookError(f'"{column}" names no image in train. Set it to `ignore` in data.columns.')
        looks = parallel_map(lambda item: _look(open_image(item, 2 * DEFAULT_SIDE, value_range)), sample)
        size = data.image_size or _suitable_size(np.array([size for size, _ in looks]))
        height, width = (size, size) if isinstance(size, int) else size
        channels = data.image_channels or (3 if any(coloured for _, coloured in looks) else 1)
        codec = cls(column, height, width, channels, value_range)

        measured = items if codec._is_encoded(items) else items[:STATISTICS_SAMPLE]
        counts = np.zeros((channels, 256))
        step = max(1, 2**22 // (height * width))
        for start in range(0, len(measured), step):
            pixels = codec._pixels(measured[start : start + step]).reshape(-1, channels)
            counts += [np.bincount(channel, minlength=256) for channel in pixels.T]
        shares, levels = counts / counts.sum(axis=1, keepdims=True), np.arange(256)
        mean = (shares * levels).sum(axis=1)
        variance = (shares * (levels - mean[:, None]) ** 2).sum(axis=1)
        return replace(codec, mean=mean.tolist(), variance=np.maximum(variance, 1.0).tolist())

    def feature(self, name: str) -> Feature:
        mean, variance = tuple(self.mean or ()), tuple(self.variance or ())
        return Feature(name, "image", self._shape, "uint8", (self.column,), mean=mean, variance=variance)

    def encode(self, examples: Examples) -> np.ndarray:
        return self._pixels(examples.items(self.column))

    def losses(self, examples: Examples) -> list[Note]:
        count = (
            sum(item is None for item in examples.items(self.column)) if self.column in examples.table else 0
        )
        text = f'{count:,} rows name no image in "{self.column}", and get a black one.'
        return [{"kind": "missing_files", "text": text, "count": count}] if count else []

    @property
    def _shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def _is_encoded(self, items: np.ndarray) -> bool:
        return items.dtype == np.uint8 and items.shape[1:] == self._shape

    def _pixels(self, items: np.ndarray) -> np.ndarray:
        if self._is_encoded(items):
            return items
        return np.array(parallel_map(self.resized, items), np.uint8).reshape(-1, *self._shape)

    def resized(self, item: Any) -> np.ndarray:
        from PIL.Image import Resampling

        if item is None:
            return np.zeros(self._shape, np.uint8)
        image = open_image(item, 2 * max(self.height, self.width), self.value_range)
        image = image.resize((self.width, self.height), Resampling.BICUBIC, reducing_gap=3.0)
        return np.asarray(image.convert("L" if self.channels == 1 else "RGB")).reshape(self._shape)


def open_image(item: Any, at_least: int | None = None, value_range: list[float] | None = None) -> Image:
    """Grey or RGB, from a path, encoded bytes, an array or a Pillow image."""
    from PIL import Image

    from gradbook.data.images import decode_image, flatten

    if isinstance(item, Path | bytes):
        return decode_image(item, at_least)
    if isinstance(item, Image.Image):
        return flatten(item)
    if item.dtype != np.uint8:
        black, white = _range_of(item, value_range)
        item = np.rint(np.clip((item - black) / (white - black), 0, 1) * 255).astype(np.uint8)
    return flatten(Image.fromarray(item[..., 0] if item.shape[2:] == (1,) else item))


def _range_of(array: np.ndarray, trained: list[float] | None) -> list[float]:
    """The range of train, unless `array` plainly has the other usual one."""
    is_fraction = array.dtype.kind == "f" and array.max() <= 1
    if trained is None:
        return [0.0, 1.0 if is_fraction else 255.0]
    if trained == [0, 1] and array.max() > 2:
        return [0.0, 255.0]
    return [0.0, 1.0] if trained == [0, 255] and is_fraction and np.any(array % 1) else trained


def _value_range(arrays: list[np.ndarray]) -> list[float]:
    low, high = min(float(array.min()) for array in arrays), max(float(array.max()) for array in arrays)
    if low >= 0 and high <= 255:
        return [0.0, 1.0 if high <= 1 else 255.0]
    return [low, max(high, low + 1e-6)]


def _look(image: Image) -> tuple[tuple[int, int], bool]:
    """Its height and width, and whether it has colour."""
    coloured = image.mode == "RGB" and bool(np.ptp(np.asarray(image.resize((32, 32), 0)), axis=2).any())
    return (image.height, image.width), coloured


def _suitable_size(sizes: np.ndarray) -> list[int]:
    """The usual size if that is small; otherwise the usual proportions, in multiples of 8."""
    height, width = np.median(sizes, axis=0)
    if height * width <= DEFAULT_SIDE**2:
        return [round(height), round(width)]
    stretch = np.sqrt(np.median(sizes[:, 0] / sizes[:, 1]))
    return [max(8, 8 * round(DEFAULT_SIDE * factor / 8)) for factor in (stretch, 1 / stretch)]
