"""Skip-gram's loss over the pairs of a passage, as one matrix of weights and one of logits.

    L = Σ over pairs (w, c) of  -log σ(v[w]·u[c]) - k · mean over noise words n of log σ(-v[w]·u[n])

A passage shares its noise words, so all its logits are one small matrix product. word2vec draws each word's
window from 1 to `window`; here each pair is weighted by its chance of lying inside.

Reference: Mikolov et al., NeurIPS 2013; Ji et al., 2016, for shared noise words.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradbook.data.prepared import Arrays, count_rows
from gradbook.tasks.word_embedding.passages import LENGTH, WordPassages

# Scores never depend on how a model was trained, so that any two can be compared.
SCORED_WINDOW, SCORED_NEGATIVES, SCORED_SUBSAMPLING = 5, 5, 0.001
CHUNK = 1024

Logits = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From ids of words (passages, m) and of contexts (passages, n) to their logits (passages, m, n)."""


def pair_weights(ops: Any, kept: Any, sentences: Any, window: int) -> Any:
    """(passages, length, length), with `ops` NumPy or keras.ops. Skipped words take no room in a window."""
    places = ops.cumsum(kept, axis=1) + sentences * (2 * LENGTH)
    nearness = ops.clip((window + 1 - ops.abs(places[:, :, None] - places[:, None, :])) / window, 0, 1)
    return nearness * (kept[:, :, None] * kept[:, None, :]) * (1 - ops.eye(LENGTH, dtype="float32"))


def scored_weights(passages: WordPassages, words: np.ndarray, sentences: np.ndarray) -> np.ndarray:
    """Each word counts by its chance of being kept, so that nothing is drawn."""
    kept = passages.kept_shares(SCORED_SUBSAMPLING)[words]
    return pair_weights(np, kept, sentences.astype("float32"), SCORED_WINDOW)


def passage_losses(passages: WordPassages, arrays: Arrays, logits: Logits) -> dict[str, np.ndarray]:
    """The `nats` and the number of `pairs` of each passage."""
    nats, pairs = np.zeros((2, count_rows(arrays)))
    for start in range(0, len(nats), CHUNK):
        rows = slice(start, start + CHUNK)
        words, noise = np.asarray(arrays["words"][rows]), np.asarray(arrays["noise"][rows])
        weights = scored_weights(passages, words, arrays["sentences"][rows])
        real = (weights * _softplus(-logits(words, words))).sum(2)
        false = SCORED_NEGATIVES * weights.sum(2) * _softplus(logits(words, noise)).mean(2)
        nats[rows], pairs[rows] = (real + false).sum(1), weights.sum((1, 2))
    return {"nats": nats, "pairs": pairs}


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # several times as fast as logaddexp
