"""Prepared inputs as plain matrices, for the baselines and for measuring how alike two examples are."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Arrays
from gradbook.features.schema import Feature

COMPONENTS = 48
GRID = 16  # pictures and spectrograms are averaged down to about this many cells a side
FIT_ROWS = 10_000
TREE_BINS = 255


@dataclass(frozen=True)
class Vectors:
    wide: Any  # dense or sparse, on one scale: for linear models and distances
    compact: np.ndarray  # few columns: for trees
    categorical: np.ndarray  # which of the compact columns hold ids

    def __len__(self) -> int:
        return len(self.compact)

    def __getitem__(self, rows: np.ndarray) -> "Vectors":
        return Vectors(self.wide[rows], self.compact[rows], self.categorical)


Encoder = Callable[[np.ndarray], Vectors]


def fit_vectorizer(features: Sequence[Feature], train: Arrays) -> Callable[[Arrays], Vectors]:
    encoders = {feature.name: _FITTERS[feature.kind](feature, train[feature.name]) for feature in features}

    def vectorize(arrays: Arrays) -> Vectors:
        parts = [encode(arrays[name]) for name, encode in encoders.items()]
        wide = [part.wide for part in parts]
        return Vectors(
            sparse.hstack([sparse.csr_array(block) for block in wide], format="csr")
            if any(map(sparse.issparse, wide))
            else np.hstack(wide),
            np.hstack([part.compact for part in parts]),
            np.concatenate([part.categorical for part in parts]),
        )

    return vectorize


def _numeric(wide: Any, compact: np.ndarray) -> Vectors:
    return Vectors(wide, compact, np.zeros(compact.shape[1], bool))


def _numbers(feature: Feature, train: np.ndarray) -> Encoder:
    return lambda values: _numeric(np.asarray(values), np.asarray(values))


def _categories(feature: Feature, train: np.ndarray) -> Encoder:
    sizes = np.array(feature.vocabulary)
    starts = np.cumsum(sizes) - sizes

    def encode(ids: np.ndarray) -> Vectors:
        one_hot = _counts(ids + starts, np.ones(ids.shape, bool), sizes.sum())
        wide = one_hot.toarray() if sizes.sum() <= 256 else one_hot
        return Vectors(wide, np.asarray(ids, np.float32), sizes <= TREE_BINS)

    return encode


def _grid(feature: Feature, train: np.ndarray) -> Encoder:
    sample = _averaged(train[fixed_sample(len(train), FIT_ROWS)])
    with np.errstate(invalid="ignore"):  # PCA divides by the total variance, which may be zero
        pca = PCA(min(COMPONENTS, *sample.shape), svd_solver="covariance_eigh").fit(sample)
    scale = math.sqrt(pca.explained_variance_.mean()) or 1.0

    def encode(values: np.ndarray) -> Vectors:
        components = pca.transform(_averaged(values)) / np.float32(scale)
        return _numeric(components, components)

    return encode


def _averaged(grids: np.ndarray) -> np.ndarray:
    _, height, width, channels = grids.shape
    tall, broad = math.ceil(height / GRID), math.ceil(width / GRID)
    down, across = height // tall, width // broad
    parts = [
        grids[start : start + 256, : down * tall, : across * broad]
        .reshape(-1, down, tall, across, broad, channels)
        .mean(axis=(2, 4), dtype=np.float32)
        for start in range(0, len(grids), 256)
    ]
    return np.concatenate(parts).reshape(len(grids), -1)


def _text(feature: Feature, train: np.ndarray) -> Encoder:
    words, buckets = feature.vocabulary[0], 2**18

    def terms(ids: np.ndarray) -> Any:
        """Counts of subwords, and of hashed pairs of them."""
        pairs = words + (ids[:, :-1].astype(np.int64) * 1_000_003 + ids[:, 1:]) % buckets
        return _counts(np.hstack([ids, pairs]), np.hstack([ids, ids[:, 1:]]) > 0, words + buckets)

    counts = terms(train)
    kept = np.flatnonzero((np.arange(words + buckets) < words) | ((counts > 0).sum(axis=0) > 1))
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts[:, kept])
    sample = weighting.transform(counts[fixed_sample(len(train), FIT_ROWS)][:, kept])
    topics = TruncatedSVD(min(COMPONENTS, *sample.shape), n_iter=2, random_state=0).fit(sample)

    def encode(ids: np.ndarray) -> Vectors:
        weights = weighting.transform(terms(ids)[:, kept])
        return _numeric(2 * weights, topics.transform(weights))  # unit rows would be penalized too hard

    return encode


def _counts(ids: np.ndarray, present: np.ndarray, width: int) -> Any:
    places = (np.nonzero(present)[0].astype(np.int32), ids[present].astype(np.int32))
    return sparse.csr_array((np.ones(present.sum(), np.float32), places), shape=(len(ids), width))


_FITTERS = {"numbers": _numbers, "categories": _categories, "image": _grid, "audio": _grid, "text": _text}
