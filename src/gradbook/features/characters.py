"""A vocabulary of single characters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

PADDING, UNKNOWN = 0, 1
_CODE_POINTS = 0x110000


@dataclass(frozen=True)
class Characters:
    """Used like `Subwords`. Id 0 is padding, and id 1 stands for any character that train lacks."""

    alphabet: str
    reserved = 2

    @classmethod
    def fit(cls, texts: Iterable[str], size: int) -> "Characters":
        """The most frequent characters, for at most `size` ids."""
        counts = sum(np.bincount(_code_points(text), minlength=_CODE_POINTS) for text in texts)
        commonest = np.argsort(-counts, kind="stable")[: min(size - cls.reserved, np.count_nonzero(counts))]
        return cls("".join(map(chr, np.sort(commonest))))

    def __len__(self) -> int:
        return self.reserved + len(self.alphabet)

    def encode(self, texts: Iterable[str]) -> Iterator[np.ndarray]:
        return (self._ids[_code_points(text)] for text in texts)

    def decode(self, ids: Iterable[int]) -> str:
        """Padding is left out, and an unknown character becomes U+FFFD."""
        return "".join(self._spellings[np.asarray(ids, int)].tolist())

    @cached_property
    def _ids(self) -> np.ndarray:
        ids = np.full(_CODE_POINTS, UNKNOWN, np.int32)
        ids[_code_points(self.alphabet)] = np.arange(self.reserved, len(self))
        return ids

    @cached_property
    def _spellings(self) -> np.ndarray:
        return np.array(["", "\ufffd", *self.alphabet], object)


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
