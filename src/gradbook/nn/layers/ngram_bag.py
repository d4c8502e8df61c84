"""A text as the bag of its tokens and of its neighbouring pairs."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn.layers.dropout import Dropout

_PRIME, _MULTIPLIER = 65521, 30011  # their product fits in int32


@keras.saving.register_keras_serializable("gradbook")
class NgramBag(keras.Layer):
    """Sum a learned vector for each token and each pair of neighbours: (batch, length) → (batch, width).

        y = Σ embedding(g) / √n       over the text's n tokens and pairs; id 0 is padding

    Pairs are hashed into `buckets` rows. Dividing by √n, where fastText divides by n, keeps long and short
    texts on one scale. While training, each g is left out with probability `dropout`.

    Reference: Joulin et al., EACL 2017.
    """

    def __init__(
        self, vocabulary: int, buckets: int, width: int, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary, self.buckets, self.width = vocabulary, buckets, width
        self.dropout = Dropout(dropout, dtype=self.variable_dtype)

    def build(self, input_shape: Sequence[Any]) -> None:
        # Near zero, so that a row that training never meets adds no noise. Only the rows in use are cast.
        tiny = keras.initializers.RandomUniform(-1e-3, 1e-3)
        shape = (self.vocabulary + self.buckets, self.width)
        self.embeddings = self.add_weight(shape, tiny, name="embeddings", autocast=False)

    def call(self, inputs: Any, training: bool = False) -> Any:
        tokens = ops.cast(inputs, "int32")
        first, second = tokens[:, :-1], tokens[:, 1:]
        pairs = self.vocabulary + (first % _PRIME * _MULTIPLIER + second) % self.buckets
        rows = ops.concatenate([tokens, ops.where(second > 0, pairs, 0)], axis=1)  # (batch, 2·length - 1)
        present = ops.cast(rows > 0, self.variable_dtype)
        weights = present * ops.rsqrt(ops.maximum(ops.sum(present, axis=1, keepdims=True), 1))
        weights = self.dropout(weights, training=training)
        vectors = ops.take(self.embeddings, rows, axis=0)
        return ops.cast(ops.matmul(weights[:, None], vectors)[:, 0], self.compute_dtype)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], self.width)

    def get_config(self) -> dict[str, Any]:
        own = {"vocabulary": self.vocabulary, "buckets": self.buckets, "width": self.width}
        return super().get_config() | own | {"dropout": self.dropout.rate}
