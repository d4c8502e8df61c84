"""A text as the bag of its tokens, their neighbouring pairs and pieces of their spelling."""

import zlib
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.layers.dropout import Dropout

_PRIME, _MULTIPLIER = 65521, 30011  # their product fits in int32
_PIECE_LENGTH = 4
_PIECE_WEIGHT = 0.4  # a word has several pieces, which should not outvote the word


@keras.saving.register_keras_serializable("gradbook")
class NgramBag(keras.Layer):
    """Sum a learned vector for each token and each pair of neighbours: (batch, length) → (batch, width).

        y = Σ embedding(g) / √n       over the text's n tokens and pairs; id 0 is padding

    Dividing by √n, where fastText divides by n, keeps long and short texts on one scale. While training,
    each g is left out with probability `dropout`. After `adapt`, a token also brings its first `pieces`
    runs of four characters, so "boring" learns from "boringly". Pairs and pieces are hashed into `buckets`.

    Reference: Joulin et al., EACL 2017; Bojanowski et al., TACL 2017.
    """

    def __init__(
        self, vocabulary: int, buckets: int, width: int, dropout: float = 0.0, pieces: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary, self.buckets, self.width, self.pieces = vocabulary, buckets, width, pieces
        self.dropout = Dropout(dropout, dtype=self.variable_dtype)

    def build(self, input_shape: Sequence[Any]) -> None:
        # Near zero, so that a row that training never meets adds no noise. Only the rows in use are cast.
        tiny = keras.initializers.RandomUniform(-1e-3, 1e-3)
        shape = (self.vocabulary + self.buckets, self.width)
        self.embeddings = self.add_weight(shape, tiny, name="embeddings", autocast=False)
        if self.pieces:
            # Floats hold these ids exactly, and TensorFlow would keep an int32 variable off the GPU.
            shape, fixed = (self.vocabulary, self.pieces), {"trainable": False, "autocast": False}
            self.piece_rows = self.add_weight(shape, "zeros", name="piece_rows", **fixed)

    def adapt(self, spellings: Sequence[str]) -> None:
        """Take the spelling of each id, in order. The layer must be built."""
        rows = np.zeros((self.vocabulary, self.pieces))
        for token, spelling in enumerate(spellings[1:], start=1):
            for start in range(min(len(spelling) - _PIECE_LENGTH + 1, self.pieces)):
                piece = spelling[start : start + _PIECE_LENGTH].encode()
                rows[token, start] = self.vocabulary + zlib.crc32(piece) % self.buckets
        self.piece_rows.assign(rows)

    def call(self, inputs: Any, training: bool = False) -> Any:
        tokens = ops.cast(inputs, "int32")
        first, second = tokens[:, :-1], tokens[:, 1:]
        pairs = self.vocabulary + (first % _PRIME * _MULTIPLIER + second) % self.buckets
        rows = ops.concatenate([tokens, ops.where(second > 0, pairs, 0)], axis=1)  # (batch, 2·length - 1)
        weights = ops.cast(rows > 0, self.variable_dtype)
        count = ops.sum(weights, axis=1, keepdims=True)
        if self.pieces:
            pieces = ops.cast(ops.take(self.piece_rows, tokens, axis=0), "int32")
            pieces = ops.reshape(pieces, (-1, ops.shape(tokens)[1] * self.pieces))
            rows = ops.concatenate([rows, pieces], axis=1)
            weights = ops.concatenate([weights, ops.cast(pieces > 0, weights.dtype) * _PIECE_WEIGHT], axis=1)
        weights = self.dropout(weights * ops.rsqrt(ops.maximum(count, 1)), training=training)
        vectors = ops.take(self.embeddings, rows, axis=0)
        return ops.cast(ops.matmul(weights[:, None], vectors)[:, 0], self.compute_dtype)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], self.width)

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("vocabulary", "buckets", "width", "pieces")}
        return super().get_config() | own | {"dropout": self.dropout.rate}
