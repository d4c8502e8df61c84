"""Categories, as one array of ids."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gradbook.features.schema import Feature

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note

MOST_VALUES = 50_000  # per column; rarer ones share the id 0


@dataclass(frozen=True)
class CategoriesCodec:
    """Id 0 is for a missing or unseen value. Values seen only once take it too, so that it is trained."""

    values: dict[str, list[str]]  # column: the value of each id from 1 up, commonest first

    @classmethod
    def fit(cls, train: Examples, columns: list[str]) -> CategoriesCodec:
        values = {}
        for name in columns:
            counts = train.column(name).value_counts()
            ranked = sorted((-count, value) for value, count in counts[counts > 1].items())
            values[name] = [value for _, value in ranked[:MOST_VALUES]]
        return cls(values)

    def feature(self, name: str) -> Feature:
        sizes = tuple(len(values) + 1 for values in self.values.values())
        return Feature(name, "categories", (len(sizes),), "int32", tuple(self.values), vocabulary=sizes)

    def encode(self, examples: Examples) -> np.ndarray:
        encoded = np.zeros((len(examples), len(self.values)), np.int32)
        for position, name in enumerate(self.values):
            encoded[:, position] = self._looked_up(examples, name).clip(0)
        return encoded

    def losses(self, examples: Examples) -> list[Note]:
        """A few unseen values are usual. Mostly unseen ones mean another spelling, or a useless column."""
        notes: list[Note] = []
        for name in self.values:
            ids = self._looked_up(examples, name)
            unknown = np.flatnonzero(ids == 0)
            if len(unknown) > np.count_nonzero(ids >= 0) / 2:
                example = examples.column(name).iloc[unknown[0]][:40]
                text = (
                    f'"{name}" has values that train lacks or has only once in {len(unknown):,} of '
                    f'{len(ids):,} rows, such as "{example}". They count as missing.'
                )
                notes.append({"kind": "unseen_categories", "text": text, "count": len(unknown)})
        return notes

    def _looked_up(self, examples: Examples, name: str) -> np.ndarray:
        """Each row's id: 0 for an unseen value, and -1 for none."""
        ids, (codes, distinct) = self._ids[name], examples.column(name).array.factorize()
        found = [ids.get(value) or ids.get(_loosely(value), 0) for value in distinct.tolist()]
        return np.array([*found, -1])[codes]  # a missing value has the code -1

    @cached_property
    def _ids(self) -> dict[str, dict[str, int]]:
        tables = {}
        for name, values in self.values.items():
            exact = {value: position for position, value in enumerate(values, start=1)}
            tables[name] = {_loosely(value): exact[value] for value in reversed(values)} | exact
        return tables


def _loosely(value: str) -> str:
    """Spreadsheets change `true` to `TRUE` and the code `007` to `7`; people, spacing and full stops."""
    value = " ".join(unicodedata.normalize("NFKC", value).rstrip(".").split())
    return value.lstrip("0") if value.isdigit() else value.casefold()
