"""Text in any script, as ids from a byte-level BPE vocabulary."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gradbook.features.schema import Feature
from gradbook.features.subwords import Subwords

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note
    from gradbook.params.data import DataParams

LONGEST_DEFAULT = 512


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
        if data.text_length:
            return cls(column, data.text_length, subwords.tokenizer)
        lengths = [len(ids) for ids in subwords.encode(texts[:5000])]
        length = 8 * int(np.ceil(np.quantile(lengths or [1], 0.995) / 8))
        return cls(column, int(np.clip(length, 8, LONGEST_DEFAULT)), subwords.tokenizer)

    @cached_property
    def subwords(self) -> Subwords:
        return Subwords(self.tokenizer)

    def feature(self, name: str) -> Feature:
        spellings = self.subwords.spellings
        return Feature(
            name, "text", (self.length,), "int32", (self.column,), (len(spellings),), subwords=spellings
        )

    def encode(self, examples: Examples) -> np.ndarray:
        encoded = np.zeros((len(examples), self.length), np.int32)
        for row, ids in enumerate(self.subwords.encode(examples.column(self.column).fillna("").tolist())):
            encoded[row, : len(ids)] = ids[: self.length]
        return encoded

    def losses(self, examples: Examples) -> list[Note]:
        # A subword is at least a byte, so shorter texts need no tokenizing.
        texts = [text for text in examples.column(self.column).dropna() if len(text.encode()) >= self.length]
        count = sum(len(ids) > self.length for ids in self.subwords.encode(texts))
        text = f'Cut {count:,} texts in "{self.column}" to {self.length} subwords (data.text_length).'
        return [{"kind": "truncated", "text": text, "count": count}] if count else []
