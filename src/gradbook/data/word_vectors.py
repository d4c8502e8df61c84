"""Word vectors as text: word2vec's format, which fastText's .vec shares, and GloVe's, which has no header."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from gradbook.data.lines import stream_lines
from gradbook.errors import GradbookError


def read_word_vectors(
    path: Path, wanted: Callable[[str], bool] | None = None
) -> tuple[list[str], np.ndarray]:
    """The words in the file's order, and their vectors, float32 of shape (words, size).

    Only the words that are `wanted` are parsed. Of a repeated word, the first counts.
    """
    if not path.is_file():
        raise GradbookError(f"There is no file of word vectors at {path}.")
    if ".bin" in map(str.lower, path.suffixes):
        raise GradbookError(f"{path} holds binary word vectors. Save them in word2vec's text format.")
    stripped = (line.rstrip(" \t\r\n") for line in stream_lines(path))
    lines = ((number, line) for number, line in enumerate(stripped, start=1) if line)
    first = next(lines, (1, ""))
    fields = first[1].split(" ")
    if len(fields) == 2 and all(map(str.isdecimal, fields)):
        promised, size = map(int, fields)
    else:
        promised, size, lines = None, len(fields) - 1, itertools.chain([first], lines)  # type: ignore[assignment]

    vectors: dict[str, np.ndarray] = {}
    count = 0
    for count, (number, line) in enumerate(lines, start=1):  # noqa: B007
        # Some of GloVe's words hold spaces. Splitting every line would take most of the time.
        word = line.partition(" ")[0] if line.count(" ") <= size else line.rsplit(" ", size)[0]
        if word not in vectors and (wanted is None or wanted(word)):
            vectors[word] = _vector(line[len(word) + 1 :].split(" "), size, f"{path}, line {number}")
    if promised not in (None, count):
        raise GradbookError(
            f"{path} has {count:,} words, but its first line says {promised:,}. Copy it again."
        )
    return list(vectors), np.array(list(vectors.values()), np.float32).reshape(len(vectors), size)


def write_word_vectors(path: Path, words: Sequence[str], vectors: np.ndarray) -> None:
    """Nine digits, so that float32 values are read back exactly. No word may hold white space."""
    row_format = " %.9g" * vectors.shape[1]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{len(words)} {vectors.shape[1]}\n")
        for word, vector in zip(words, vectors, strict=True):
            file.write(f"{word}{row_format % tuple(vector.tolist())}\n")


def _vector(values: list[str], size: int, place: str) -> np.ndarray:
    try:
        vector = np.array(values, np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if not 0 < len(vector) == size or not np.isfinite(vector).all():
        raise GradbookError(
            f"{place}: expected a word and then {size or 'its'} numbers, with a space before each, "
            "as in word2vec's and GloVe's text files."
        )
    return vector
