"""A byte-level BPE vocabulary: text in any script to ids, and back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tokenizers import Tokenizer

FITTING_CHARACTERS = 30_000_000  # the vocabulary hardly changes past this, and memory would
BATCH_CHARACTERS = 2_000_000

Style = Literal["folded", "cased", "verbatim"]


@dataclass(frozen=True)
class Subwords:
    """Every byte has an id, so no word is unknown. Save it with `asdict`.

    The first `reserved` ids are the caller's, such as padding, start and end. No text can spell them.

    | style | `decode(encode(text))` is |
    |---|---|
    | folded | in lower case and NFKC, with single spaces between words |
    | cased | in NFC, with single spaces between words |
    | verbatim | the text itself |
    """

    tokenizer: str  # as the tokenizers library saves it
    reserved: int = 1
    style: Style = "folded"

    @classmethod
    def fit(cls, texts: Iterable[str], size: int, reserved: int = 1, style: Style = "folded") -> Subwords:
        """At most `size` ids, the reserved ones among them, but at least one for each byte."""
        from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

        # No prefix marks the inside of a word: with one, the trainer breaks ties differently on each run.
        tokenizer = Tokenizer(models.BPE())
        if style == "folded":
            tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
        elif style == "cased":
            tokenizer.normalizer = normalizers.NFC()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=style != "verbatim")
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            special_tokens=[f"<RESERVED{at}>" if at else "<PAD>" for at in range(reserved)],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        sample = next(_batches(texts, FITTING_CHARACTERS), [])
        tokenizer.train_from_iterator([_spaced(text, style) for text in sample], trainer)
        saved = json.loads(tokenizer.to_str()) | {"added_tokens": []}  # so that no text can spell them
        return cls(json.dumps(saved, ensure_ascii=False, separators=(",", ":")), reserved, style)

    def __len__(self) -> int:
        return len(self.spellings)

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """Each id's subword, a character per byte."""
        ids = json.loads(self.tokenizer)["model"]["vocab"]
        return tuple(sorted(ids, key=ids.get))

    def encode(self, texts: Iterable[str]) -> Iterator[list[int]]:
        for batch in _batches(texts, BATCH_CHARACTERS):
            spaced = [_spaced(text, self.style) for text in batch]
            yield from (encoding.ids for encoding in self._tokenizer.encode_batch_fast(spaced))

    def decode(self, ids: Iterable[int]) -> str:
        """Reserved ids are left out. Bytes that spell no character become U+FFFD."""
        return _spaced(self._tokenizer.decode([int(at) for at in ids if at >= self.reserved]), self.style)

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Each id as text of its own, as for the axis of an attention map."""
        return [self.decode([at]) for at in ids]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.tokenizer)


def _spaced(text: str, style: Style) -> str:
    return text if style == "verbatim" else " ".join(text.split())


def _batches(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text) + 1) >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
