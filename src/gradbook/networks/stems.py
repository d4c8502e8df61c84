"""How VGG, Inception and ResNet begin, and how many stages suit what is left of the image."""

import math

import keras
import numpy as np

from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.quicknet import whitening_stem

SMALL_SIDE = 64  # up to here an image cannot spare three quarters of its rows


def stem(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    """Whitened patches on request; otherwise the papers' stem for large images, or their one for CIFAR."""
    if parts.model.whitening:
        return whitening_stem(x, example)
    if max(x.shape[1:3]) <= SMALL_SIDE:
        return parts.conv(x, (parts.model.channels or [32])[0])
    x = parts.conv(x, (parts.model.channels or [64])[0], size=7, stride=2)
    return keras.layers.MaxPool2D(3, 2, "same")(x)


def doubling_widths(x: Tensor, first: int) -> list[int]:
    """One for the size of `x`, and one for each halving that brings it down to 8 pixels or less."""
    halvings = max(1, math.ceil(math.log2(max(x.shape[1:3]) / 8)))
    return [min(first * 2**stage, 512) for stage in range(halvings + 1)]
