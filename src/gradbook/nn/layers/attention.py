"""Attention: a weighted mean of values, with weights that say how well each key suits a query.

A mask is (batch, length), true at real steps. Masked keys get a weight of exactly 0.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.initializers import Xavier

Tensor = Any
_HIDDEN = -1e4  # exp of it is 0 in every float type, and it is finite in float16


def hiding_bias(visible: Tensor, dtype: str) -> Tensor:
    """What to add to scores so that softmax ignores all but the visible ones."""
    return (1 - ops.cast(visible, dtype)) * _HIDDEN


def dot_product_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> tuple[Any, Any]:
    """softmax(Q·Kᵀ / √size + bias)·V, and the weights. All are (batch, heads, length, size).

    Reference: Vaswani et al., NeurIPS 2017.
    """
    scores = ops.einsum("bhqs,bhks->bhqk", query * query.shape[-1] ** -0.5, key)
    weights = ops.softmax(scores if bias is None else scores + bias)
    return ops.matmul(weights, value), weights


def rotate(x: Tensor, positions: Tensor) -> Tensor:
    """Rotary positions: turn features i and i + size/2 of `x` by position / 10000^(2i/size).

    The product of a query and a key then depends only on their distance. `x` is (..., length, size).

    Reference: Su et al., RoFormer, 2021.
    """
    angles = position_angles(positions, x.shape[-1])
    cos, sin = ops.cast(ops.cos(angles), x.dtype), ops.cast(ops.sin(angles), x.dtype)
    first, second = ops.split(x, 2, axis=-1)
    return x * ops.concatenate([cos, cos], -1) + ops.concatenate([second, first], -1) * ops.concatenate(
        [-sin, sin], -1
    )


def position_angles(positions: Tensor, size: int) -> Tensor:
    """(length,) to (length, size/2), in float32, since 16 bits cannot count past 256."""
    rates = (10000.0 ** -(np.arange(0, size, 2) / size)).astype("float32")
    return ops.expand_dims(ops.cast(positions, "float32"), -1) * ops.convert_to_tensor(rates)


@keras.saving.register_keras_serializable("gradbook")
class AdditiveAttention(keras.Layer):
    """Bahdanau's attention of queries s over a memory h. Returns the contexts c and the weights α.

        e[i, j] = vᵀ·tanh(W·s[i] + U·h[j] + b),   α[i] = softmax(e[i]),   c[i] = Σ α[i, j]·h[j]

    Keras's layer of this name leaves W, U and b to the caller. A decoder that attends one step at a
    time computes `keys(memory)` once, and passes them to `attend`.

    >>> query, memory, real = ops.ones((1, 1, 2)), ops.ones((1, 3, 4)), ops.array([[True, True, False]])
    >>> _, weights = AdditiveAttention(8)(query, memory, memory_mask=real)
    >>> ops.convert_to_numpy(weights).tolist()
    [[[0.5, 0.5, 0.0]]]

    Reference: Bahdanau, Cho and Bengio, ICLR 2015.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, query_shape: Any, memory_shape: Any) -> None:
        self.query_kernel = self.add_weight((query_shape[-1], self.units), Xavier(), name="query_kernel")
        self.key_kernel = self.add_weight((memory_shape[-1], self.units), Xavier(), name="key_kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")
        self.score_kernel = self.add_weight((self.units, 1), Xavier(), name="score_kernel")

    def call(self, query: Tensor, memory: Tensor, memory_mask: Tensor = None) -> tuple[Tensor, Tensor]:
        return self.attend(query, self.keys(memory), memory, memory_mask)

    def keys(self, memory: Tensor) -> Tensor:
        """U·h + b: (batch, steps, units)."""
        return self._times(memory, self.key_kernel) + ops.cast(self.bias, self.compute_dtype)

    def attend(self, query: Tensor, keys: Tensor, memory: Tensor, mask: Tensor = None) -> tuple[Any, Any]:
        """Contexts (batch, queries, features) and weights (batch, queries, steps)."""
        pairs = ops.expand_dims(self._times(query, self.query_kernel), 2) + ops.expand_dims(keys, 1)
        scores = ops.squeeze(self._times(ops.tanh(pairs), self.score_kernel), -1)
        if mask is not None:
            scores = scores + ops.expand_dims(hiding_bias(mask, self.compute_dtype), 1)
        weights = ops.softmax(scores)
        return ops.matmul(weights, memory), weights

    def _times(self, x: Tensor, kernel: Tensor) -> Tensor:
        rows = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), ops.cast(kernel, self.compute_dtype))
        return ops.reshape(rows, (*ops.shape(x)[:-1], kernel.shape[-1]))

    def compute_output_shape(self, query_shape: Any, memory_shape: Any) -> tuple[Any, Any]:
        return (*query_shape[:2], memory_shape[2]), (*query_shape[:2], memory_shape[1])

    def compute_mask(self, query: Tensor, previous_mask: Tensor) -> list[Tensor]:
        return [previous_mask, previous_mask]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
