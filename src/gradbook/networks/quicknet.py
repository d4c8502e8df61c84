"""A network for small images that learns in few steps, because it starts from whitened patches."""

import math

import keras
import numpy as np

from gradbook.networks.parts import Parts, Tensor

PATCH = 4


def quicknet(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    x = whitening_stem(x, example)
    for channels in parts.model.channels or [64] * max(1, math.ceil(math.log2(max(x.shape[1:3]) / 8))):
        x = parts.conv(x, channels, stride=2 if max(x.shape[1:3]) > 8 else 1)
        x = parts.conv(x, channels, size=1)  # in a short run, as good as another 3×3 at a ninth of the cost
    return parts.classifier(x, (128,))  # (batch, units)


def whitening_stem(x: Tensor, example: np.ndarray) -> Tensor:
    """A fixed convolution that halves the height and width."""
    filters = whitening_filters(example)
    # The bias stays zero. With one, TensorFlow fuses the ReLU into the convolution.
    stem = keras.layers.Conv2D(filters.shape[-1], PATCH, 2, "same", activation="relu", trainable=False)
    x = stem(x)
    stem.kernel.assign(filters)
    return x


def whitening_filters(images: np.ndarray, count: int = 16) -> np.ndarray:
    """The patches' leading principal components at unit variance, each with its negative for ReLU."""
    channels = images.shape[-1]
    padded = np.pad(images.astype("float64"), ((0, 0), (1, 2), (1, 2), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (PATCH, PATCH, channels), (1, 2, 3))
    patches = windows[:, ::2, ::2].reshape(-1, PATCH * PATCH * channels)
    variances, directions = np.linalg.eigh(patches.T @ patches / len(patches))
    filters = (directions / np.sqrt(variances + 1e-2))[:, -count:]
    return np.hstack([filters, -filters]).reshape(PATCH, PATCH, channels, -1).astype("float32")
