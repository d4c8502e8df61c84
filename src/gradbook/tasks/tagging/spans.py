"""Spans, such as names, that tags mark by their prefixes: BIO, IOB1, BIOES, BILOU or BMES."""

import re
from collections.abc import Sequence

import numpy as np

_SPAN_TAG = re.compile(r"([BIMESLU])(?:[-_](.+))?")


def marks_spans(tags: Sequence[str]) -> bool:
    """Whether every tag is O or has such a prefix."""
    inside = [tag for tag in tags if tag != "O"]
    return all(map(_SPAN_TAG.fullmatch, inside)) and any(tag[0] in "BI" for tag in inside)


class Spans:
    """They are read as conlleval reads them, so an I that continues nothing starts a span."""

    def __init__(self, tags: Sequence[str]) -> None:
        found = [_SPAN_TAG.fullmatch(tag) for tag in [*tags, "O"]]  # the last is for the id -1
        self.kinds = sorted({match[2] or "span" for match in found if match})
        self._kind = np.array([self.kinds.index(match[2] or "span") if match else -1 for match in found])
        self._opens = np.array([bool(match and match[1] in "BSU") for match in found])
        self._closes = np.array([bool(match and match[1] in "ESLU") for match in found])

    def find(self, ids: np.ndarray) -> np.ndarray:
        """For tag ids of (rows, width), a line for each span: its row, first word, last word and kind."""
        kind = self._kind[ids]
        joined = (kind[:, 1:] == kind[:, :-1]) & ~self._opens[ids[:, 1:]] & ~self._closes[ids[:, :-1]]
        rows, first = np.nonzero((kind >= 0) & ~np.pad(joined, ((0, 0), (1, 0))))
        _, last = np.nonzero((kind >= 0) & ~np.pad(joined, ((0, 0), (0, 1))))
        return np.stack([rows, first, last, kind[rows, first]], axis=1)

    def compare(self, truth: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The true spans, the predicted ones, and those that are both. A word with no true tag is in none."""
        true, predicted = self.find(truth), self.find(np.where(truth >= 0, answers, -1))
        sizes = (*truth.shape, truth.shape[1], len(self.kinds))
        is_hit = np.isin(*(np.ravel_multi_index(tuple(spans.T), sizes) for spans in (predicted, true)))
        return true, predicted, predicted[is_hit]
