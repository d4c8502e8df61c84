"""Scores of embeddings, from pairs of examples and from one-shot trials. What is drawn is always the same.

Two images of one shoot are never compared. Without `split.group`, only copies of a file share a shoot.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gradbook.data.hashing import mix

MOST_ROWS = 2000  # of a split, as all their distances are worked out
MOST_EACH = 100  # of those from one identity
MOST_PAIRS = 250_000  # of each kind
TRIALS = 4000
WAYS = 20
MARGIN = 0.2  # of `loss`, whatever trained the network, so that it compares across losses
FEW_IDENTITIES = 10


@dataclass(frozen=True)
class Pairs:
    """Nearest first."""

    first: np.ndarray
    second: np.ndarray
    distances: np.ndarray

    def weights(self, of_rows: np.ndarray) -> np.ndarray:
        return of_rows[self.first] * of_rows[self.second]


class Comparisons:
    """Each score takes a weight for each of `rows`, which is how it is resampled. NaN where undefined."""

    def __init__(self, embeddings: np.ndarray, identities: np.ndarray, shoots: np.ndarray) -> None:
        self._count = len(identities)
        self.rows = compared_rows(np.asarray(identities))  # grouped by identity
        self.identities = pd.factorize(np.asarray(identities)[self.rows])[0]
        self._starts = np.unique(self.identities, return_index=True)[1]
        shoots = np.asarray(shoots)[self.rows]
        self.allowed = shoots[:, None] != shoots
        self.is_same = self.identities[:, None] == self.identities
        self.distances = _distances(np.asarray(embeddings[self.rows], np.float64))

    @property
    def ways(self) -> int:
        return min(WAYS, len(self._starts))

    @cached_property
    def same(self) -> Pairs:
        return self._pairs(self.is_same)

    @cached_property
    def different(self) -> Pairs:
        return self._pairs(~self.is_same)

    def weights(self, resample: np.ndarray | None = None) -> np.ndarray:
        """Pairs that share an identity err together, so it is identities that are resampled.

        Each counts as often as its first row was drawn. Where they are few, so does each of their images.
        """
        if resample is None:
            return np.ones(len(self.rows))
        drawn = np.bincount(resample, minlength=self._count)[self.rows].astype(float)
        weights = drawn[self._starts][self.identities]
        if len(self._starts) < FEW_IDENTITIES:
            drawn[self._starts] = 1
            weights *= drawn
        return weights

    def roc_auc(self, weights: np.ndarray) -> float:
        """The chance that two images of one identity are nearer than two of different ones."""
        same = self.same.weights(weights)
        nearer = np.append(0, np.cumsum(self.different.weights(weights)))
        if not (same.any() and nearer[-1]):
            return math.nan
        return 1 - np.average(nearer[self._ranks].mean(axis=0), weights=same) / nearer[-1]

    def false_reject_rate(self, weights: np.ndarray, threshold: float) -> float:
        return _mean(self.same.distances > threshold, self.same.weights(weights))

    def false_accept_rate(self, weights: np.ndarray, threshold: float) -> float:
        return _mean(self.different.distances <= threshold, self.different.weights(weights))

    def one_shot_accuracy(self, weights: np.ndarray) -> float:
        """How often an image is nearest to its own identity's, among one image each of `ways` identities."""
        queries, hits, _ = self._trials
        return _mean(hits, weights[queries])

    def loss(self, weights: np.ndarray) -> float:
        """The triplet loss of those trials, each with its nearest wrong image."""
        queries, _, hinges = self._trials
        return _mean(hinges, weights[queries])

    def nearest(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the nearest that `wanted` allows, and its distance, which is infinite if none is."""
        distances = np.where(wanted & self.allowed, self.distances, np.inf)
        return distances.argmin(axis=1), distances.min(axis=1)

    def _pairs(self, wanted: np.ndarray) -> Pairs:
        first, second = np.nonzero(np.triu(wanted & self.allowed))
        kept = np.random.default_rng(0).permutation(len(first))[:MOST_PAIRS]
        kept = kept[np.argsort(self.distances[first[kept], second[kept]], kind="stable")]
        return Pairs(first[kept], second[kept], self.distances[first[kept], second[kept]])

    @cached_property
    def _ranks(self) -> np.ndarray:
        """(2, same pairs): how many different pairs are nearer, without ties and with them."""
        rank: Callable = self.different.distances.searchsorted
        return np.stack([rank(self.same.distances, side) for side in ("left", "right")])

    @cached_property
    def _trials(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each trial's query, its share of a hit, and its loss. Images that have a partner ask in turn."""
        rng, partners = np.random.default_rng(0), self.is_same & self.allowed
        queries = np.flatnonzero(partners.any(axis=1) & (~self.is_same & self.allowed).any(axis=1))
        queries = np.tile(queries, TRIALS // max(len(queries), 1))
        own, trials = self.identities[queries], np.arange(len(queries))

        # The image of each identity with the greatest lot, where barred images have none.
        lots = rng.integers(1, 2**19, (len(queries), len(self.rows)), np.int32) * self.allowed[queries]
        drawn = np.maximum.reduceat(
            lots * len(self.rows) + np.arange(len(self.rows), dtype=np.int32), self._starts, 1
        )
        is_drawn = drawn >= len(self.rows)  # (trials, identities)
        distances = np.where(is_drawn, self.distances[queries[:, None], drawn % len(self.rows)], np.inf)
        right = distances[trials, own][:, None]
        distances[trials, own] = np.inf
        order = np.where(np.isinf(distances), 2, rng.random(distances.shape, np.float32)).argsort(axis=1)
        wrong = np.take_along_axis(distances, order[:, : max(self.ways - 1, 1)], axis=1)

        hits = (wrong >= right).all(axis=1) / (1 + (wrong == right).sum(axis=1))  # a tie is a guess
        return queries, hits, np.maximum(right[:, 0] - wrong.min(axis=1) + MARGIN, 0)


def _distances(vectors: np.ndarray) -> np.ndarray:
    """Euclidean, between each two. Rounding keeps equal vectors at 0, and ties tied."""
    products = vectors @ vectors.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return np.sqrt(np.maximum(squares, 0)).round(6)


def compared_rows(identities: np.ndarray) -> np.ndarray:
    """All rows if they are few. Otherwise whole identities, as a sample of rows would hold few pairs."""
    rows = np.argsort(mix(identities.astype(np.uint64), 0), kind="stable")
    if len(rows) <= MOST_ROWS:
        return rows
    places = pd.Series(rows).groupby(identities[rows]).cumcount().to_numpy()
    return rows[places < MOST_EACH][:MOST_ROWS]


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(values, weights=weights)) if weights.any() else math.nan
