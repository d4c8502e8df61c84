"""A discriminator that judges each patch of an image apart, so it learns texture and leaves layout to L1.

Reference: Isola et al., CVPR 2017.
"""

import keras

from gradbook.networks.parts import Parts

USUAL_CHANNELS = (32, 64, 128)  # each logit sees 46 pixels a side


def patch_discriminator(channels: int, parts: Parts) -> keras.Model:
    """From an input and a target stacked along `channels`, from 0 to 255, to maps and a logit per patch.

    There is no batch norm, through which the images of a batch would give each other away.
    """
    pair = keras.Input((None, None, channels), name="pair")
    x = keras.layers.Rescaling(1 / 127.5, -1)(pair)
    maps = []
    for width in parts.model.discriminator_channels or USUAL_CHANNELS:
        x = keras.layers.LeakyReLU(0.2)(keras.layers.Conv2D(width, 4, 2, "same", **parts.kernel_options())(x))
        maps.append(x)
    logits = keras.layers.Conv2D(1, 4, padding="same", dtype="float32", **parts.kernel_options(head=True))(x)
    return keras.Model(pair, [*maps, logits], name="discriminator")
