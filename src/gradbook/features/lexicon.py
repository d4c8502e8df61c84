"""A vocabulary of whole words."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from gradbook.data.word_vectors import read_word_vectors
from gradbook.errors import GradbookError

UNKNOWN = 1
RESERVED = 2  # ids before the first word's: padding, and UNKNOWN


@dataclass(frozen=True)
class Lexicon:
    """A word is looked up as it is spelt, and then in lower case."""

    words: Sequence[str]

    @classmethod
    def fit(cls, words: Iterable[str], size: int) -> Self:
        """The commonest `size` of `words`, in lower case."""
        return cls(_by_count(Counter(map(str.lower, words)))[:size])

    @classmethod
    def of_vectors(cls, path: Path, words: Iterable[str], size: int) -> Self:
        """The file's first `size` words, which are its commonest, and those of `words` that it has.

        The commonest `size` of the words that it lacks follow, if they occur more than once.
        """
        counts = Counter(words)
        met, position = {*counts, *map(str.lower, counts)}, itertools.count()
        listed, _ = read_word_vectors(path, lambda word: next(position) < size or word in met)
        if met.isdisjoint(listed):
            raise GradbookError(
                f"{path} (model.pretrained) has a vector for none of the training data's words. "
                "Name a file in their language."
            )
        known = set(listed)
        lacking = Counter(w.lower() for w in counts.elements() if w not in known and w.lower() not in known)
        return cls([*listed, *(word for word in _by_count(lacking)[:size] if lacking[word] > 1)])

    def __len__(self) -> int:
        return RESERVED + len(self.words)

    def ids(self, words: Iterable[str]) -> list[int]:
        ids = self._ids
        return [ids.get(word) or ids.get(word.lower(), UNKNOWN) for word in words]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words, RESERVED)}


def _by_count(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda word: (-counts[word], word))
