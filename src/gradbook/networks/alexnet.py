"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012), in one tower and without local response normalization.

At 224 pixels it has the paper's sizes. Smaller images get a shorter first stride and narrower layers.
"""

import keras
import numpy as np

from gradbook.networks.parts import Parts, Tensor


def alexnet(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    stride = min(max(max(x.shape[1:3]) // 56, 1), 4)
    widths = parts.model.channels or [width * stride // 4 for width in (96, 256, 384, 384, 256)]
    x = _overlapping_pool(parts.conv(x, widths[0], size=2 * stride + 3, stride=stride))
    for position, channels in enumerate(widths[1:], start=2):
        x = parts.conv(x, channels, size=5 if position == 2 else 3)
        if position in (2, len(widths)):
            x = _overlapping_pool(x)
    return parts.classifier(x, [256 * stride**2] * 2)  # (batch, units)


def _overlapping_pool(x: Tensor) -> Tensor:
    return keras.layers.MaxPool2D(3, 2, "valid" if min(x.shape[1:3]) >= 8 else "same")(x)
