"""PyTorch's fused kernels. `portable` says what each one computes."""

from collections.abc import Callable

import keras
import torch
from keras import ops

from gradbook.nn.kernels import portable
from gradbook.nn.kernels.portable import Tensor, Tensors
from gradbook.nn.kernels.word_masks import dropout_kernel


def _tensors(variables: Tensors) -> list[Tensor]:
    return [variable.value for variable in variables]


def batch_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    rows = x.reshape(-1, x.shape[-1])
    if len(rows) < 2:  # which the kernel refuses
        return portable.batch_norm(x, gamma, beta, epsilon)
    mean, variance = torch.zeros_like(gamma), torch.zeros_like(gamma)  # a momentum of 1 overwrites them
    y = torch.nn.functional.batch_norm(rows, mean, variance, gamma, beta, True, 1.0, epsilon)
    return y.reshape(x.shape), mean, variance


dropout = dropout_kernel(
    lambda shape, seed: keras.random.randint(shape, -(2**31), 2**31, "int32", seed),
    lambda words, dtype: words.view(getattr(torch, dtype)),
)


def gather(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices.reshape(-1)).reshape(*indices.shape, *table.shape[1:])


@torch.no_grad()
def scale_variables(variables: Tensors, factor: Tensor) -> None:
    torch._foreach_mul_(_tensors(variables), factor.item())


@torch.no_grad()
def descent_step(variables: Tensors, grads: Tensors, rate: Tensor) -> None:
    torch._foreach_add_(_tensors(variables), list(grads), alpha=-rate.item())


@torch.no_grad()
def velocity_step(
    variables: Tensors, grads: Tensors, velocities: Tensors, rate: Tensor, beta: Tensor, nesterov: bool
) -> None:
    scale_variables(velocities, beta)
    descent_step(velocities, grads, rate)
    torch._foreach_add_(_tensors(variables), _tensors(velocities), alpha=beta.item() if nesterov else 1)
    if nesterov:
        descent_step(variables, grads, rate)


@torch.no_grad()
def rmsprop_step(
    variables: Tensors, grads: Tensors, squares: Tensors, rate: Tensor, rho: Tensor, epsilon: Tensor
) -> None:
    _normalized_step(variables, list(grads), list(grads), squares, rate, rho, epsilon)


@torch.no_grad()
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
    torch._foreach_lerp_(_tensors(means), list(grads), 1 - beta_1.item())
    _normalized_step(variables, _tensors(means), list(grads), squares, rate, beta_2, epsilon)


def _normalized_step(
    variables: Tensors,
    directions: list[Tensor],
    grads: list[Tensor],
    squares: Tensors,
    rate: Tensor,
    beta: Tensor,
    epsilon: Tensor,
) -> None:
    """Average g² into s, then w ← w - η·direction / (√s + ε)."""
    scale_variables(squares, beta)
    torch._foreach_addcmul_(_tensors(squares), grads, grads, 1 - beta.item())
    roots = torch._foreach_sqrt(_tensors(squares))
    torch._foreach_add_(roots, epsilon.item())
    torch._foreach_addcdiv_(_tensors(variables), directions, roots, -rate.item())


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    tensors = [ops.convert_to_tensor(value).detach().requires_grad_() for value in values]
    with torch.enable_grad():
        return list(torch.autograd.grad(function(tensors), tensors, materialize_grads=True))
