"""Penalties on weights, the max-norm constraint, and which weights they are meant for."""

import math
import re
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

_NOT_KERNELS = re.compile(r"bias|(^|_)(gamma|beta|alpha|scale)($|_|:)")


def is_kernel(variable: Any) -> bool:
    """Whether decay is meant for this weight: kernels and embeddings, not biases, scales or slopes.

    Rank alone would not do, since attention's biases and PReLU's slopes can have several axes.
    """
    name = variable.name.rpartition("/")[-1]
    return "kernel" in name or (len(variable.shape) >= 2 and not _NOT_KERNELS.search(name))


class _Penalty(keras.Regularizer):
    def __init__(
        self, strength: float | None, keras_strength: float | None, examples: int, halved: bool
    ) -> None:
        if strength is not None and keras_strength is not None:
            raise ValueError(
                f"`{type(self).__name__.lower()}` is Keras's name for `strength`: give only one."
            )
        self.strength = float(next(value for value in (strength, keras_strength, 0.01) if value is not None))
        if not 0 <= self.strength < math.inf or examples < 1:
            raise ValueError(
                "`strength` must be 0 or more and `examples` 1 or more, "
                f"but they are {self.strength} and {examples}."
            )
        self.examples = int(examples)
        self.halved = halved
        self.factor = self.strength / self.examples / (2 if halved else 1)

    def get_config(self) -> dict[str, Any]:
        return {"strength": self.strength, "examples": self.examples, "halved": self.halved}


@keras.saving.register_keras_serializable("gradbook")
class L1(_Penalty):
    """The LASSO penalty, for a training set of n = `examples`.

        (λ / n)·Σ|w|,   or (λ / 2n)·Σ|w| if `halved`

    With the default n = 1 this is Keras's L1. Gradient steps leave weights jittering about zero;
    for exact zeros give the optimizer `proximal_l1` instead.
    """

    def __init__(
        self,
        strength: float | None = None,
        examples: int = 1,
        halved: bool = False,
        *,
        l1: float | None = None,
    ) -> None:
        super().__init__(strength, l1, examples, halved)

    def __call__(self, weights: Any) -> Any:
        return ops.sum(ops.abs(weights)) * self.factor


@keras.saving.register_keras_serializable("gradbook")
class L2(_Penalty):
    """The ridge penalty, for a training set of n = `examples`.

        (λ / n)·Σw²,   or (λ / 2n)·Σw² if `halved`

    With the default n = 1 this is Keras's L2. The `weight_decay` of PyTorch's SGD and Adam is the
    halved form. Plain SGD turns it into w ← (1 - 2ηλ/n)·w - η·g; Adam does not.

    >>> float(L2(0.5, examples=10)(ops.array([2.0, 4.0])))
    1.0
    """

    def __init__(
        self,
        strength: float | None = None,
        examples: int = 1,
        halved: bool = False,
        *,
        l2: float | None = None,
    ) -> None:
        super().__init__(strength, l2, examples, halved)

    def __call__(self, weights: Any) -> Any:
        return ops.sum(ops.square(weights)) * self.factor


@keras.saving.register_keras_serializable("gradbook")
class MaxNorm(keras.constraints.Constraint):
    """After each step, shrink any unit whose incoming weights are longer than `max_value`.

        w ← w·min(1, max_value / ‖w‖)

    Pass it as a layer's `kernel_constraint`. The norm runs over `axis`: by default every axis but
    the last, which is right for convolutions too. Keras's default, 0, suits only dense layers.

    Reference: Srivastava et al., JMLR 2014.
    """

    def __init__(self, max_value: float = 2, axis: int | Sequence[int] | None = None) -> None:
        if not max_value > 0:
            raise ValueError(f"`max_value` must be above 0, but is {max_value}.")
        self.max_value = max_value
        self.axis = axis

    def __call__(self, weights: Any) -> Any:
        weights = ops.convert_to_tensor(weights)
        axis = tuple(range(max(1, len(weights.shape) - 1))) if self.axis is None else self.axis
        norms = ops.sqrt(ops.sum(ops.square(weights), axis, keepdims=True))
        return weights * (self.max_value / ops.maximum(norms, self.max_value))

    def get_config(self) -> dict[str, Any]:
        return {"max_value": self.max_value, "axis": self.axis}
