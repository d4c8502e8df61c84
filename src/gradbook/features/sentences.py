"""Sentences and their translations as ids from one vocabulary, which both languages share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gradbook.features.bleu_tokenizer import suitable_tokenizer
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Feature, Target
from gradbook.features.subwords import Subwords
from gradbook.features.token_rows import padded_rows

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note
    from gradbook.params import Params

PAD, START, END = range(3)
LONGEST_DEFAULT = 256
SLACK = 5  # subwords added to a source's length before it is stretched, since short ones vary the most
# Where to cut a line that is too long: after sentences, else after clauses, else between words.
_CUTS = (r"(?<=[.!?؟।])\s+|(?<=[。！？])", r"(?<=[,;:،])\s+|(?<=[，、；])", r"\s+", r"(?<=.)")


@dataclass(frozen=True)
class SentencePairs(Preprocessing):
    """`source` and `target` are rows of ids, then END, then padding. A row that was cut has no END."""

    subwords: Subwords
    source_length: int
    target_length: int
    stretch: float  # hardly any target is longer than this many times its source and SLACK
    bleu_tokenizer: str
    settings: dict[str, Any]

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        data = params.data
        sides = [train.column(side).tolist() for side in ("sentence", "translation")]
        in_turn = (text for pair in zip(*sides, strict=True) for text in pair)  # a sample then has both
        subwords = Subwords.fit(in_turn, data.vocabulary, reserved=3, style="cased")
        source, target = (
            np.array([len(ids) + 1 for ids in subwords.encode(side[:50_000])]) for side in sides
        )

        def room(lengths: np.ndarray) -> int:
            usual = min(8 * int(np.ceil(1.25 * np.quantile(lengths, 0.999) / 8)), LONGEST_DEFAULT)
            return data.text_length + 1 if data.text_length else usual

        stretch = round(1.1 * float(np.quantile(target / (source + SLACK), 0.999)), 3)
        bleu_tokenizer = data.bleu_tokenizer or suitable_tokenizer(sides[1])
        return cls(subwords, room(source), room(target), stretch, bleu_tokenizer, dict(train.settings))

    @property
    def inputs(self) -> dict[str, str]:  # type: ignore[override]
        return {"sentence": "text"}

    @property
    def features(self) -> list[Feature]:  # type: ignore[override]
        return [
            Feature("source", "text", (self.source_length,), "int32", ("sentence",), (len(self.subwords),))
        ]

    @property
    def targets(self) -> list[Target]:  # type: ignore[override]
        return [Target("target", "array", "translation")]

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        sides = {"source": ("sentence", self.source_length), "target": ("translation", self.target_length)}
        return {
            name: self.ids(examples.column(column).tolist(), length)
            for name, (column, length) in sides.items()
            if column in examples.table
        }

    def with_room_for(self, today: Self) -> Self:
        return replace(
            self,
            source_length=max(self.source_length, today.source_length),
            target_length=max(self.target_length, today.target_length),
            bleu_tokenizer=today.bleu_tokenizer,
        )

    def ids(self, texts: Sequence[str], length: int) -> np.ndarray:
        return padded_rows(([*ids, END] for ids in self.subwords.encode(texts)), len(texts), length)

    def texts(self, rows: np.ndarray) -> list[str]:
        """A network may stop in the middle of a character's bytes, and those are dropped."""
        return [" ".join(self.subwords.decode(row[row > END]).replace("\ufffd", "").split()) for row in rows]

    def longest_targets(self, source: np.ndarray) -> np.ndarray:
        """Where the search gives up on a translation that never ends."""
        return np.minimum(
            np.ceil(self.stretch * (np.count_nonzero(source, axis=1) + SLACK)), self.target_length
        )

    def pieces(self, text: str) -> Iterator[str]:
        """The text if it fits a row, and otherwise parts of it that do."""
        if self._fits(text):
            yield text
            return
        parts = next((parts for cut in _CUTS if len(parts := _split(cut, text)) > 1), None)
        if parts is None:  # one character, longer than a very short row
            yield text
            return
        if len(_split(_CUTS[0], text)) == 1:  # smaller units stay together as far as they can
            middle = sum(map(len, parts[: len(parts) // 2]))
            parts = [text[:middle], text[middle:]]
        for part in parts:
            yield from self.pieces(part.strip())

    def joined(self, translations: Sequence[str]) -> str:
        """The translations of a line's pieces as one text, with spaces only in a script that has them."""
        is_unspaced = self.bleu_tokenizer in ("zh", "char") and not all(map(str.isascii, translations))
        return ("" if is_unspaced else " ").join(filter(None, translations))

    def _fits(self, text: str) -> bool:
        # A subword is at least a byte, so short texts need no tokenizing.
        is_short = len(text.encode()) + 1 < self.source_length
        return is_short or len(next(self.subwords.encode([text]))) < self.source_length

    def losses(self, examples: Examples) -> list[Note]:
        count = 0
        for start in range(0, len(examples), 50_000):
            arrays = self.encode(examples.take(slice(start, start + 50_000)))
            count += int(np.any([rows[:, -1] > END for rows in arrays.values()], axis=0).sum())
        text = (
            f"Cut {count:,} pair(s) to {self.source_length - 1} and {self.target_length - 1} subwords "
            "(data.text_length). Held-out translations are still scored against their whole references."
        )
        return [{"kind": "truncated", "text": text, "count": count}] if count else []

    def read_raw(self, raw: Any) -> Examples:
        from gradbook.data.raw_lines import read_raw_lines

        return read_raw_lines(raw, self.settings)

    def saved(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        saved["subwords"] = Subwords(**saved["subwords"])
        return cls(**saved)


def _split(cut: str, text: str) -> list[str]:
    """Parts that add up to the text."""
    edges = [0, *(found.end() for found in re.finditer(cut, text)), len(text)]
    return [text[start:stop] for start, stop in pairwise(edges) if start < stop]
