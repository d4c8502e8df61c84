"""Text in any script, as ids from a byte-level BPE vocabulary."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gradbook.features.schema import Feature
from gradbook.features.subwords import Subwords
from gradbook.features.token_rows import MEASURED_TEXTS, cut_notes, padded_rows, usual_length

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note
    from gradbook.params.data import DataParams


@dataclass(frozen=True)
class TextCodec:
    """Every byte has an id, so no word is unknown. Case is dropped. Id 0 is padding."""

    column: str
    length: int
    tokenizer: str  # as the tokenizers library saves it

    @classmethod
    def fit(cls, train: Examples, column: str, data: DataParams) -> TextCodec:
        texts = train.column(column).dropna().tolist()
        subwords = Subwords.fit(texts, data.vocabulary)
        length = data.text_length or usual_length(subwords.encode(texts[:MEASURED_TEXTS]))
        return cls(column, length, subwords.tokenizer)

    @cached_property
    def subwords(self) -> Subwords:
        return Subwords(self.tokenizer)

    def feature(self, name: str) -> Feature:
        spellings = self.subwords.spellings
        return Feature(
            name, "text", (self.length,), "int32", (self.column,), (len(spellings),), subwords=spellings
        )

    def encode(self, examples: Examples) -> np.ndarray:
        texts = examples.column(self.column).fillna("").tolist()
        return padded_rows(self._ids(texts), len(texts), self.length)

    def losses(self, examples: Examples) -> list[Note]:
        # A subword is at least a byte, so shorter texts need no tokenizing.
        texts = [text for text in examples.column(self.column).dropna() if len(text.encode()) >= self.length]
        return cut_notes(self._ids(texts), self.column, self.length)

    def _ids(self, texts: list[str]) -> Iterator[list[int]]:
        """A word is at least a subword, so one word more than `length` shows that a text is cut."""
        most = self.length + 1
        return self.subwords.encode(" ".join(text.split(maxsplit=most)[:most]) for text in texts)
