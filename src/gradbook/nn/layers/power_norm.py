"""Taming the largest of a network's pooled features."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("gradbook")
class SignedRoot(keras.Layer):
    """The square root of each value's size, with its sign: power normalization.

        y = x / √(|x| + ε)

    A few channels that fire hard then no longer outvote the rest in a linear classifier. ε keeps the
    slope at 0 finite.

    >>> ops.convert_to_numpy(SignedRoot(epsilon=0.0)(ops.array([[4.0, -16.0]]))).tolist()
    [[2.0, -4.0]]

    Reference: Perronnin, Sánchez and Mensink, ECCV 2010.
    """

    def __init__(self, epsilon: float = 1e-3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.epsilon = epsilon

    def call(self, inputs: Any) -> Any:
        return inputs / ops.sqrt(ops.abs(inputs) + self.epsilon)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"epsilon": self.epsilon}
