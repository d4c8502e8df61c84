"""Cutting a batch's padding off inside the one trace."""

import keras
from keras import ops

from gradbook.training.objective import Tensor


def trimmed(ids: Tensor, *others: Tensor, multiple: int = 4) -> list[Tensor]:
    """`ids`, (batch, steps) and padded at the end with 0, and `others`, without the steps that no row uses.

    Kernels are set up once per shape, so the width is rounded up to a `multiple`. JAX would compile once
    per shape, so there the padding stays.
    """
    if keras.config.backend() == "jax":
        return [ids, *others]
    steps = ops.arange(1, ops.shape(ids)[1] + 1, dtype="int32")
    longest = ops.maximum(ops.max(ops.where(ops.not_equal(ids, 0), steps, 0)), 1)
    width = (longest + multiple - 1) // multiple * multiple
    return [tensor[:, :width] for tensor in (ids, *others)]
