"""The multilayer perceptron."""

import keras
import numpy as np

from gradbook.networks.parts import Parts, Tensor


def mlp(x: Tensor, parts: Parts, example: np.ndarray) -> Tensor:
    x = keras.layers.Flatten()(x)
    for units in (512, 256) if parts.model.units is None else parts.model.units:
        x = parts.dropout(parts.dense(x, units))
    return x  # (batch, units)
