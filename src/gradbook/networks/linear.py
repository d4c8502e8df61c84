"""No hidden layer: linear, logistic or softmax regression on the inputs themselves."""

from typing import Any

import keras
import numpy as np

from gradbook.networks.parts import Parts


def linear(x: Any, parts: Parts, example: np.ndarray) -> Any:
    return parts.dropout(keras.layers.Flatten()(x))
