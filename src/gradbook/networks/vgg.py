"""VGG (Simonyan and Zisserman, 2015): stages of 3×3 convolutions, each ending in max pooling."""

import numpy as np

from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.quicknet import whitening_stem
from gradbook.networks.stems import doubling_widths


def vgg(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    if parts.model.whitening:
        x = whitening_stem(x, example)
    for channels, depth in parts.stages(doubling_widths(x, 64 if parts.model.whitening else 32), 2):
        for position in range(1, depth + 1):
            x = parts.conv(x, channels, pool=position == depth)
    return parts.classifier(x, (256,))  # (batch, units)
