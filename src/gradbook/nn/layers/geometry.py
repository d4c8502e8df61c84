"""Augmentations that move pixels. Shifts, crops and flips only copy them, so they are exact."""

import math
from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.kernels.portable import statistics_dtype
from gradbook.nn.layers.augmentation import (
    Augmentation,
    Factor,
    cast_back,
    check_choice,
    interval,
    whole_numbers,
)

_FILL_MODES = ("constant", "nearest", "reflect", "wrap")


def _pick(images: Any, rows: Any, columns: Any) -> Any:
    """y[b, i, j] = images[b, rows[b, i], columns[b, j]]"""
    batch, height, width, channels = ops.shape(images)
    examples = ops.arange(batch, dtype="int32")[:, None]
    rows = examples * height + rows
    if images.shape[-1] != 1 or keras.backend.standardize_dtype(images.dtype) != "uint8":
        pixels = ops.reshape(images, (-1, channels))
        return kernels.gather(pixels, (rows * width)[:, :, None] + columns[:, None, :])
    # Single bytes are slow to gather: take whole rows, then whole rows of the transposed images.
    turned = ops.swapaxes(kernels.gather(ops.reshape(images, (-1, width)), rows), 1, 2)
    turned = kernels.gather(ops.reshape(turned, (-1, ops.shape(rows)[1])), examples * width + columns)
    return ops.expand_dims(ops.swapaxes(turned, 1, 2), -1)


def _pad(images: Any, pixels: int, value: float) -> Any:
    """Add a margin all round. With the channels folded into the rows this is three times as fast."""
    _, height, width, channels = ops.shape(images)
    margins = ((0, 0), (pixels, pixels), (pixels * channels, pixels * channels))
    rows = ops.reshape(images, (-1, height, width * channels))
    padded = ops.pad(rows, margins, constant_values=int(value) if value % 1 == 0 else value)
    return ops.reshape(padded, (-1, height + 2 * pixels, width + 2 * pixels, channels))


def _mirror(images: Any, axis: int) -> Any:
    """`ops.flip`, on as few axes as will do, which is several times as fast."""
    shape = ops.shape(images)
    block = math.prod(shape[axis + 1 :])
    folded = ops.reshape(
        images, (-1, shape[axis]) if isinstance(block, int) and block == 1 else (-1, shape[axis], block)
    )
    return ops.reshape(ops.flip(folded, 1), (-1, *shape[1:]))


def _run(uniform: Any, choices: Any, length: Any) -> Any:
    """For each example, `length` consecutive indices that start at one of 0, ..., choices - 1."""
    return whole_numbers(uniform, choices) + ops.arange(length, dtype="int32")


@keras.saving.register_keras_serializable("gradbook")
class RandomShift(Augmentation):
    """Move each image by up to `pixels` whole pixels, along each axis independently.

    `fill_mode` says what enters at the edge, in Keras's words: "constant" (`fill_value`), "nearest",
    "reflect" or "wrap". Keras's RandomTranslation moves by fractions of a pixel, which blurs.
    In PyTorch this is RandomCrop with padding.
    """

    draws = 2
    moves_pixels = True

    def __init__(
        self,
        pixels: int,
        fill_mode: str = "constant",
        fill_value: float = 0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, **kwargs)
        if pixels != int(pixels) or pixels < 0:
            raise ValueError(f"`pixels` must be a whole number from 0, but is {pixels}.")
        check_choice("fill_mode", fill_mode, _FILL_MODES)
        self.pixels = int(pixels)
        self.fill_mode = fill_mode
        self.fill_value = fill_value

    def transform(self, images: Any, uniform: Any) -> Any:
        _, height, width, _ = ops.shape(images)
        rows = _run(uniform[:, :1], 2 * self.pixels + 1, height)
        columns = _run(uniform[:, 1:], 2 * self.pixels + 1, width)
        if self.fill_mode != "constant":
            return _pick(images, self._fold(rows, height), self._fold(columns, width))
        return _pick(_pad(images, self.pixels, self.fill_value), rows, columns)

    def _fold(self, padded_indices: Any, length: Any) -> Any:
        """Send indices in the margin to the pixels that fill it."""
        indices = padded_indices - self.pixels
        if self.fill_mode == "nearest":
            return ops.clip(indices, 0, length - 1)
        if self.fill_mode == "wrap":
            return indices % length
        indices = indices % (2 * length)
        return ops.minimum(indices, 2 * length - 1 - indices)

    def get_config(self) -> dict[str, Any]:
        own = {"pixels": self.pixels, "fill_mode": self.fill_mode, "fill_value": self.fill_value}
        return super().get_config() | own


@keras.saving.register_keras_serializable("gradbook")
class RandomFlip(Augmentation):
    """Mirror each image with probability 1/2, along each axis that `mode` names.

    `mode` is "horizontal", "vertical" or "horizontal_and_vertical". Keras defaults to the last,
    though few photographs keep their meaning upside down.
    """

    draws = 2
    moves_pixels = True

    def __init__(
        self, mode: str = "horizontal", seed: int | None = None, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        check_choice("mode", mode, ("horizontal", "vertical", "horizontal_and_vertical"))
        self.mode = mode

    def transform(self, images: Any, uniform: Any) -> Any:
        batch = ops.shape(images)[0]
        for axis, name in ((1, "vertical"), (2, "horizontal")):
            if name in self.mode:
                # Gathering whole images copies memory in blocks; `where` would go value by value.
                both = ops.concatenate([images, _mirror(images, axis)])
                chosen = ops.arange(batch, dtype="int32") + batch * whole_numbers(uniform[:, axis - 1], 2)
                images = kernels.gather(both, chosen)
        return images

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": self.mode}


@keras.saving.register_keras_serializable("gradbook")
class RandomCrop(Augmentation):
    """Cut a `height` by `width` window from each image: anywhere in training, else at the centre.

    Keras cuts one window for the whole batch. As there, an image that is too small is resized.
    """

    draws = 2
    moves_pixels = True

    def __init__(
        self, height: int, width: int, seed: int | None = None, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        if min(height, width) < 1:
            raise ValueError(f"`height` and `width` must be 1 or more, but are {height} and {width}.")
        self.height = height
        self.width = width

    def call(self, inputs: Any, training: bool = False) -> Any:
        if training:
            return super().call(inputs, training=True)
        return self._apply(inputs, lambda x: self.transform(x, None), lambda x: self.transform_masks(x, None))

    def transform(self, images: Any, uniform: Any, interpolation: str = "bilinear") -> Any:
        _, height, width, channels = ops.shape(images)
        size = (self.height, self.width)
        if any(
            isinstance(have, int) and have < need for have, need in zip((height, width), size, strict=True)
        ):
            x = ops.cast(images, statistics_dtype(images.dtype))
            return cast_back(ops.image.resize(x, size, interpolation, data_format="channels_last"), images)
        if uniform is None:
            top, left = (height - self.height) // 2, (width - self.width) // 2
            centre = images[:, top : top + self.height, left : left + self.width]
            return ops.reshape(centre, (ops.shape(images)[0], *size, channels))
        rows = _run(uniform[:, :1], height - self.height + 1, self.height)
        return _pick(images, rows, _run(uniform[:, 1:], width - self.width + 1, self.width))

    def transform_masks(self, masks: Any, uniform: Any) -> Any:
        return self.transform(masks, uniform, "nearest")

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self.data_format == "channels_first":
            return (*input_shape[:-2], self.height, self.width)
        return (*input_shape[:-3], self.height, self.width, input_shape[-1])

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        if not isinstance(inputs, dict):
            return keras.KerasTensor(self.compute_output_shape(inputs.shape), inputs.dtype)
        cropped = {"images", "segmentation_masks"} & inputs.keys()
        return super().compute_output_spec(inputs) | {k: self.compute_output_spec(inputs[k]) for k in cropped}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"height": self.height, "width": self.width}


class _Warp(Augmentation):
    """An affine map about the centre. A subclass writes `_matrix`."""

    moves_pixels = True

    def __init__(
        self,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        check_choice("fill_mode", fill_mode, _FILL_MODES)
        check_choice("interpolation", interpolation, ("nearest", "bilinear"))
        self.fill_mode = fill_mode
        self.interpolation = interpolation
        self.fill_value = fill_value
        self.supports_jit = keras.backend.backend() != "tensorflow"  # XLA lacks TensorFlow's warp

    def _matrix(self, uniform: Any, x: Any, y: Any) -> list[Any]:
        """The six entries that send a pixel of the output to its place in the input. (x, y) is the centre."""
        raise NotImplementedError

    def transform(self, images: Any, uniform: Any, interpolation: str | None = None) -> Any:
        y, x = ((ops.cast(size, "float32") - 1) / 2 for size in ops.shape(images)[1:3])
        zero = ops.zeros_like(uniform[:, 0])
        warped = ops.image.affine_transform(
            ops.cast(images, statistics_dtype(images.dtype)),
            ops.stack([*self._matrix(uniform, x, y), zero, zero], axis=1),
            interpolation or self.interpolation,
            self.fill_mode,
            self.fill_value,
            data_format="channels_last",
        )
        return cast_back(warped, images)

    def transform_masks(self, masks: Any, uniform: Any) -> Any:
        return self.transform(masks, uniform, "nearest")  # a blend of two classes is no class

    def get_config(self) -> dict[str, Any]:
        names = ("factor", "fill_mode", "interpolation", "fill_value")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("gradbook")
class RandomRotation(_Warp):
    """Turn each image about its centre by 2π·u, with u ~ Uniform(-factor, factor).

    As in Keras, `factor` is a share of a full turn, or a pair of them; PyTorch counts degrees.
    `fill_mode`, `interpolation` and `fill_value` are Keras's too.
    """

    def __init__(self, factor: Factor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.factor = interval(factor)

    def _matrix(self, uniform: Any, x: Any, y: Any) -> list[Any]:
        low, high = self.factor
        angle = 2 * math.pi * (low + (high - low) * uniform[:, 0])
        cos, sin = ops.cos(angle), ops.sin(angle)
        return [cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y]


@keras.saving.register_keras_serializable("gradbook")
class RandomResizedCrop(_Warp):
    """Cut a window from anywhere in each image, and stretch it back to the image's size.

    Its height and width are each 1 - u of the image's, with its own u ~ Uniform(0, factor).
    PyTorch's draws an area and an aspect ratio instead.
    """

    draws = 4

    def __init__(self, factor: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= factor < 1:
            raise ValueError(f"`factor` must be at least 0 and below 1, but is {factor}.")
        self.factor = factor

    def _matrix(self, uniform: Any, x: Any, y: Any) -> list[Any]:
        across, down = self.factor * uniform[:, 0], self.factor * uniform[:, 1]  # the shares cut off
        left, top = 2 * x * across * uniform[:, 2], 2 * y * down * uniform[:, 3]
        return [1 - across, 0 * left, left, 0 * top, 1 - down, top]
