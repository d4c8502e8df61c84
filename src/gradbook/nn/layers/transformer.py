"""The Transformer block, for encoders and decoders."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from gradbook.nn.initializers import LeCun
from gradbook.nn.layers.attention import dot_product_attention, hiding_bias, rotate
from gradbook.nn.layers.dropout import Dropout
from gradbook.nn.layers.example_norms import LayerNorm

Tensor = Any
Pair = tuple[Tensor, Tensor]  # keys and values, each (batch, heads, length, width / heads)


@keras.saving.register_keras_serializable("gradbook")
class TransformerBlock(keras.Layer):
    """Self-attention, attention over a `memory` if one is passed, and a feed-forward network.

    Each of these, f, sits in a residual connection:

        norm_first=True     x ← x + dropout(f(norm(x)))      a stack of these needs a last norm
        norm_first=False    x ← norm(x + dropout(f(x)))      the paper's order, and BERT's

    `inputs` is (batch, length, width). `mask` and `memory_mask` are (batch, length) and true at real
    steps; Keras's own masks are picked up too. PyTorch's padding masks are true at the padding.
    `causal` hides later steps. `rotary` turns queries and keys by their position. "gelu" is the exact one.

    The weights are those of Dense and LayerNorm sublayers:

        query_key_value, self_output, self_norm                  one kernel holds Q, K and V, side by side
        cross_query, cross_key_value, cross_output, cross_norm   only with a memory
        expand, contract, feed_forward_norm

    To decode a step at a time, see `empty_cache` and `step`.

    >>> TransformerBlock(heads=2, hidden_units=16, causal=True)(ops.ones((1, 5, 8))).shape[1:] == (5, 8)
    True

    Reference: Vaswani et al., NeurIPS 2017; Xiong et al., ICML 2020, for the norm's place.
    """

    def __init__(
        self,
        heads: int,
        hidden_units: int,
        dropout: float = 0.0,
        activation: str = "gelu",
        causal: bool = False,
        norm_first: bool = True,
        epsilon: float = 1e-5,
        rotary: bool = False,
        kernel_initializer: Any = None,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.heads = heads
        self.hidden_units = hidden_units
        self.dropout = dropout
        self.activation = activation
        self.causal = causal
        self.norm_first = norm_first
        self.epsilon = epsilon
        self.rotary = rotary
        self.kernel_initializer = keras.initializers.get(kernel_initializer or LeCun())
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(self, inputs_shape: Any, memory_shape: Any = None) -> None:
        self.width = width = inputs_shape[-1]
        if width % (self.heads * (2 if self.rotary else 1)):
            share = "an even number of features" if self.rotary else "the same number of features"
            raise ValueError(f"A width of {width} does not give each of {self.heads} heads {share}.")
        self.query_key_value = self._dense("query_key_value", width, 3 * width)
        self.self_output = self._dense("self_output", width, width)
        self.self_norm = self._norm("self_norm")
        if memory_shape is not None:
            self.cross_query = self._dense("cross_query", width, width)
            self.cross_key_value = self._dense("cross_key_value", memory_shape[-1], 2 * width)
            self.cross_output = self._dense("cross_output", width, width)
            self.cross_norm = self._norm("cross_norm")
        self.expand = self._dense("expand", width, self.hidden_units, self.activation)
        self.contract = self._dense("contract", self.hidden_units, width)
        self.feed_forward_norm = self._norm("feed_forward_norm")
        self.drop = Dropout(self.dropout, name="dropout", dtype=self.dtype_policy)

    def _dense(self, name: str, inputs: int, units: int, activation: str | None = None) -> keras.Layer:
        layer = keras.layers.Dense(
            units,
            activation,
            # A copy for each, since one instance of a Keras initializer repeats its draw.
            kernel_initializer=self.kernel_initializer.from_config(self.kernel_initializer.get_config()),
            kernel_regularizer=self.kernel_regularizer,
            name=name,
            dtype=self.dtype_policy,
            trainable=self.trainable,
        )
        layer.build((None, inputs))
        return layer

    def _norm(self, name: str) -> keras.Layer:
        layer = LayerNorm(epsilon=self.epsilon, name=name, dtype=self.dtype_policy, trainable=self.trainable)
        layer.build((None, self.width))
        return layer

    def call(
        self,
        inputs: Tensor,
        memory: Tensor = None,
        mask: Tensor = None,
        memory_mask: Tensor = None,
        inputs_mask: Tensor = None,  # Keras's name for `mask` when a layer is given several tensors
        training: bool = False,
    ) -> Tensor:
        mask = inputs_mask if mask is None else mask
        positions = ops.arange(ops.shape(inputs)[1])
        bias = self._padding_bias(mask)
        if self.causal:
            future = hiding_bias(positions[:, None] >= positions, self.compute_dtype)
            bias = future if bias is None else bias + future
        remembered = None if memory is None else self.remember(memory)
        return self._run(inputs, positions, bias, lambda pair: pair, remembered, memory_mask, training)[0]

    def remember(self, memory: Tensor) -> Pair:
        """The memory's keys and values, which stay the same from step to step."""
        rows = self.cross_key_value(ops.reshape(memory, (-1, memory.shape[-1])))
        key, value = self._heads(rows, ops.shape(memory)[0], ops.shape(memory)[1])
        return key, value

    def empty_cache(self, batch_size: Any, length: Any) -> Pair:
        """Room for the keys and values of `length` steps. Zeros added along axis 2 make more room."""
        zeros = ops.zeros((batch_size, self.heads, length, self.width // self.heads), self.compute_dtype)
        return zeros, zeros

    def step(
        self,
        inputs: Tensor,
        cache: Pair,
        position: Any,
        remembered: Pair | None = None,
        memory_mask: Tensor = None,
    ) -> tuple[Tensor, Pair, Tensor]:
        """What a causal `call` gives for `inputs` (batch, steps, width), which start at `position`.

        `cache` holds all earlier steps. Returns the outputs, the cache with these steps in it, and the
        weights over the memory: (memories, heads, queries, memory length), or None. `remembered` may have
        fewer rows than `inputs`: each then serves a run of them, such as the beams of one sentence.
        """
        positions, slots = ops.arange(ops.shape(inputs)[1]) + position, ops.shape(cache[0])[2]
        bias = hiding_bias(positions[:, None] >= ops.arange(slots), self.compute_dtype)
        places = ops.reshape(
            ops.arange(ops.shape(inputs)[0] * self.heads)[:, None] * slots + positions, (-1, 1)
        )

        def written(old: Tensor, new: Tensor) -> Tensor:
            old_rows, new_rows = (ops.reshape(each, (-1, self.width // self.heads)) for each in (old, new))
            return ops.reshape(ops.scatter_update(old_rows, places, new_rows), ops.shape(old))

        def stored(pair: Pair) -> Pair:
            return written(cache[0], pair[0]), written(cache[1], pair[1])

        return self._run(inputs, positions, bias, stored, remembered, memory_mask, False)

    def _run(
        self,
        inputs: Tensor,
        positions: Tensor,
        bias: Tensor,
        with_past: Callable[[Pair], Pair],
        remembered: Pair | None,
        memory_mask: Tensor,
        training: bool,
    ) -> tuple[Tensor, Pair, Tensor]:
        batch, length = ops.shape(inputs)[0], ops.shape(inputs)[1]
        x = ops.reshape(inputs, (-1, self.width))  # one row a token: plain matrix products are the fastest

        def before(norm: keras.Layer) -> Tensor:
            return norm(x) if self.norm_first else x

        def after(norm: keras.Layer, change: Tensor) -> Tensor:
            if training and self.dropout:  # by example, which is how replicas share the draws
                change = self.drop(ops.reshape(change, (batch, length, self.width)), training=True)
                change = ops.reshape(change, (-1, self.width))
            return x + change if self.norm_first else norm(x + change)

        query, key, value = self._heads(self.query_key_value(before(self.self_norm)), batch, length)
        if self.rotary:
            query, key = rotate(query, positions), rotate(key, positions)
        pair = with_past((key, value))
        mixed, _ = dot_product_attention(query, *pair, bias)
        x = after(self.self_norm, self.self_output(self._rows(mixed)))

        weights = None
        if remembered is not None:
            memories = ops.shape(remembered[0])[0]
            (query,) = self._heads(self.cross_query(before(self.cross_norm)), memories, -1)
            mixed, weights = dot_product_attention(query, *remembered, self._padding_bias(memory_mask))
            x = after(self.cross_norm, self.cross_output(self._rows(mixed)))

        x = after(self.feed_forward_norm, self.contract(self.expand(before(self.feed_forward_norm))))
        return ops.reshape(x, (batch, length, self.width)), pair, weights

    def _padding_bias(self, mask: Tensor) -> Tensor:
        return None if mask is None else hiding_bias(mask, self.compute_dtype)[:, None, None, :]

    def _heads(self, rows: Tensor, batch: Any, length: Any) -> list[Tensor]:
        """(batch·length, n·width) to n tensors of (batch, heads, length, width / heads)."""
        count = rows.shape[-1] // self.width
        parts = ops.reshape(rows, (batch, length, count, self.heads, self.width // self.heads))
        return ops.unstack(ops.transpose(parts, (2, 0, 3, 1, 4)), count)

    def _rows(self, heads: Tensor) -> Tensor:
        return ops.reshape(ops.transpose(heads, (0, 2, 1, 3)), (-1, self.width))

    def compute_output_shape(self, inputs_shape: Any) -> Any:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        plain = (
            "heads",
            "hidden_units",
            "dropout",
            "activation",
            "causal",
            "norm_first",
            "epsilon",
            "rotary",
        )
        return (
            super().get_config()
            | {name: getattr(self, name) for name in plain}
            | {
                "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
                "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            }
        )
