"""What a convolutional network's filters look for."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import ndimage

from gradbook.errors import GradbookError
from gradbook.explain.inputs import Batch
from gradbook.explain.probe import Probe
from gradbook.explain.taps import Tensor, as_array
from gradbook.nn import kernels

STEP = 0.05  # of the pixels' range, as the root mean square of each step of the ascent


def first_kernels(model: keras.Model) -> np.ndarray:
    """The first convolution's kernels as pictures in [0, 1], with zero as grey: (filters, k, k, channels)."""
    for weight in model.weights:
        if weight.name == "kernel" and weight.ndim == 4:
            filters = np.moveaxis(as_array(weight), -1, 0)
            return 0.5 + filters / (2 * np.abs(filters).max(axis=(1, 2, 3), keepdims=True).clip(1e-30))
    raise GradbookError("This network has no convolution over images, and so no filters to show.")


def strongest_channels(
    model: keras.Model, images: Any, layer: str | keras.Layer | None = None, count: int = 8, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The channels of `layer` that peak highest on each image, and their maps.

    The shapes are (examples, count) and (examples, count, rows, columns).
    """
    probe = Probe(model, images, **options)
    site = probe.maps_site(layer)
    maps = np.moveaxis(probe.map(lambda batch: probe.run(batch, site)[1].output), -1, 1)
    channels = np.argsort(-maps.max(axis=(2, 3)), axis=1, kind="stable")[:, :count]
    return channels, np.take_along_axis(maps, channels[:, :, None, None], axis=1)


def preferred_images(
    model: keras.Model,
    images: Any,
    channels: Sequence[int],
    layer: str | keras.Layer | None = None,
    steps: int = 40,
    seed: int = 0,
    **options: Any,
) -> np.ndarray:
    """For each channel of `layer`, an image that raises its mean, by gradient ascent from grey noise.

    `images` only show the size and range of the pixels. The gradient is blurred a little, or the
    ascent finds noise that means nothing to the eye.

    Reference: Erhan et al., 2009.
    """
    probe = Probe(model, images, **options)
    site, (low, high) = probe.maps_site(layer), probe.value_range
    width = probe.visits[site].output.shape[-1]
    if not len(channels) or not np.isin(channels, range(width)).all():
        raise GradbookError(f"{site.layer.name} has the channels 0 to {width - 1}. Name some of those.")

    @probe.repeated
    def slopes(batch: Batch, chosen: np.ndarray) -> Tensor:
        def excitement(values: list[Tensor]) -> Tensor:
            maps = ops.cast(probe.run(probe.with_images(batch, values[0]), site)[1].output, "float32")
            return ops.sum(ops.mean(maps, axis=(1, 2)) * ops.one_hot(chosen, width, dtype="float32"))

        return kernels.gradients(excitement, [batch[probe.position]])[0]

    random, shape = np.random.default_rng(seed), (len(channels), *probe.images.shape[1:])
    pictures, axes = random.uniform(0.4, 0.6, shape), tuple(range(1, len(shape)))
    for _ in range(steps):
        given = low + (high - low) * pictures
        slope = probe.map(slopes, np.asarray(channels), rows=np.zeros(len(given), int), images=given)
        slope = ndimage.gaussian_filter(slope.astype("float64"), 0.7, axes=(1, 2))
        # Behind a ReLU a silent channel has no slope, so it wanders until it fires.
        slope = np.where(slope.any(axis=axes, keepdims=True), slope, random.normal(size=shape))
        pictures = (pictures + STEP * slope / np.sqrt(np.mean(slope**2, axis=axes, keepdims=True))).clip(0, 1)
    return (low + (high - low) * pictures).astype("float32")
