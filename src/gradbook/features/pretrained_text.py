"""Text as a pretrained encoder's own tokens, or as the words of a file of vectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from gradbook.data.pretrained import refusal, vectors_file
from gradbook.data.text_encoders import read_config, read_tokenizer
from gradbook.features.lexicon import Lexicon
from gradbook.features.schema import Feature
from gradbook.features.token_rows import MEASURED_TEXTS, cut_notes, padded_rows, usual_length

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

    from gradbook.data.examples import Examples, Note
    from gradbook.params import Params
    from gradbook.params.model import ModelParams

TEXTS_AT_ONCE = 256


@dataclass(frozen=True)
class EncoderText(Feature):
    blocks: int = 0  # that the encoder has
    width: int = 0


@dataclass(frozen=True)
class WordText(Feature):
    words: tuple[str, ...] = ()  # those of its Lexicon


@dataclass(frozen=True)
class EncoderTokens:
    """An encoder's tokenizer. Its ids are raised by 1, since 0 is padding here but a token to RoBERTa."""

    tokenizer: str  # as the tokenizers library saves it
    blocks: int
    width: int
    longest: int  # tokens that the encoder has positions for

    @classmethod
    def read(cls, model: ModelParams) -> Self:
        config = read_config(model)
        return cls(read_tokenizer(model).to_str(), config.blocks, config.width, len(config.positions))

    def text_feature(self, name: str, column: str, length: int) -> EncoderText:
        ids = (self._tokenizer.get_vocab_size() + 1,)
        return EncoderText(
            name, "text", (length,), "int32", (column,), ids, blocks=self.blocks, width=self.width
        )

    def encodings(self, texts: Sequence[str] | Sequence[Sequence[str]]) -> Iterator[Encoding]:
        """Of texts, or of lists of words, with the tokens that open and close each."""
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            batch = list(texts[start : start + TEXTS_AT_ONCE])
            yield from self._tokenizer.encode_batch(batch, is_pretokenized=not isinstance(batch[0], str))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.encode_special_tokens = True  # so that a text which spells [SEP] stays text
        return tokenizer


@dataclass(frozen=True)
class EncoderCodec(EncoderTokens):
    """A text that is cut keeps its closing token."""

    column: str
    length: int

    @classmethod
    def fit(cls, train: Examples, column: str, params: Params) -> EncoderCodec:
        tokens, wanted = EncoderTokens.read(params.model), params.data.text_length
        if wanted and not 3 <= wanted <= tokens.longest:
            raise refusal(params.model, f"which needs a data.text_length from 3 to {tokens.longest}.")
        codec = cls(**asdict(tokens), column=column, length=0)
        length = wanted or usual_length(codec._ids(train.take(slice(MEASURED_TEXTS))))
        return replace(codec, length=min(length, tokens.longest))

    def feature(self, name: str) -> Feature:
        return self.text_feature(name, self.column, self.length)

    def encode(self, examples: Examples) -> np.ndarray:
        cut = (np.append(ids[:-1][: self.length - 1], ids[-1:]).tolist() for ids in self._ids(examples))
        return padded_rows(cut, len(examples), self.length)

    def losses(self, examples: Examples) -> list[Note]:
        return cut_notes(self._ids(examples), self.column, self.length)

    def _ids(self, examples: Examples) -> Iterator[list[int]]:
        return ([token + 1 for token in each.ids] for each in self.encodings(_texts(examples, self.column)))


@dataclass(frozen=True)
class WordCodec:
    """Words and marks of punctuation, by their places in a `Lexicon`."""

    column: str
    length: int
    words: list[str]

    @classmethod
    def fit(cls, train: Examples, column: str, params: Params) -> WordCodec:
        words = (word for text in _texts(train, column) for word in _words_in(text))
        lexicon = Lexicon.of_vectors(vectors_file(params.model), words, params.data.vocabulary)
        codec = cls(column, 0, list(lexicon.words))
        length = params.data.text_length or usual_length(codec._ids(train.take(slice(MEASURED_TEXTS))))
        return replace(codec, length=length)

    def feature(self, name: str) -> Feature:
        shape, columns = (self.length,), (self.column,)
        return WordText(name, "text", shape, "int32", columns, (len(self._lexicon),), words=tuple(self.words))

    def encode(self, examples: Examples) -> np.ndarray:
        return padded_rows(self._ids(examples), len(examples), self.length)

    def losses(self, examples: Examples) -> list[Note]:
        return cut_notes(self._ids(examples), self.column, self.length, "words")

    def _ids(self, examples: Examples) -> Iterator[list[int]]:
        return (self._lexicon.ids(_words_in(text)) for text in _texts(examples, self.column))

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.words)


def _texts(examples: Examples, column: str) -> list[str]:
    return examples.column(column).fillna("").tolist()


def _words_in(text: str) -> list[str]:
    from tokenizers.pre_tokenizers import BertPreTokenizer

    return [word for word, _ in BertPreTokenizer().pre_tokenize_str(text)]
