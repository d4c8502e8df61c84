"""What all image augmentations share, and those that change values and leave positions alone."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype
from gradbook.nn.replicas import draw_rows

Factor = float | Sequence[float]


class Augmentation(keras.Layer):
    """A random change to images, drawn for each example and made only when `training=True`.

    It takes a batch, one image, or a dict with "images", whose "segmentation_masks" move with them.
    Images keep their dtype, so uint8 stays a quarter of the size until it is standardized.
    A subclass sets `draws` and writes `transform`.
    """

    draws = 1  # uniform numbers per example
    moves_pixels = False

    def __init__(self, seed: int | None = None, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.supports_masking = True
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)
        self.data_format = data_format or keras.config.image_data_format()
        check_choice("data_format", self.data_format, ("channels_last", "channels_first"))

    def transform(self, images: Any, uniform: Any) -> Any:
        """Change images (batch, height, width, channels) as `uniform` (batch, draws), in [0, 1), says."""
        raise NotImplementedError

    def transform_masks(self, masks: Any, uniform: Any) -> Any:
        return self.transform(masks, uniform)

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs

        def draw(rows: Any) -> Any:
            return keras.random.uniform((rows, self.draws), dtype="float32", seed=self.seed_generator)

        images = inputs["images"] if isinstance(inputs, dict) else inputs
        uniform = draw_rows(draw, ops.shape(images)[0]) if len(images.shape) == 4 else draw(1)
        return self._apply(
            inputs, lambda x: self.transform(x, uniform), lambda x: self.transform_masks(x, uniform)
        )

    def _apply(self, inputs: Any, to_images: Callable[[Any], Any], to_masks: Callable[[Any], Any]) -> Any:
        if not isinstance(inputs, dict):
            return self._as_batch(to_images, inputs)
        outputs = {**inputs, "images": self._as_batch(to_images, inputs["images"])}
        if self.moves_pixels and "bounding_boxes" in inputs:
            raise ValueError(f"{type(self).__name__} does not move bounding boxes. Use Keras's layer.")
        if self.moves_pixels and "segmentation_masks" in inputs:
            outputs["segmentation_masks"] = self._as_batch(to_masks, inputs["segmentation_masks"])
        return outputs

    def _as_batch(self, change: Callable[[Any], Any], images: Any) -> Any:
        """Apply `change`, which takes a batch with channels last, to images in the caller's layout."""
        if len(images.shape) == 3:
            return self._as_batch(change, images[None])[0]
        if len(images.shape) != 4:
            raise ValueError(
                f"{type(self).__name__} takes images of shape (batch, height, width, channels), "
                f"or one image without the batch axis, but got shape {tuple(images.shape)}."
            )
        if self.data_format == "channels_first":
            return ops.transpose(change(ops.transpose(images, (0, 2, 3, 1))), (0, 3, 1, 2))
        return change(images)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        return keras.tree.map_structure(lambda x: keras.KerasTensor(x.shape, x.dtype), inputs)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"seed": self.seed, "data_format": self.data_format}


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"`{name}` must be one of {', '.join(map(repr, choices))}, but is {value!r}.")


def interval(factor: Factor) -> tuple[float, float]:
    """A pair as it is; one number f as (-f, f)."""
    ends = np.atleast_1d(factor).astype(float)
    if ends.shape not in ((1,), (2,)) or not (np.abs(ends) <= 1).all():
        raise ValueError(f"`factor` must be a number or a pair, between -1 and 1, but is {factor!r}.")
    low, high = sorted(ends.tolist() if len(ends) == 2 else [-ends.item(), ends.item()])
    return low, high


def whole_numbers(uniform: Any, count: Any) -> Any:
    """Turn draws from [0, 1) into draws from 0, 1, ..., count - 1."""
    return ops.cast(uniform * (count if isinstance(count, int) else ops.cast(count, "float32")), "int32")


def cast_back(values: Any, images: Any) -> Any:
    """Cast to the images' dtype, rounding and saturating if that is an integer."""
    dtype = keras.backend.standardize_dtype(images.dtype)
    if keras.backend.is_int_dtype(dtype):
        values = ops.clip(ops.round(values), float(np.iinfo(dtype).min), float(np.iinfo(dtype).max))
    return ops.cast(values, dtype)


class _ValueAugmentation(Augmentation):
    def __init__(
        self,
        factor: Factor,
        value_range: Sequence[float] | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, **kwargs)
        interval(factor)
        if value_range is not None and np.shape(value_range) != (2,):
            raise ValueError(f"`value_range` must be a pair such as (0, 255), but is {value_range!r}.")
        self.factor = factor
        self.value_range = None if value_range is None else tuple(sorted(value_range))

    def _finish(self, values: Any, images: Any) -> Any:
        return cast_back(ops.clip(values, *self.value_range) if self.value_range else values, images)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"factor": self.factor, "value_range": self.value_range}


@keras.saving.register_keras_serializable("gradbook")
class RandomBrightness(_ValueAugmentation):
    """Add one number to a whole image.

        y = x + u·(high - low),   u ~ Uniform(-factor, factor)

    (low, high) is `value_range`, to which y is clipped. Without one, uint8 images run from 0 to 255
    and any other image from its own darkest to its brightest value, unclipped. Keras assumes 0 to
    255, which turns images in [0, 1] black or white. PyTorch's ColorJitter multiplies instead.
    """

    def transform(self, images: Any, uniform: Any) -> Any:
        x = ops.cast(images, statistics_dtype(images.dtype))
        if self.value_range:
            span = self.value_range[1] - self.value_range[0]
        elif keras.backend.standardize_dtype(images.dtype) == "uint8":
            span = 255.0
        else:
            # `initial` lets a replica's share of the batch be empty.
            span = ops.max(x, (1, 2, 3), True, initial=-np.inf) - ops.min(x, (1, 2, 3), True, initial=np.inf)
        low, high = interval(self.factor)
        share = ops.cast(low + (high - low) * uniform, x.dtype)[:, None, None]
        return self._finish(x + share * span, images)


@keras.saving.register_keras_serializable("gradbook")
class RandomContrast(_ValueAugmentation):
    """Stretch each channel of an image about its mean.

        y = mean + u·(x - mean),   u ~ Uniform(1 - lower, 1 + upper)

    `factor` is (lower, upper), or one number for both. y is clipped to `value_range` if there is one;
    Keras clips to 0 to 255 by default, which cuts off the negative half of standardized images.
    """

    def transform(self, images: Any, uniform: Any) -> Any:
        x = ops.cast(images, statistics_dtype(images.dtype))
        lower, upper = np.abs(np.broadcast_to(self.factor, 2)).tolist()
        stretch = ops.cast(1 - lower + (lower + upper) * uniform, x.dtype)[:, None, None]
        return self._finish(x * stretch + ops.mean(x, (1, 2), keepdims=True) * (1 - stretch), images)


@keras.saving.register_keras_serializable("gradbook")
class RandomCutout(Augmentation):
    """Fill a square of `size` pixels a side with `fill_value`.

    Its centre is any pixel, so part of it may lie outside the image. The RandomErasing of Keras
    and PyTorch draws the patch's size too.

    Reference: DeVries and Taylor, 2017.
    """

    draws = 2

    def __init__(self, size: int, fill_value: float = 0, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed, **kwargs)
        if size != int(size) or size < 0:
            raise ValueError(f"`size` counts pixels, so it must be a whole number from 0, but is {size}.")
        self.size = int(size)
        self.fill_value = fill_value

    def transform(self, images: Any, uniform: Any) -> Any:
        def covered(draws: Any, length: Any) -> Any:  # (batch, length)
            offsets = ops.arange(length, dtype="int32") - whole_numbers(draws, length) + self.size // 2
            return (offsets >= 0) & (offsets < self.size)

        _, height, width, _ = ops.shape(images)
        rows, columns = covered(uniform[:, :1], height), covered(uniform[:, 1:], width)
        square = rows[:, :, None, None] & columns[:, None, :, None]
        return ops.where(square, ops.cast(self.fill_value, images.dtype), images)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size, "fill_value": self.fill_value}
