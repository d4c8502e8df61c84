"""The preprocessing of autoencoding: one array per example, which is both the input and the answer."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from gradbook.features.by_column import ByColumn
from gradbook.features.categories import CategoriesCodec
from gradbook.features.schema import Feature

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.params import Params

MOST_VALUES = 32  # of a category column get a position each; rarer ones share that of the missing


class OneArray(ByColumn):
    """An image as it is, or a table's `numbers` followed by its categories, one-hot."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._parts = self.features
        if "image" not in self.codecs:
            columns = tuple(
                column
                for part in self._parts
                for column, width in zip(
                    part.columns, part.vocabulary or [1] * len(part.columns), strict=True
                )
                for _ in range(width)
            )
            self.features = [Feature("numbers", "numbers", (len(columns),), "float32", columns)]

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        fitted = super().fit(train, params)
        if not isinstance(codec := fitted.codecs.get("categories"), CategoriesCodec):
            return fitted
        common = CategoriesCodec({name: values[:MOST_VALUES] for name, values in codec.values.items()})
        return replace(fitted, codecs=fitted.codecs | {"categories": common})

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        arrays = super().encode(examples)
        if "categories" in arrays:
            ids, sizes = arrays.pop("categories"), self._parts[-1].vocabulary
            blocks = [column[:, None] == np.arange(size) for column, size in zip(ids.T, sizes, strict=True)]
            arrays["numbers"] = np.hstack([arrays.get("numbers", ids[:, :0]), *blocks], dtype=np.float32)
        return arrays

    def by_column(self, arrays: Arrays) -> tuple[ByColumn, Arrays]:
        """The same codecs and examples, with the categories as ids again."""
        plain = ByColumn.from_json(self.to_json())
        if "categories" not in self.codecs:
            return plain, arrays
        sizes = self._parts[-1].vocabulary
        numbers, one_hot = np.split(arrays["numbers"], [-sum(sizes)], axis=1)
        ids = [block.argmax(axis=1) for block in np.split(one_hot, np.cumsum(sizes)[:-1], axis=1)]
        return plain, {"numbers": numbers, "categories": np.stack(ids, axis=1)}


def full_scale(feature: Feature) -> float:
    """Errors and noise count in shares of white for an image, and in standard deviations for a table."""
    return 255.0 if feature.kind == "image" else 1.0


def as_vectors(feature: Feature, values: np.ndarray) -> np.ndarray:
    """(examples, values), in those units."""
    return np.asarray(values, np.float32).reshape(len(values), -1) / np.float32(full_scale(feature))
