"""PyTorch's fused kernels. `portable` says what each one computes."""

from collections.abc import Callable

import torch
from keras import ops

from gradbook.nn.kernels.portable import Tensor, Tensors


def gradients(function: Callable[[list[Tensor]], Tensor], values: Tensors) -> list[Tensor]:
    tensors = [ops.convert_to_tensor(value).detach().requires_grad_() for value in values]
    with torch.enable_grad():
        return list(torch.autograd.grad(function(tensors), tensors, materialize_grads=True))
