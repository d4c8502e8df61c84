"""ResNet (He et al., 2016): stages of residual blocks, then global average pooling."""

import numpy as np

from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.stems import doubling_widths, stem
from gradbook.nn.layers import ResidualBlock

EXPANSION = 4  # a bottleneck block puts out this many times the width that it works in


def resnet(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    model = parts.model
    x = stem(x, parts, example)
    for stage, (channels, depth) in enumerate(parts.stages(doubling_widths(x, x.shape[-1]), 2)):
        for position in range(depth):
            x = ResidualBlock(
                channels * EXPANSION if model.bottleneck else channels,
                strides=2 if stage and not position else 1,
                bottleneck=channels if model.bottleneck else None,
                skip=model.skip_connections,
                **parts.block_options(),
            )(x)
    return parts.pooled(x)  # (batch, channels)
