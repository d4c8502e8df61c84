"""Sentences as arrays with a step for each word."""

from __future__ import annotations

import itertools
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gradbook.data.pretrained import pretrained_kind, refusal, vectors_file
from gradbook.features.lexicon import Lexicon
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.pretrained_text import EncoderTokens, WordText
from gradbook.features.schema import Feature, Target
from gradbook.features.token_rows import padded_rows
from gradbook.tasks.tagging.sentences import SENTENCE, SUBWORDS_PER_WORD, from_cell

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.params import Params

FIRST_LETTERS, LAST_LETTERS = 5, 8  # of a longer word, whose middle says least about its grammar
SPELLING = FIRST_LETTERS + 1 + LAST_LETTERS + 2  # with a gap between them, and a mark at each end
OTHER_LETTER, WORD_START, WORD_END, FIRST_LETTER = 1, 2, 3, 4  # ids
MOST_LETTERS = 10_000


@dataclass
class TaggedWords(Preprocessing):
    """Arrays are padded at the end with 0, and `tags` with -1, which also marks a word that has none.

    | array | shape | holds |
    |---|---|---|
    | letters | (width, 16) | each word's characters, between marks for its start and its end |
    | words | (width,) | ids in the lexicon; not with a pretrained encoder |
    | subwords | (room,) | with one: its tokens |
    | starts | (width,) | with one: where in `subwords` each word starts |
    """

    column: str
    tags: list[str]
    width: int  # words in the longest piece of a sentence that was read
    longest: int  # words that a piece may have
    encoding: str | None
    alphabet: str
    words: list[str]
    has_vectors: bool
    encoder: EncoderTokens | None

    def __post_init__(self) -> None:
        shape, columns = (self.width,), (SENTENCE,)
        if self.encoder:
            text: Feature = self.encoder.text_feature("subwords", SENTENCE, self._room(self.width))
        elif self.has_vectors:
            text = WordText("words", "text", shape, "int32", columns, words=tuple(self.words))
        else:
            text = Feature("words", "text", shape, "int32", columns, (len(self._lexicon),))
        letters = (FIRST_LETTER + len(self.alphabet),)
        self.features = [
            text,
            Feature("letters", "array", (self.width, SPELLING), "int16", columns, letters),
            *([Feature("starts", "array", shape, "int32", columns)] if self.encoder else []),
        ]
        self.targets = [Target("tags", "array", self.column, tuple(self.tags))]
        self.inputs, self.settings = {SENTENCE: "text"}, {}

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        model, size = params.model, params.data.vocabulary
        words = [word for sentence in sentences_of(train) for word in sentence]
        kind = model.pretrained and pretrained_kind(model, ["text"])
        if kind == "image":
            raise refusal(
                model, "which reads images. Name a text encoder or word vectors, or set it to null."
            )
        if kind == "vectors":
            lexicon = Lexicon.of_vectors(vectors_file(model), words, size)
        else:
            lexicon = Lexicon.fit(() if kind else words, size)
        # A character met only once is left unknown, so that the network learns what to make of those.
        counts = Counter("".join(words)).most_common(MOST_LETTERS)
        (column,) = train.targets
        return cls(
            column,
            list(train.classes[column]),
            train.settings["width"],
            train.settings["longest"],
            params.data.encoding,
            alphabet="".join(sorted(letter for letter, count in counts if count > 1)),
            words=list(lexicon.words),
            has_vectors=kind == "vectors",
            encoder=EncoderTokens.read(model) if kind == "encoder" else None,
        )

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        arrays = self.encode_words(sentences_of(examples), self.width)
        if self.column in examples.targets:
            ids = {tag: at for at, tag in enumerate(["", *self.tags])}
            rows = ([ids[tag] for tag in from_cell(cell)] for cell in examples.column(self.column))
            arrays["tags"] = (padded_rows(rows, len(examples), self.width) - 1).astype(np.int16)
        return arrays

    def with_room_for(self, today: Self) -> Self:
        return replace(self, width=max(self.width, today.width))

    def encode_words(self, sentences: Sequence[Sequence[str]], width: int) -> dict[str, np.ndarray]:
        """The features of sentences of at most `width` words."""
        distinct = {word: at for at, word in enumerate(dict.fromkeys(itertools.chain([""], *sentences)))}
        places = padded_rows(
            ([distinct[word] for word in words] for words in sentences), len(sentences), width
        )
        spellings = padded_rows(map(self._spelling, distinct), len(distinct), SPELLING).astype(np.int16)
        if self.encoder:
            return {"letters": spellings[places], **self._subwords(self.encoder, sentences, width)}
        ids = np.array([0, *self._lexicon.ids(list(distinct)[1:])], np.int32)
        return {"letters": spellings[places], "words": ids[places]}

    def spelt(self, letters: np.ndarray) -> str:
        """A word as the network sees it, with dots for what it does not."""
        inside = letters[letters > 0][1:-1]
        return "".join("…" if at == OTHER_LETTER else self.alphabet[at - FIRST_LETTER] for at in inside)

    def read_raw(self, raw: Any) -> Examples:
        from gradbook.tasks.tagging.raw import read_untagged

        return read_untagged(raw, self.tags, self.encoding)

    def encode_raw(self, raw: Any) -> dict[str, np.ndarray]:
        sentences = sentences_of(self.read_raw(raw))
        return self.encode_words(sentences, max(self.width, *map(len, sentences)))

    def saved(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        encoder: Any = saved["encoder"] and EncoderTokens(**saved["encoder"])
        return cls(**saved | {"encoder": encoder})

    def _spelling(self, word: str) -> list[int]:
        shown: Sequence[str] = word
        if len(word) > SPELLING - 2:
            shown = [*word[:FIRST_LETTERS], "", *word[-LAST_LETTERS:]]
        ids = (self._letter_ids.get(letter, OTHER_LETTER) for letter in shown)
        return [WORD_START, *ids, WORD_END] if word else []

    def _room(self, width: int) -> int:
        return min(SUBWORDS_PER_WORD * width + 2, self.encoder.longest if self.encoder else 0)

    def _subwords(
        self, encoder: EncoderTokens, sentences: Sequence[Sequence[str]], width: int
    ) -> dict[str, np.ndarray]:
        """Where a sentence has too many subwords, its longest words lose their last ones."""
        room, tokens, starts = self._room(width), [], []
        spaced = [[f" {word}" for word in words] for words in sentences]  # RoBERTa's tokens hold the space
        for words, encoding in zip(sentences, encoder.encodings(spaced), strict=True):
            owners = np.array(encoding.word_ids[1:-1], int)  # between the opening and the closing token
            ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
            kept = np.sort(np.argsort(ranks, kind="stable")[: room - 2])
            tokens.append((np.array(encoding.ids)[[0, *(kept + 1), -1]] + 1).tolist())
            starts.append((1 + np.searchsorted(owners[kept], np.arange(len(words)))).tolist())
        count = len(sentences)
        return {"subwords": padded_rows(tokens, count, room), "starts": padded_rows(starts, count, width)}

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.words)

    @cached_property
    def _letter_ids(self) -> dict[str, int]:
        return {letter: at for at, letter in enumerate(self.alphabet, FIRST_LETTER)}


def real_words(arrays: Arrays) -> np.ndarray:
    """(rows, width), false at padding."""
    return np.asarray(arrays["letters"][:, :, 0]) > 0


def sentences_of(examples: Examples) -> list[list[str]]:
    """With accents composed, however they were typed."""
    return [from_cell(unicodedata.normalize("NFC", cell)) for cell in examples.column(SENTENCE)]
