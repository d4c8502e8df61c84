"""Finding the padding of sequences, and keeping it out of what follows.

`keep` is (batch, length), true at real steps. It is passed by hand, since Keras drops its own masks at
any layer that does not declare them, a convolution for one.
"""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype

Tensor = Any


def real_steps(inputs: Tensor, padding: float = 0.0) -> Tensor:
    """True up to each sequence's last step with a value above `padding`. A pause before that is real."""
    filled = ops.greater(inputs, ops.cast(padding, inputs.dtype))
    if len(inputs.shape) > 2:
        filled = ops.any(filled, axis=tuple(range(2, len(inputs.shape))))
    steps = ops.arange(ops.shape(inputs)[1])
    return steps <= ops.max(ops.where(filled, steps, -1), axis=1, keepdims=True)


@keras.saving.register_keras_serializable("gradbook")
class RealSteps(keras.Layer):
    """`keep` for (batch, length, ...) whose ends are filled with `padding`, at every `stride`-th step.

    >>> ops.convert_to_numpy(RealSteps()(ops.array([[7, 0, 3, 0]]))).tolist()
    [[True, True, True, False]]
    """

    def __init__(self, padding: float = 0.0, stride: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.padding, self.stride = padding, stride

    def call(self, inputs: Tensor) -> Tensor:
        return real_steps(inputs, self.padding)[:, :: self.stride]

    def compute_output_spec(self, inputs: Any) -> keras.KerasTensor:
        batch, length = inputs.shape[:2]
        return keras.KerasTensor((batch, length and -(-length // self.stride)), "bool")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"padding": self.padding, "stride": self.stride}


@keras.saving.register_keras_serializable("gradbook")
class ZeroPadded(keras.Layer):
    """Zero the padding of `[x, keep]`, so that a convolution sees past the end what it sees at an edge.

    >>> ops.convert_to_numpy(ZeroPadded()([ops.ones((1, 2, 1)), ops.array([[True, False]])])).tolist()
    [[[1.0], [0.0]]]
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        x, keep = inputs
        return x * ops.cast(keep, x.dtype)[:, :, None]

    def compute_output_shape(self, input_shape: Sequence[Any]) -> Any:
        return input_shape[0]


@keras.saving.register_keras_serializable("gradbook")
class MaskedPooling(keras.Layer):
    """The `mean` or the `max` of each feature of `[x, keep]` over real steps; 0 where there are none.

    Keras's GlobalMaxPooling1D ignores a mask, and its average of an empty sequence is NaN.

    >>> x, keep = ops.array([[[1.0], [3.0], [9.0]]]), ops.array([[True, True, False]])
    >>> [float(MaskedPooling(mode)([x, keep])[0, 0]) for mode in ("mean", "max")]
    [2.0, 3.0]
    """

    def __init__(self, mode: str = "mean", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if mode not in ("mean", "max"):
            raise ValueError(f'`mode` must be "mean" or "max", but is {mode!r}.')
        self.mode = mode

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        x, keep = inputs[0], ops.cast(inputs[1], "bool")[:, :, None]
        if self.mode == "max":
            largest = ops.max(ops.where(keep, x, ops.cast(float("-inf"), x.dtype)), axis=1)
            return ops.where(ops.any(keep, axis=1), largest, ops.zeros_like(largest))
        wide = statistics_dtype(x.dtype)
        weights = ops.cast(keep, wide)
        total = ops.sum(ops.cast(x, wide) * weights, axis=1)
        return ops.cast(total / ops.maximum(ops.sum(weights, axis=1), 1), x.dtype)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0][0], input_shape[0][2])

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """Any of Keras's own masks ends here."""

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": self.mode}


@keras.saving.register_keras_serializable("gradbook")
class PickSteps(keras.Layer):
    """Of `[x, places]`, the steps x[row, places[row]], such as the first subword of each word.

    >>> ops.convert_to_numpy(PickSteps()([ops.array([[[5.0], [6.0], [7.0]]]), ops.array([[2, 0]])])).tolist()
    [[[7.0], [5.0]]]
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        x, places = inputs
        # As a product, whose gradient is another product rather than a scatter.
        chosen = ops.equal(ops.cast(places, "int32")[:, :, None], ops.arange(ops.shape(x)[1], dtype="int32"))
        return ops.matmul(ops.cast(chosen, x.dtype), x)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (*input_shape[1], input_shape[0][2])

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """Any of Keras's own masks ends here."""
