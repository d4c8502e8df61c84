"""The classic convolutional network: convolve and pool, then dense layers."""

import math

import keras
import numpy as np

from gradbook.networks.parts import Parts, Tensor


def convnet(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    for channels in parts.model.channels or _stages(x.shape[1:-1]):
        x = parts.conv(x, channels, pool=True)
    x = keras.layers.Flatten()(parts.dropout(x))
    for units in (128,) if parts.model.units is None else parts.model.units:
        x = parts.dropout(parts.dense(x, units))
    return x  # (batch, units)


def _stages(size: tuple[int, ...]) -> list[int]:
    """As many stages as bring the longer side down to 8 or less, and two at least."""
    return [min(32 * 2**stage, 256) for stage in range(max(2, math.ceil(math.log2(max(size) / 8))))]
