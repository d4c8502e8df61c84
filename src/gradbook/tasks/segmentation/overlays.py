"""Classes as colours over their image."""

import colorsys

import numpy as np
from PIL import Image

from gradbook.data.masks import IGNORED, MaskCoding

GOLDEN = 0.618  # steps of this share of the colour wheel stay far from all earlier ones


def class_colours(coding: MaskCoding) -> np.ndarray:
    """(256, 3) bytes: the masks' own colours where they have any. What is ignored is white."""
    numbers = np.arange(len(coding.names))
    own = np.asarray(coding.image(coding.write(numbers[None])).convert("RGB"))[0]
    colours = np.full((IGNORED + 1, 3), 255, np.uint8)
    made = [
        colorsys.hsv_to_rgb(number * GOLDEN % 1, 0.9, 255 - 70 * (number % 3)) for number in numbers.tolist()
    ]
    colours[numbers] = own if np.ptp(own, axis=1).any() else [(0, 0, 0), *made[:-1]]
    return colours


def overlay(picture: Image.Image, classes: np.ndarray, colours: np.ndarray) -> Image.Image:
    return Image.blend(picture.convert("RGB"), Image.fromarray(colours[classes]), 0.55)
