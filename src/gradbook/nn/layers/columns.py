"""Embeddings for the columns of a table, and the adapter that turns one network into an ensemble."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype


@keras.saving.register_keras_serializable("gradbook")
class PiecewiseLinear(keras.Layer):
    """Give each number a vector that bends at its column's quantiles b₀ < b₁ < ..., found by `adapt`.

        y = x·w + Σₖ clip((x - bₖ) / (bₖ₊₁ - bₖ), 0, 1)·vₖ       (batch, columns) → (batch, columns, width)

    A dense layer learns sharp steps in a raw number slowly, which is where trees usually win. Every vₖ
    starts at zero, so the layer starts out linear.

    Reference: Gorishniy et al., NeurIPS 2022.
    """

    def __init__(self, width: int, bins: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # bfloat16 would round a number across a bin's edge
        self.width, self.bins = width, bins

    def build(self, input_shape: Sequence[Any]) -> None:
        columns = input_shape[-1]
        fixed = {"trainable": False, "autocast": False}
        self.starts = self.add_weight((columns, self.bins), "zeros", name="starts", **fixed)
        self.slopes = self.add_weight((columns, self.bins), "zeros", name="slopes", **fixed)
        self.kernel = self.add_weight((columns, self.width), _unit_rows(self.width), name="kernel")
        self.bends = self.add_weight((columns, self.bins, self.width), "zeros", name="bends")

    def adapt(self, data: np.ndarray) -> None:
        """Place the edges. A column with few distinct values leaves its spare bins at zero.

        A value met n times counts as √n, so that a column of mostly zeros keeps bins for its other values.
        """
        if not self.built:
            self.build(data.shape)
        starts, slopes = np.zeros((2, *self.starts.shape))
        shares = np.linspace(0, 1, self.bins + 1)
        for column, numbers in enumerate(np.transpose(data)):
            edges, counts = np.unique(numbers, return_counts=True)
            if len(edges) > len(shares):
                edges = np.unique(np.quantile(edges, shares, method="inverted_cdf", weights=np.sqrt(counts)))
            starts[column, : len(edges) - 1] = edges[:-1]
            slopes[column, : len(edges) - 1] = 1 / np.maximum(np.diff(edges), 1e-12)
        self.starts.assign(starts)
        self.slopes.assign(slopes)

    def call(self, inputs: Any) -> Any:
        x = ops.cast(inputs, statistics_dtype(self.compute_dtype))[..., None]
        filled = ops.clip((x - self.starts) * self.slopes, 0, 1)  # (batch, columns, bins)
        x, filled, kernel, bends = (
            ops.cast(t, self.compute_dtype) for t in (x, filled, self.kernel, self.bends)
        )
        return x * kernel + ops.einsum("bck,ckw->bcw", filled, bends)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (*input_shape, self.width)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "bins": self.bins}


@keras.saving.register_keras_serializable("gradbook")
class ColumnEmbedding(keras.Layer):
    """A learned vector for each category of each column: (batch, columns) → (batch, columns, width).

        y = (n / (n + doubt))²·embedding(id),       where `adapt` met the id n times

    Without that shrinkage, a column of rare values, such as postcodes, lets the network learn rows by heart.
    An id that `adapt` never met says nothing. Column c holds ids below `sizes[c]`; all share one lookup.
    """

    def __init__(self, sizes: Sequence[int], width: int, doubt: float = 100.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes, self.width, self.doubt = tuple(sizes), width, doubt
        self._offsets = np.cumsum([0, *self.sizes[:-1]], dtype="int32")

    def build(self, input_shape: Sequence[Any]) -> None:
        rows = sum(self.sizes)
        self.trust = self.add_weight((rows, 1), "ones", name="trust", trainable=False)
        self.embeddings = self.add_weight((rows, self.width), _unit_rows(self.width), name="embeddings")

    def adapt(self, data: np.ndarray) -> None:
        """Count the ids of the whole training set."""
        if not self.built:
            self.build(data.shape)
        columns = zip(np.transpose(data), self.sizes, strict=True)
        counts = np.concatenate([np.bincount(ids, minlength=size) for ids, size in columns])
        self.trust.assign((counts / np.maximum(counts + self.doubt, 1))[:, None] ** 2)

    def call(self, inputs: Any) -> Any:
        rows = ops.cast(inputs, "int32") + self._offsets
        return ops.take(self.embeddings, rows, axis=0) * ops.take(self.trust, rows, axis=0)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (*input_shape, self.width)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sizes": list(self.sizes), "width": self.width, "doubt": self.doubt}


@keras.saving.register_keras_serializable("gradbook")
class MemberScale(keras.Layer):
    """Give each member of an ensemble its own view of the features, through a learned random scale.

        yₘ = sₘ * x       (batch, features) → (batch, members, features)

    The layers that follow can then be shared, and the members still learn different functions.

    Reference: Gorishniy et al., TabM, ICLR 2025.
    """

    def __init__(self, members: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.members = members

    def build(self, input_shape: Sequence[Any]) -> None:
        normal = keras.initializers.RandomNormal(stddev=1.0)
        self.scale = self.add_weight((self.members, input_shape[-1]), normal, name="scale")

    def call(self, inputs: Any) -> Any:
        return ops.expand_dims(inputs, 1) * self.scale

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], self.members, input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"members": self.members}


def _unit_rows(width: int) -> keras.Initializer:
    return keras.initializers.RandomUniform(-(width**-0.5), width**-0.5)
