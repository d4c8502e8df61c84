"""What JAX needs beyond `portable`. XLA fuses the rest by itself."""

import contextlib
from collections.abc import Callable, Iterator

import jax

from gradbook.nn.kernels import portable
from gradbook.nn.kernels.portable import Tensor, Tensors


@contextlib.contextmanager
def float64_scope() -> Iterator[None]:
    explicit = jax.config.jax_explicit_x64_dtypes
    with portable.float64_scope():
        try:
            with jax.enable_x64():
                yield
        finally:  # Keras turns this flag on, and never off
            jax.config.update("jax_explicit_x64_dtypes", explicit)


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    return jax.grad(function)([jax.numpy.asarray(value) for value in values])
