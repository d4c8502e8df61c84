"""An encoder that squeezes an example into a code, and a decoder that mirrors it (Hinton et al., 2006)."""

import math

import keras
import numpy as np

from gradbook.features.flat_rows import full_scale
from gradbook.features.schema import Feature
from gradbook.networks.dcgan import usual_channels
from gradbook.networks.parts import Parts, Tensor
from gradbook.nn.layers import Standardize


def autoencoder(
    feature: Feature, architecture: str, units: list[int], parts: Parts, sample: np.ndarray
) -> keras.Model:
    """From the prepared array, through an `encoder` and a `decoder`, to a `code` and a `reconstruction`."""
    # One scale for all values, or a linear network would find the components of their correlations.
    mean, variance = sample.mean(axis=0), np.full(feature.shape, sample.var(axis=0).mean() or 1.0)
    scaling = {"axis": tuple(range(1, sample.ndim)), "mean": mean, "variance": variance}
    widths = parts.model.channels or usual_channels(feature.shape) if architecture == "convnet" else []

    example = keras.Input(feature.shape, dtype=feature.dtype)
    x = Standardize(**scaling)(example)
    for channels in widths:
        x = parts.conv(x, channels, size=4, stride=2)
    smallest = x.shape[1:]
    x = keras.layers.Flatten()(x)
    for each in units:
        x = parts.dropout(parts.dense(x, each))
    encoder = keras.Model(example, parts.head(x, parts.model.code_size, "code"), name="encoder")

    x = code = keras.Input((parts.model.code_size,))
    for each in reversed(units):
        x = parts.dropout(parts.dense(x, each))
    if widths:
        x = _enlarged(
            keras.layers.Reshape(smallest)(parts.dense(x, math.prod(smallest))), widths, feature, parts
        )
    else:
        x = keras.layers.Dense(math.prod(feature.shape), **parts.kernel_options(head=True))(x)
        x = keras.layers.Reshape(feature.shape)(x)
    if feature.kind == "image" and architecture != "linear":
        x = _as_pixels(x, mean / full_scale(feature))
    else:
        x = Standardize(**scaling, invert=True, dtype="float32")(x)
    decoder = keras.Model(code, x, name="decoder")

    given = keras.Input(feature.shape, dtype=feature.dtype, name=feature.name)
    squeezed = encoder(given)
    return keras.Model(given, {"code": squeezed, "reconstruction": decoder(squeezed)}, name="network")


def _enlarged(x: Tensor, widths: list[int], image: Feature, parts: Parts) -> Tensor:
    for channels in reversed(widths[:-1]):
        x = keras.layers.Conv2DTranspose(channels, 4, 2, "same", **parts.kernel_options())(x)
        x = parts.activate(parts.normalize(x))
    height, width, colours = image.shape
    x = keras.layers.Conv2DTranspose(colours, 4, 2, "same", **parts.kernel_options(head=True))(x)
    return keras.layers.Cropping2D(((0, x.shape[1] - height), (0, x.shape[2] - width)))(x)


def _as_pixels(x: Tensor, mean: np.ndarray) -> Tensor:
    """Between black and white, starting from the mean image."""
    mean = mean.clip(0.02, 0.98)
    shift = {"mean": np.log(mean / (1 - mean)), "variance": np.ones(mean.shape)}
    x = Standardize((1, 2, 3), **shift, invert=True, dtype="float32")(x)
    return keras.layers.Rescaling(255.0, dtype="float32")(
        keras.layers.Activation("sigmoid", dtype="float32")(x)
    )
