"""What JAX does better than `portable`, which says what each one computes. XLA fuses the rest."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax

from gradbook.nn.kernels import portable
from gradbook.nn.kernels.portable import Tensor, Tensors
from gradbook.nn.kernels.word_masks import dropout_kernel

dropout = dropout_kernel(
    lambda shape, seed: jax.random.bits(seed.next(), shape, "uint32").view("int32"),
    lambda words, dtype: words.view(dtype),
)


@functools.partial(jax.custom_vjp, nondiff_argnums=(3,))
def batch_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    return portable.batch_norm(x, gamma, beta, epsilon)


def _batch_norm_forward(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Any, Tensors]:
    y, mean, variance = portable.batch_norm(x, gamma, beta, epsilon)
    return (y, mean, variance), (x, gamma, mean, variance)


def _batch_norm_backward(epsilon: float, saved: Tensors, grads: Tensors) -> tuple[Tensor, ...]:
    """The three paths folded into two sums, where automatic differentiation takes four."""
    x, gamma, mean, variance = saved
    count = max(1, x.size // x.shape[-1])
    dy, wide = (values.reshape(-1, x.shape[-1]).astype(gamma.dtype) for values in (grads[0], x))
    inverse = jax.lax.rsqrt(variance * ((count - 1) / count) + epsilon)
    x_hat = (wide - mean) * inverse
    dbeta, dgamma = dy.sum(0), (dy * x_hat).sum(0)
    dx = (dy - dbeta / count - x_hat * (dgamma / count)) * (gamma * inverse)
    return dx.astype(x.dtype).reshape(x.shape), dgamma, dbeta


batch_norm.defvjp(_batch_norm_forward, _batch_norm_backward)


@contextlib.contextmanager
def float64_scope() -> Iterator[None]:
    explicit = jax.config.values["jax_explicit_x64_dtypes"]
    with portable.float64_scope():
        try:
            with jax.enable_x64():
                yield
        finally:  # Keras turns this flag on, and never off
            jax.config.update("jax_explicit_x64_dtypes", explicit)


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    return jax.grad(function)([jax.numpy.asarray(value) for value in values])
