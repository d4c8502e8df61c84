"""Counting n-grams: the baselines of a language model, and the search for text that dev shares with train."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from gradbook.data.hashing import mix
from gradbook.data.prepared import Arrays

DISCOUNT = 0.8


def ngram_hashes(arrays: Arrays, longest: int, skip: int = 0) -> Iterator[np.ndarray]:
    """For n from 0 to `longest`, a hash of the n tokens that end `skip` steps before each real target."""
    target = np.asarray(arrays["target"])
    length, real = target.shape[1], target > 0
    tokens = np.pad(np.hstack([arrays["context"], target]), [(0, 0), (longest + skip, 0)])
    hashes = np.zeros(int(real.sum()), np.uint64)
    yield hashes
    for back in range(skip, skip + longest):
        yield (hashes := mix(hashes, tokens[:, -length - back : tokens.shape[1] - back][real]))


def kneser_ney(train: Arrays, scored: Arrays, vocabulary: int, order: int) -> np.ndarray:
    """The nats of each target of `scored`, and 0 at padding, under an interpolated Kneser-Ney model.

        P(w | h) = (max(c(h w) - D, 0) + D · kinds(h) · P(w | shorter h)) / Σ c(h ·)

    Below the top order, c counts the different tokens that an n-gram follows, not its occurrences.

    Reference: Chen and Goodman, 1998.
    """
    grams = list(ngram_hashes(train, order))
    asked = list(ngram_hashes(scored, order))
    histories = zip(ngram_hashes(train, order - 1, 1), ngram_hashes(scored, order - 1, 1), strict=True)
    probability = np.full(len(asked[0]), 1 / vocabulary)
    for n, (history, asked_history) in enumerate(histories, start=1):
        counted = np.unique(grams[n + 1], return_index=True)[1] if n < order else slice(None)
        history, gram = history[counted], grams[n][counted]
        total = _occurrences(history, asked_history)
        kinds = _occurrences(history[np.unique(gram, return_index=True)[1]], asked_history)
        kept = np.maximum(_occurrences(gram, asked[n]) - DISCOUNT, 0) + DISCOUNT * kinds * probability
        probability = np.where(total > 0, kept / np.maximum(total, 1), probability)
    nats = np.zeros(scored["target"].shape, np.float32)
    nats[scored["target"] > 0] = -np.log(probability)
    return nats


def repeated_share(train: Arrays, scored: Arrays, run: int) -> float:
    """The share of `scored`'s tokens that end a run of `run` tokens which is in `train` too."""
    theirs, ours = (_last(ngram_hashes(arrays, run)) for arrays in (train, scored))
    return float((_occurrences(theirs, ours) > 0).mean())


def _last(arrays: Iterator[np.ndarray]) -> np.ndarray:
    return deque(arrays, maxlen=1)[0]


def _occurrences(values: np.ndarray, asked: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return np.searchsorted(values, asked, "right") - np.searchsorted(values, asked, "left")
