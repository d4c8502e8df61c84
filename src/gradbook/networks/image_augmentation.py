"""The `augment` section as layers for a batch of raw images."""

import keras

from gradbook.nn import layers
from gradbook.params.model import AugmentParams


def image_augmentation(augment: AugmentParams) -> list[keras.Layer]:
    """They belong to the objective, not to the model, so that no saved model carries them.

    Mixup is not among them, since it changes the labels too.
    """
    chosen: list[keras.Layer] = []
    if augment.flip:
        chosen.append(layers.RandomFlip("horizontal"))
    if augment.crop:
        chosen.append(layers.RandomResizedCrop(augment.crop))
    if augment.shift:
        chosen.append(layers.RandomShift(augment.shift))
    if augment.rotation:
        chosen.append(layers.RandomRotation(augment.rotation / 360))
    if augment.colour:
        chosen += [
            kind(augment.colour, (0, 255)) for kind in (layers.RandomBrightness, layers.RandomContrast)
        ]
    if augment.cutout:
        chosen.append(layers.RandomCutout(augment.cutout))
    return chosen
