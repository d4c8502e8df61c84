"""Cheap ways to show a causal model the last few tokens, which attention is slow to learn to find.

Both layers take `(batch, length, ...)` and never look ahead. To decode, start from `zero_state(batch)` and
call `outputs, state = layer.step(inputs, state)` on one or more steps at a time.
"""

from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels

Tensor = Any
_MULTIPLIER = 331


@keras.saving.register_keras_serializable("gradbook")
class NgramEmbedding(keras.Layer):
    """The sum of a vector for each run of 2 to `longest` tokens that ends at a step.

        y[t] = √width · Σ E[hash(x[t - n + 1], ..., x[t])]

    Runs share the `buckets` rows of E, which starts at zero. Add the result to the tokens' own embeddings.

    >>> tuple(NgramEmbedding(longest=3, width=4)(ops.array([[5, 2, 7]])).shape)
    (1, 3, 4)

    Reference: Huang et al., Lookup-Table Recurrent Language Models, 2021.
    """

    def __init__(self, longest: int, width: int, buckets: int = 4093, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if longest < 2 or not 0 < buckets * _MULTIPLIER < 2**30:
            raise ValueError("`longest` must be 2 or more, and `buckets` from 1 to 3 million.")
        self.longest, self.width, self.buckets = longest, width, buckets

    def build(self, inputs_shape: Any = None) -> None:
        shape = (self.buckets, self.width)  # only the rows in use are cast
        self.embeddings = self.add_weight(shape, "zeros", name="embeddings", autocast=False)

    def call(self, inputs: Tensor) -> Tensor:
        return self.step(inputs, self.zero_state(ops.shape(inputs)[0]))[0]

    def zero_state(self, batch_size: Any) -> Tensor:
        return ops.zeros((batch_size, self.longest - 1), "int32")

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        rows = ops.cast(inputs, "int32")
        tokens, table, total = ops.concatenate([state, rows], 1), ops.convert_to_tensor(self.embeddings), 0
        for back in range(1, self.longest):
            earlier = tokens[:, self.longest - 1 - back : -back]
            rows = (rows * _MULTIPLIER + earlier + 977 * back) % self.buckets
            total = total + kernels.gather(table, rows)
        return ops.cast(total * self.width**0.5, self.compute_dtype), tokens[:, 1 - self.longest :]

    def compute_output_spec(self, inputs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((*inputs.shape, self.width), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in ("longest", "width", "buckets")}


@keras.saving.register_keras_serializable("gradbook")
class TokenShift(keras.Layer):
    """Add to each feature a learned multiple of its value one step before.

        y[t] = x[t] + 4·scale·x[t - 1]

    `scale` starts at zero. The 4 lets it move that much faster under Adam.

    Reference: Peng et al., RWKV, 2023.
    """

    def build(self, inputs_shape: Any) -> None:
        self.scale = self.add_weight((inputs_shape[-1],), "zeros", name="scale")

    def call(self, inputs: Tensor) -> Tensor:
        return self.step(inputs, self.zero_state(ops.shape(inputs)[0]))[0]

    def zero_state(self, batch_size: Any) -> Tensor:
        return ops.zeros((batch_size, 1, self.scale.shape[0]), self.compute_dtype)

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        earlier = ops.concatenate([state, inputs[:, :-1]], 1)
        return inputs + earlier * ops.cast(4 * self.scale, inputs.dtype), inputs[:, -1:]

    def compute_output_shape(self, inputs_shape: Any) -> Any:
        return inputs_shape
