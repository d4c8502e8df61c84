"""A pretrained ResNet's feature maps at each stride, for the tasks that ask where things are."""

import keras

from gradbook.data.pretrained import earlier_image, refusal
from gradbook.networks.parts import Tensor
from gradbook.networks.pretrained import loaded, timm_outputs
from gradbook.nn.layers import ResidualBlock
from gradbook.params.model import ModelParams


def pyramid(image: Tensor, model: ModelParams, deepest: int = 32) -> dict[int, Tensor]:
    """By stride, from 2 to `deepest`, maps of (batch, ⌈height / stride⌉, ⌈width / stride⌉, channels).

    `image` is a named input of bytes, grey or RGB, whose sides may be unknown. The stages past `deepest`
    are left off, and `model.fine_tune` counts back from there. `rate_factors` finds the layers, provided
    that the network uses the deepest map.
    """
    if earlier_image(model):
        raise refusal(model, "a gradbook model, but this task takes only timm's ResNets, or null.")
    outputs, weights = timm_outputs(image, model, deepest)
    maps, stride = {}, 2
    for layer, output in outputs.items():
        if isinstance(layer, keras.layers.MaxPool2D):
            stride *= 2
        elif isinstance(layer, ResidualBlock):
            stride *= layer.strides
        if isinstance(layer, keras.layers.Activation | ResidualBlock):
            maps[stride] = output
    return maps | {deepest: loaded(image, maps[deepest], weights, model)}
