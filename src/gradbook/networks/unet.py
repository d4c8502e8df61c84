"""U-Net: down to coarse features, then up again, taking the details from the way down.

Reference: Ronneberger et al., MICCAI 2015.
"""

import keras

from gradbook.features.schema import Feature
from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.pyramid import pyramid
from gradbook.nn.layers import Standardize
from gradbook.nn.layers.skips import CropLike

USUAL_CHANNELS = (32, 64, 96, 128)  # at strides 2, 4, 8 and 16


def unet(feature: Feature, parts: Parts, outputs: int, name: str) -> keras.Model:
    """From images of bytes, of any size, to `outputs` float32 values for each of their pixels."""
    image = keras.Input((None, None, feature.shape[-1]), dtype="uint8", name=feature.name)
    stages = parts.stages(USUAL_CHANNELS, 1)
    if parts.model.pretrained:
        skips = list(pyramid(image, parts.model, 2 ** len(stages)).values())
    else:
        skips = _way_down(Standardize(mean=feature.mean, variance=feature.variance)(image), parts, stages)
    x = parts.dropout(skips.pop())
    for skip, (channels, depth) in reversed(list(zip(skips, stages, strict=False))):
        x = keras.layers.Conv2DTranspose(channels, 2, 2, **parts.kernel_options())(x)
        x = keras.layers.Concatenate()([CropLike()([x, skip]), skip])
        for _ in range(depth):
            x = parts.conv(x, channels)
    # No map has the image's own size, where convolutions cost most: each vector here draws its own pixels.
    x = keras.layers.Conv2DTranspose(outputs, 4, 2, "same", **parts.kernel_options(head=True))(x)
    return keras.Model(image, CropLike(dtype="float32", name=name)([x, image]), name="network")


def _way_down(x: Tensor, parts: Parts, stages: list[tuple[int, int]]) -> list[Tensor]:
    """A map for each stage, each half the size of the one before."""
    maps: list[Tensor] = []
    for channels, depth in stages:
        x = parts.conv(x, channels, 3 if maps else 5, stride=2)
        for _ in range(depth):
            x = parts.conv(x, channels)
        maps.append(x)
    return maps
