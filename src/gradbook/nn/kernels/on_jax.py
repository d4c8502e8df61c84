"""What JAX needs beyond `portable`. XLA fuses the rest by itself."""

from collections.abc import Callable

import jax

from gradbook.nn.kernels.portable import Tensor, Tensors


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    return jax.grad(function)([jax.numpy.asarray(value) for value in values])
