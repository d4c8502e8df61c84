"""Text as passages of token ids, each beside the tokens that came before it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gradbook.errors import GradbookError
from gradbook.features.characters import Characters
from gradbook.features.plain_text import PlainText
from gradbook.features.schema import Feature, Target
from gradbook.features.subwords import Subwords

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.params import Params
    from gradbook.params.data import DataParams

USUAL_LENGTH = 128
LONGEST = 4096  # attention's memory grows with the square
# Parts for the tokenizer to share among its threads. It would have cut before that white space anyway.
_PART = re.compile(r".{1,9999}\S(?=\s)|.{1,10000}", re.DOTALL)


@dataclass(frozen=True)
class Passages(PlainText):
    """`target` is a passage of `length` tokens, and `context` the `length` tokens before it. 0 is padding.

    Every token of a text is in one `target`. The first follows the `opening`, as if it began a line.
    """

    vocabulary: Characters | Subwords
    length: int
    opening: str
    encoding: str | None = None

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        """Splitting has fitted it already, since passages are cut by tokens."""
        return train.settings["passages"]

    @classmethod
    def of_texts(cls, texts: list[str], data: DataParams) -> Self:
        length = data.text_length or USUAL_LENGTH
        if not 2 <= length <= LONGEST:
            raise GradbookError(
                f"params.yaml: data.text_length is {length:,}, but a language model takes 2 to {LONGEST:,}."
            )
        opening = "\n" if sum(text.count("\n") for text in texts) > 1 else " "
        vocabulary: Characters | Subwords
        if data.token_kind == "characters":
            vocabulary = Characters.fit([opening, *texts], data.vocabulary)
        else:
            parts = (part[0] for text in texts for part in _PART.finditer(text))
            vocabulary = Subwords.fit(parts, data.vocabulary, style="verbatim")
        return cls(vocabulary, length, opening, data.encoding)

    @property
    def unit(self) -> str:
        return "character" if isinstance(self.vocabulary, Characters) else "subword"

    @cached_property
    def features(self) -> list[Feature]:  # type: ignore[override]
        return [Feature("context", "array", (self.length,), "int32", ("text",), (len(self.vocabulary),))]

    @cached_property
    def targets(self) -> list[Target]:  # type: ignore[override]
        return [Target("target", "array", "text")]

    def ids(self, text: str) -> np.ndarray:
        parts = self.vocabulary.encode(part[0] for part in _PART.finditer(text))
        return np.concatenate([np.zeros(0, np.int32), *(np.asarray(ids, np.int32) for ids in parts)])

    def cut(self, texts: Iterable[np.ndarray]) -> np.ndarray:
        """The ids of texts as (passages, 2·length): each `context`, and then its `target`."""
        before = np.pad(self.ids(self.opening), (self.length - 1, 0))
        padded = (np.concatenate([before, ids, np.zeros(-len(ids) % self.length, np.int32)]) for ids in texts)
        rows = [stream.reshape(-1, self.length) for stream in padded]
        empty = np.zeros((0, 2 * self.length), np.int32)
        return np.concatenate([empty, *(np.hstack([each[:-1], each[1:]]) for each in rows)])

    def arrays(self, passages: np.ndarray) -> dict[str, np.ndarray]:
        return {"context": passages[:, : self.length], "target": passages[:, self.length :]}

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        """Of examples that have been cut: how much text a passage holds depends on the vocabulary."""
        return self.arrays(examples.items("passage"))

    def encode_raw(self, raw: Any) -> dict[str, np.ndarray]:
        return {"tokens": self._raw_rows(raw, lambda text: np.append(self.ids(self.opening), self.ids(text)))}

    def saved(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("length", "opening", "encoding")}
        return plain | {f"{self.unit}s": asdict(self.vocabulary)}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        name, kind = ("characters", Characters) if "characters" in saved else ("subwords", Subwords)
        return cls(kind(**saved[name]), saved["length"], saved["opening"], saved["encoding"])
