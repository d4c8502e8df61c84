"""Inception (Szegedy et al., 2015): stages of Inception blocks, then global average pooling."""

import keras
import numpy as np

from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.stems import doubling_widths, stem
from gradbook.nn.layers import InceptionBlock


def inception(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    x = stem(x, parts, example)
    for stage, (channels, depth) in enumerate(parts.stages(doubling_widths(x, 64), 2)):
        if stage:
            x = keras.layers.MaxPool2D(3, 2, "same")(x)
        eighth = max(channels // 8, 1)
        widths = (2 * eighth, max(channels - 4 * eighth, 1), eighth, eighth)  # as in the paper's first block
        for _ in range(depth):
            x = InceptionBlock(widths, **parts.block_options())(x)
    return parts.pooled(x)  # (batch, channels)
