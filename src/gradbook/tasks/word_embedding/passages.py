"""The words that get a vector, and passages as their ids."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_values, mix
from gradbook.errors import GradbookError
from gradbook.features.plain_text import PlainText
from gradbook.features.schema import Feature, Target
from gradbook.features.words import split_words

if TYPE_CHECKING:
    from gradbook.params import Params

LENGTH = 48  # longer passages cut fewer pairs, but a step scores every two words of one
SCORED_NOISE = 16
USUAL_WIDTH = 100  # of a vector, where model.embedding is not set


@dataclass(frozen=True)
class WordPassages(PlainText):
    """`words[i]` has id i + 1, the most frequent first. Id 0 is padding, or a word that is too rare.

    | array | holds |
    |---|---|
    | words | a passage's ids |
    | sentences | for each, the number of its line or paragraph within the passage |
    | noise | the noise words that the passage is scored against, the same for every model |
    """

    words: list[str]
    counts: list[int]  # in train
    encoding: str | None = None

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        data = params.data
        counted = pc.value_counts(pc.ascii_split_whitespace(_texts(train)).flatten())
        table = pa.Table.from_struct_array(counted).sort_by(
            [("counts", "descending"), ("values", "ascending")]
        )
        table = table.filter(pc.field("counts") >= data.min_word_count).slice(0, data.vocabulary)
        if len(table) < 2:
            raise GradbookError(
                f"Fewer than two words occur {data.min_word_count} time(s) in train. "
                "Add text, or lower data.min_word_count."
            )
        return cls(table["values"].to_pylist(), table["counts"].to_pylist(), data.encoding)

    @cached_property
    def features(self) -> list[Feature]:  # type: ignore[override]
        return [Feature(name, "array", (LENGTH,), "int32", ("text",)) for name in ("words", "sentences")]

    @property
    def targets(self) -> list[Target]:  # type: ignore[override]
        return []

    def kept_shares(self, subsampling: float) -> np.ndarray:
        """By id, the chance that an occurrence is used: √(t/f) + t/f at frequency f, as in word2vec."""
        ratio = (subsampling or np.inf) * sum(self.counts) / np.array(self.counts)
        return np.append(0, np.minimum(np.sqrt(ratio) + ratio, 1)).astype("float32")

    @cached_property
    def noise_shares(self) -> np.ndarray:
        """By id, the chance of being drawn as noise: in proportion to the count to the power ¾."""
        weights = np.array([0, *self.counts]) ** 0.75
        return weights / weights.sum()

    def ids(self, words: pa.Array) -> np.ndarray:
        return pc.index_in(words, self._words).fill_null(-1).to_numpy() + 1

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        sentences = pc.split_pattern(_texts(examples), "\n")
        words = pc.split_pattern(sentences.flatten(), " ")
        sentence = pc.list_parent_indices(words).to_numpy()
        passage = pc.list_parent_indices(sentences).to_numpy()[sentence]
        real = np.arange(LENGTH) < np.bincount(passage, minlength=len(examples))[:, None]
        arrays = {name: np.zeros(real.shape, np.int32) for name in ("words", "sentences")}
        arrays["words"][real] = self.ids(words.flatten())
        arrays["sentences"][real] = sentence - sentences.offsets.to_numpy()[passage]
        draws = mix(hash_values(examples.column("text"))[:, None], np.arange(SCORED_NOISE)) / 2**64
        noise = np.searchsorted(np.cumsum(self.noise_shares)[:-1], draws, "right")
        return arrays | {"noise": noise.astype(np.int32)}

    def losses(self, examples: Examples) -> list[Note]:
        ids = self.ids(pc.ascii_split_whitespace(_texts(examples)).flatten())
        count = int((ids == 0).sum())
        text = (
            f"{count / len(ids):.1%} of the text is words too rare for a vector "
            "(data.min_word_count, data.vocabulary)."
        )
        return [Note(kind="rare_words", text=text, count=count)] if count else []

    def encode_raw(self, raw: Any) -> dict[str, np.ndarray]:
        return {"words": self._raw_rows(raw, lambda text: self.ids(split_words([text]).flatten()))}

    def saved(self) -> dict[str, Any]:
        return {"words": self.words, "counts": self.counts, "encoding": self.encoding}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved)

    @cached_property
    def _words(self) -> pa.Array:
        return pa.array(self.words, pa.string())


def _texts(examples: Examples) -> pa.Array:
    return pa.array(examples.column("text").tolist(), pa.string())
