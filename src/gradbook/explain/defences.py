"""Preprocessing that may wipe out a perturbation. Each takes and gives a batch of pixels in [0, 1]."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

from gradbook.errors import GradbookError

Defence = Callable[[np.ndarray], np.ndarray]


def reduce_bits(bits: int) -> Defence:
    """Round each value to one of 2^bits levels.

    Reference: Xu, Evans and Qi, NDSS 2018.
    """
    if bits not in range(1, 9):
        raise GradbookError(f"A pixel can keep 1 to 8 bits, not {bits}.")
    top = 2**bits - 1
    return lambda images: np.rint(images * top) / top


def median_filter(size: int) -> Defence:
    """Replace each value by the median of the square around it.

    Reference: Xu, Evans and Qi, NDSS 2018.
    """
    if size not in range(2, 16):
        raise GradbookError(f"A median filter is 2 to 15 pixels wide, not {size}.")
    return lambda images: ndimage.median_filter(images, size, axes=(1, 2))


def jpeg(quality: int) -> Defence:
    """Compress each image and read it back.

    Reference: Dziugaite, Ghahramani and Roy, 2016.
    """
    if quality not in range(1, 101):
        raise GradbookError(f"JPEG's quality runs from 1 to 100, not {quality}.")

    def recoded(image: np.ndarray) -> np.ndarray:
        pixels, file = np.rint(255 * image).astype("uint8"), io.BytesIO()
        Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(
            file, "jpeg", quality=quality
        )
        return np.asarray(Image.open(file), "float32").reshape(image.shape) / 255

    return lambda images: np.array([recoded(image) for image in images])
