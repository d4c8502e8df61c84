"""The two ends of a siamese network: embeddings of unit length, and a classifier of pairs of them."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype


@keras.saving.register_keras_serializable("gradbook")
class UnitNorm(keras.Layer):
    """Scale each vector along the last axis to length 1.

        y = x / √max(Σx², ε)

    Distances then lie between 0 and 2, so a network cannot meet a margin by growing its outputs.
    Zeros stay zeros, with a finite gradient. The sum is taken in float32 even under float16.

    >>> ops.convert_to_numpy(UnitNorm()(ops.array([[0.0, -4.0]]))).tolist()
    [[0.0, -1.0]]

    Reference: Schroff, Kalenichenko and Philbin, CVPR 2015.
    """

    def __init__(self, epsilon: float = 1e-12, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.epsilon = epsilon

    def call(self, inputs: Any) -> Any:
        x = ops.cast(inputs, statistics_dtype(self.compute_dtype))
        squares = ops.sum(ops.square(x), axis=-1, keepdims=True)
        return ops.cast(x / ops.sqrt(ops.maximum(squares, self.epsilon)), self.compute_dtype)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"epsilon": self.epsilon}


@keras.saving.register_keras_serializable("gradbook")
class PairClassifier(keras.Layer):
    """The logit that two embeddings are of one identity, from `[first, second]`.

        z = b + Σₖ wₖ·|firstₖ - secondₖ|

    The two broadcast, so (batch, 1, width) and (1, batch, width) give every pair. It starts out sure
    that equal embeddings are one identity, and undecided at about half the distance of unrelated unit ones.

    Reference: Koch, Zemel and Salakhutdinov, 2015.
    """

    def build(self, input_shape: Sequence[Any]) -> None:
        width = input_shape[0][-1]
        self.slopes = self.add_weight((width,), keras.initializers.Constant(-8 / width**0.5), name="slopes")
        self.bias = self.add_weight((), keras.initializers.Constant(5.0), name="bias")

    def call(self, inputs: Sequence[Any]) -> Any:
        first, second = inputs
        return ops.sum(ops.abs(first - second) * self.slopes, axis=-1) + self.bias

    def compute_output_shape(self, input_shape: Sequence[Any]) -> Any:
        first, second = (shape[:-1] for shape in input_shape)
        return tuple(other if size == 1 else size for size, other in zip(first, second, strict=True))
