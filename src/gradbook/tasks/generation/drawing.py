"""Running a generator."""

import keras
import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.training.inference import infer
from gradbook.training.trainer import DivergedError


def drawn_by(generator: keras.Model, inputs: Arrays) -> np.ndarray:
    """Bytes of (rows, height, width, channels)."""
    (pixels,) = infer(generator, inputs).values()
    if not np.isfinite(pixels).all():
        raise DivergedError("The generator's outputs overflow. Lower train.learning_rate.")
    return np.rint(pixels).astype(np.uint8)
