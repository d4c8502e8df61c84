"""Every kernel as a formula in `keras.ops`: what the fused versions must agree with.

The optimizer steps update lists of variables of one dtype in place; their coefficients are scalar
tensors of that dtype, computed once per step.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn.replicas import draw_rows

__all__ = [
    "adam_step",
    "batch_norm",
    "compiled",
    "densify",
    "descent_step",
    "dropout",
    "float64_scope",
    "gather",
    "gradients",
    "momentum_step",
    "replica_count",
    "replica_index",
    "rmsprop_step",
    "row_adagrad_step",
    "scale_variables",
    "sum_across_replicas",
    "velocity_step",
]

Tensor = Any
Tensors = Sequence[Any]


def statistics_dtype(dtype: Any) -> str:
    """Sums overflow or lose their digits in 16 bits, so they are taken in float32 at least."""
    return "float64" if keras.backend.standardize_dtype(dtype) == "float64" else "float32"


def batch_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Normalize each channel (the last axis). Returns the output, mean and unbiased variance.

    Only the output may be differentiated.
    """
    return batch_norm_by_sums(x, gamma, beta, epsilon)[:3]


def batch_norm_by_sums(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: float,
    mask: Tensor = None,
    total: Callable[[Tensors], Tensors] = list,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`batch_norm` over the unmasked values, and their count. `total` adds up the shares of a batch.

    Sums and counts add up over uneven and empty shares, which means do not.
    """
    wide = ops.cast(x, gamma.dtype)
    if len(x.shape) != 2:
        wide = ops.reshape(wide, (-1, x.shape[-1]))  # (values, channels)
    keep = None if mask is None else ops.reshape(ops.cast(mask, "bool"), (-1, 1))

    def real(values: Tensor) -> Tensor:
        return values if keep is None else ops.where(keep, values, 0)

    count = ops.shape(wide)[0] if keep is None else ops.sum(ops.cast(keep, "int32"))
    sums, count = total([ops.sum(real(wide), 0), ops.cast(count, wide.dtype)])
    share = 1 / ops.maximum(ops.stop_gradient(count), 1.0)
    mean = sums * share
    centred = wide - mean
    (squares,) = total([ops.sum(ops.square(real(centred)), 0)])
    y = ops.cast(centred * (gamma * ops.rsqrt(squares * share + epsilon)) + beta, x.dtype)
    y = y if len(x.shape) == 2 else ops.reshape(y, ops.shape(x))
    return y, mean, squares / ops.maximum(count - 1, 1.0), count


def dropout(x: Tensor, rate: float, shape: Sequence[Any] | None, seed: Any, rescale: bool) -> Tensor:
    """Zero units with probability `rate`, and divide the rest by 1 - rate if `rescale`.

    `shape` is the shape of the mask, with None first for one row per example; None means x's shape.
    """
    rows, *row_shape = mask_shape(x, shape)

    def draw(count: Any) -> Tensor:
        return keras.random.uniform((count, *row_shape), dtype="float32", seed=seed)

    keep = (draw(1) if rows is None else draw_rows(draw, rows)) >= rate
    return ops.where(keep, x * (1 / (1 - rate)) if rescale else x, ops.zeros((), x.dtype))


def mask_shape(x: Tensor, shape: Sequence[Any] | None) -> tuple[Any, ...]:
    """Fill in each None from x. The result starts with None if all examples share one mask."""
    full = tuple(ops.shape(x))
    if shape is None:
        return full
    row_shape = (actual if size is None else size for size, actual in zip(shape[1:], full[1:], strict=True))
    return (None if shape[0] == 1 else full[0], *row_shape)


def gather(table: Tensor, indices: Tensor) -> Tensor:
    """table[indices], for indices that are known to be in range."""
    return ops.take(table, indices, axis=0)


def scale_variables(variables: Tensors, factor: Tensor) -> None:
    """w ← factor·w"""
    for w in variables:
        w.assign(w * factor)


def descent_step(variables: Tensors, grads: Tensors, rate: Tensor) -> None:
    """w ← w - η·g"""
    for w, g in zip(variables, grads, strict=True):
        w.assign(w - rate * g)


def momentum_step(
    variables: Tensors, grads: Tensors, velocities: Tensors, rate: Tensor, beta: Tensor, nesterov: bool
) -> None:
    """v ← β·v + g, then w ← w - η·v, or with Nesterov's look-ahead w ← w - η·(β·v + g)."""
    for w, g, v in zip(variables, grads, velocities, strict=True):
        velocity = v * beta + g
        v.assign(velocity)
        w.assign(w - rate * (beta * velocity + g if nesterov else velocity))


def velocity_step(
    variables: Tensors, grads: Tensors, velocities: Tensors, rate: Tensor, beta: Tensor, nesterov: bool
) -> None:
    """v ← β·v - η·g, then w ← w + v, or with Nesterov's look-ahead w ← w + β·v - η·g."""
    for w, g, v in zip(variables, grads, velocities, strict=True):
        push = rate * g
        velocity = v * beta - push
        v.assign(velocity)
        w.assign(w + (beta * velocity - push if nesterov else velocity))


def rmsprop_step(
    variables: Tensors, grads: Tensors, squares: Tensors, rate: Tensor, rho: Tensor, epsilon: Tensor
) -> None:
    """s ← ρ·s + (1 - ρ)·g², then w ← w - η·g / (√s + ε)."""
    for w, g, s in zip(variables, grads, squares, strict=True):
        w.assign(w - rate * g / (ops.sqrt(update_average(s, g * g, rho)) + epsilon))


def row_adagrad_step(
    variables: Tensors, grads: Tensors, squares: Tensors, rate: Tensor, epsilon: Tensor
) -> None:
    """s ← s + mean(g²) for each row, then w ← w - η·g / (√s + ε). A sparse g touches only its rows."""
    for w, g, s in zip(variables, map(densify, grads), squares, strict=True):
        total = s + ops.mean(g * g, tuple(range(1, len(w.shape))), keepdims=True)
        s.assign(total)
        w.assign(w - g * (rate / (ops.sqrt(total) + epsilon)))


def adam_step(
    variables: Tensors,
    grads: Tensors,
    means: Tensors,
    squares: Tensors,
    rate: Tensor,
    beta_1: Tensor,
    beta_2: Tensor,
    epsilon: Tensor,
) -> None:
    """Average g into m and g² into s, then w ← w - η·m / (√s + ε). The caller corrects the bias."""
    for w, g, m, s in zip(variables, grads, means, squares, strict=True):
        mean, square = update_average(m, g, beta_1), update_average(s, g * g, beta_2)
        w.assign(w - rate * mean / (ops.sqrt(square) + epsilon))


def update_average(average: Any, value: Tensor, beta: Tensor) -> Tensor:
    """average ← β·average + (1 - β)·value. Returns the new average."""
    updated = (value - average) * (1 - beta) + average
    average.assign(updated)
    return updated


def densify(grad: Tensor) -> Tensor:
    """Turn the sparse gradient of an embedding into a dense one, adding up repeated rows."""
    return ops.convert_to_tensor(grad, sparse=False)


def replica_count() -> int:
    """How many replicas run the calling code, each on its share of the batch."""
    return 1


def replica_index() -> Any:
    """Which of them this is, from 0."""
    return 0


def sum_across_replicas(tensors: Tensors) -> list[Tensor]:
    """Each tensor summed over the replicas. Gradients flow through the sum."""
    return list(tensors)


@contextlib.contextmanager
def float64_scope() -> Iterator[None]:
    """Keep float64 tensors in float64 for a while. On JAX and PyTorch, Keras rounds them by default."""
    mode = keras.config.x64_mode()
    keras.config.set_x64_mode("explicit_x64")
    try:
        yield
    finally:
        keras.config.set_x64_mode(mode)


def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The same function, faster to call many times. Inside it, the batch's size may be unknown."""
    return function


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    """The gradient of the scalar `function(values)` for each value; zeros where it has none."""
    raise NotImplementedError(
        f"Keras's {keras.backend.backend()} backend cannot differentiate. "
        "Set KERAS_BACKEND to tensorflow, jax or torch."
    )
