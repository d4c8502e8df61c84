"""Text in any script, as ids from a byte-level BPE vocabulary."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.features.schema import Feature

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from gradbook.data.examples import Examples, Note
    from gradbook.params.data import DataParams

FITTING_CHARACTERS = 30_000_000  # the vocabulary hardly changes past this, and memory would
BATCH_CHARACTERS = 2_000_000
LONGEST_DEFAULT = 512


@dataclass(frozen=True)
class TextCodec:
    """Every byte has an id, so no word is unknown. Case is dropped. Id 0 is padding."""

    column: str
    length: int
    tokenizer: str  # as the tokenizers library saves it

    @classmethod
    def fit(cls, train: Examples, column: str, data: DataParams) -> TextCodec:
        from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

        values = train.column(column).dropna()
        texts = values[values.str.len().cumsum() <= FITTING_CHARACTERS].tolist()
        # No prefix marks the inside of a word: with one, the trainer breaks ties differently on each run.
        tokenizer = Tokenizer(models.BPE())
        tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=data.vocabulary,
            min_frequency=2,
            special_tokens=["<PAD>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        tokenizer.train_from_iterator(texts, trainer)
        saved = json.loads(tokenizer.to_str()) | {"added_tokens": []}  # so that no text can spell the padding
        tokenizer_json = json.dumps(saved, ensure_ascii=False, separators=(",", ":"))
        if data.text_length:
            return cls(column, data.text_length, tokenizer_json)
        lengths = [len(ids) for ids in cls(column, 0, tokenizer_json)._ids(texts[:5000])]
        length = 8 * int(np.ceil(np.quantile(lengths or [1], 0.995) / 8))
        return cls(column, int(np.clip(length, 8, LONGEST_DEFAULT)), tokenizer_json)

    def feature(self, name: str) -> Feature:
        ids = json.loads(self.tokenizer)["model"]["vocab"]
        subwords = tuple(sorted(ids, key=ids.get))
        return Feature(name, "text", (self.length,), "int32", (self.column,), (len(ids),), subwords=subwords)

    def encode(self, examples: Examples) -> np.ndarray:
        encoded = np.zeros((len(examples), self.length), np.int32)
        for row, ids in enumerate(self._ids(examples.column(self.column).fillna("").tolist())):
            encoded[row, : len(ids)] = ids[: self.length]
        return encoded

    def losses(self, examples: Examples) -> list[Note]:
        # A subword is at least a byte, so shorter texts need no tokenizing.
        texts = [text for text in examples.column(self.column).dropna() if len(text.encode()) >= self.length]
        count = sum(len(ids) > self.length for ids in self._ids(texts))
        text = f'Cut {count:,} texts in "{self.column}" to {self.length} subwords (data.text_length).'
        return [{"kind": "truncated", "text": text, "count": count}] if count else []

    def _ids(self, texts: list[str]) -> Any:
        step = max(1, BATCH_CHARACTERS // max(map(len, ["x", *texts])))
        for start in range(0, len(texts), step):
            batch = [" ".join(text.split()) for text in texts[start : start + step]]
            yield from (encoding.ids for encoding in self._tokenizer.encode_batch_fast(batch))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.tokenizer)
