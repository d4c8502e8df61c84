"""Text as passages of words, and the words that get a vector."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data.corpus import places_of_lines
from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_values, mix
from gradbook.errors import GradbookError
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Feature, Target
from gradbook.features.words import split_words

if TYPE_CHECKING:
    from gradbook.params import Params

LENGTH = 48  # longer passages cut fewer pairs, but a step scores every two words of one
SCORED_NOISE = 16
USUAL_WIDTH = 100  # of a vector, where model.embedding is not set
PARAGRAPHS = 0.01  # with this share of blank lines, a text is taken to be wrapped into paragraphs


def cut_into_passages(files: Examples) -> Examples:
    """Each `LENGTH` words as one text: spaces between words, and a line end where no window may cross."""
    texts = pa.array(files.column("text").tolist(), pa.large_string())
    lines = pc.split_pattern(pc.utf8_slice_codeunits(texts, 0, -1), "\n")
    file_of_line, lines = pc.list_parent_indices(lines).to_numpy(), lines.flatten()
    is_blank = pc.equal(pc.utf8_trim_whitespace(lines), "").to_numpy(zero_copy_only=False)
    starts_anew = is_blank if is_blank.mean() >= PARAGRAPHS else np.ones(len(lines), bool)
    by_line = split_words(lines)
    words, line = by_line.flatten(), pc.list_parent_indices(by_line).to_numpy()

    sentence = (np.cumsum(starts_anew) + file_of_line)[line]
    if not (sentence[1:] == sentence[:-1]).any():
        raise GradbookError(
            "No line of the text has two words, so no word has a neighbour to learn from. "
            "Give running text, with spaces between its words."
        )
    split = files.place("split").cat.codes.to_numpy()[file_of_line][line]
    edges = [0, *(np.flatnonzero(np.diff(split)) + 1), len(words)]
    starts = np.concatenate([np.arange(first, stop, LENGTH) for first, stop in pairwise(edges)])
    gaps = pc.if_else(np.append(np.diff(sentence) > 0, True), "\n", " ")
    spaced = pc.binary_join_element_wise(words, gaps, "")
    passages = pc.binary_join(pa.ListArray.from_arrays(np.append(starts, len(words)), spaced), "")
    table = pd.DataFrame({"text": pd.Series(pc.utf8_rtrim_whitespace(passages), dtype="str")})
    return replace(files, table=table, places=places_of_lines(files, line[starts]))


@dataclass(frozen=True)
class WordPassages(Preprocessing):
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
    inputs: dict[str, str] = field(default_factory=lambda: {"text": "text"}, init=False)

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

    @property
    def settings(self) -> dict[str, Any]:  # type: ignore[override]
        return {"encoding": self.encoding}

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

    def read_raw(self, raw: Any) -> Examples:
        from gradbook.data.raw_lines import plain_settings, read_raw_lines

        return read_raw_lines(raw, plain_settings("text", self.encoding))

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
