"""A detector like YOLOv3: a backbone, a path from its coarse maps down to the fine ones, and their heads."""

import math

import keras

from gradbook.features.schema import Feature
from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.pyramid import pyramid
from gradbook.nn.anchors import AnchorGrid
from gradbook.nn.layers import Standardize
from gradbook.nn.layers.boxes import DecodeBoxes

OBJECT_SHARE = 0.01  # objectness starts here, or the first steps would go to unlearning all the empty cells


def yolo(feature: Feature, grid: AnchorGrid, classes: int, parts: Parts) -> keras.Model:
    """From bytes to `slots`, (batch, slots, 4 + 1 + classes): a box, then logits of objectness and class."""
    image = keras.Input(feature.shape, dtype="uint8", name=feature.name)
    maps = pyramid(image, parts.model) if parts.model.pretrained else _backbone(image, feature, parts)
    width = parts.model.embedding or 96

    heads: list[Tensor] = []
    above = None
    for stride in sorted((stride for stride in maps if stride >= min(grid.levels)), reverse=True):
        x = parts.conv(maps[stride], width, size=1)
        if above is not None:  # what the coarser map knows of the surroundings
            x = keras.layers.Add()([x, _doubled(above, like=x)])
        x = above = parts.conv(x, width)
        if stride in grid.levels:
            heads.insert(0, _head(parts.dropout(x), grid.levels[stride], classes))
    slots = keras.layers.Concatenate(axis=1)(heads) if len(heads) > 1 else heads[0]
    return keras.Model(image, DecodeBoxes(grid, name="slots")(slots))


def _backbone(image: Tensor, feature: Feature, parts: Parts) -> dict[int, Tensor]:
    """Each stage halves the image. The first two are single convolutions, since their maps are large."""
    x, maps = Standardize(mean=feature.mean, variance=feature.variance)(image), {}
    for stage, (channels, depth) in enumerate(parts.stages((16, 32, 64, 128, 192), 2), start=1):
        x = parts.conv(x, channels, stride=2)
        for _ in range(depth - 1 if stage > 2 or isinstance(parts.model.depth, list) else 0):
            x = parts.conv(x, channels)
        maps[2**stage] = x
    return maps


def _doubled(x: Tensor, like: Tensor) -> Tensor:
    x = keras.layers.UpSampling2D(2)(x)
    extra = [(0, x.shape[axis] - like.shape[axis]) for axis in (1, 2)]  # where `like` has an odd side
    return keras.layers.Cropping2D(extra)(x) if x.shape != like.shape else x


def _head(x: Tensor, anchors: int, classes: int) -> Tensor:
    convolution = keras.layers.Conv2D(
        anchors * (5 + classes), 1, kernel_initializer=keras.initializers.RandomNormal(0, 0.01)
    )
    x = convolution(x)
    convolution.bias.assign([0, 0, 0, 0, math.log(OBJECT_SHARE), *[0] * classes] * anchors)
    return keras.layers.Reshape((-1, 5 + classes))(x)
