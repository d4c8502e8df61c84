"""Neighbours and analogies among word vectors."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from gradbook.data.word_vectors import read_word_vectors
from gradbook.errors import GradbookError, suggestion

VECTORS_FILE = "vectors.txt"
SIMILARITIES = 2**24  # held at a time


class WordVectors:
    """Words are compared by the cosine of their vectors. A word that is missing is tried in lower case.

    >>> space = WordVectors(["man", "king", "woman", "queen"], np.array([[1, 0], [1, 1], [-1, 0], [-1, 1]]))
    >>> space.analogy("man", "king", "woman")[0][0]
    'queen'
    """

    def __init__(self, words: Sequence[str], vectors: np.ndarray) -> None:
        self.words, self.vectors = list(words), np.asarray(vectors, np.float32)
        self._units = _unit(self.vectors)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> WordVectors:
        """From a project's models folder, or a text file of word2vec's or GloVe's."""
        path = Path(path)
        return cls(*read_word_vectors(path / VECTORS_FILE if path.is_dir() else path))

    def __contains__(self, word: str) -> bool:
        return word in self._rows or _folded(word) in self._rows

    def __getitem__(self, word: str) -> np.ndarray:
        return self.vectors[self._row(word)]

    def similarity(self, first: str, second: str) -> float:
        return float(self._units[self._row(first)] @ self._units[self._row(second)])

    def neighbours(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words with their similarities, the nearest first."""
        return self._listed([word] * 3, count)

    def analogy(self, a: str, b: str, c: str, count: int = 10) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what? The words nearest to b - a + c, those three aside."""
        return self._listed([a, b, c], count)

    def nearest(self, questions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For rows (a, b, c) of `words`: the rows nearest to b - a + c, and their similarities.

        a = b = c asks for neighbours. Where too few other words exist, the last similarities are -inf.
        """
        count, step = min(count, len(self.words)), max(SIMILARITIES // len(self.words), 1)
        rows, similarities = np.zeros((len(questions), count), int), np.zeros((len(questions), count))
        for start in range(0, len(questions), step):
            asked, part = questions[start : start + step], slice(start, start + step)
            a, b, c = self._units[asked.T]
            wanted = _unit(b - a + c)
            distances = -wanted @ self._units.T
            np.put_along_axis(distances, asked, np.inf, 1)
            best = np.argpartition(distances, count - 1, 1)[:, :count]
            # Again, row by row, since a matrix product rounds differently for each number of questions.
            cosines = (self._units[best] * wanted[:, None]).sum(-1)
            cosines[np.isinf(np.take_along_axis(distances, best, 1))] = -np.inf
            order = np.lexsort([best, -cosines])
            rows[part], similarities[part] = (np.take_along_axis(each, order, 1) for each in (best, cosines))
        return rows, similarities

    def _listed(self, question: list[str], count: int) -> list[tuple[str, float]]:
        if count < 1:
            raise GradbookError(f"The count is {count}, but it must be 1 or more.")
        (rows,), (similarities,) = self.nearest(np.array([[self._row(word) for word in question]]), count)
        found = zip(rows, similarities, strict=True)
        return [(self.words[row], float(similarity)) for row, similarity in found if np.isfinite(similarity)]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def _row(self, word: str) -> int:
        if word not in self:
            raise GradbookError(f'There is no vector for "{word}". {suggestion(_folded(word), self.words)}')
        return self._rows[word if word in self._rows else _folded(word)]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
