"""LeNet-5 (LeCun et al., 1998), with max pooling and full connections between its two convolutions."""

import numpy as np

from gradbook.networks.parts import Parts, Tensor


def lenet5(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    for stage, channels in enumerate(parts.model.channels or (6, 16)):
        # The paper pads 28 pixels to 32. Later on, only a map that is too small for the kernel is padded.
        fits = min(x.shape[1:3]) >= (5 if stage else 32)
        x = parts.conv(x, channels, size=5, pool=True, padding="valid" if fits else "same")
    return parts.classifier(x, (120, 84))  # (batch, units)
