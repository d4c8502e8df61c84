"""The baseline: PCA's error at every code size, so that changing the size never fits it again."""

import numpy as np
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from gradbook.analysis.stored import Stored, studied_rows
from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Prepared
from gradbook.features.flat_rows import as_vectors
from gradbook.features.schema import Feature
from gradbook.params.autoencoding import LARGEST_CODE

EXACT = 2000  # rows or values, up to which the components are not approximated


def study_pca(prepared: Prepared, feature: Feature) -> Stored:
    """`errors[row, k]` is a dev row's mean squared error with k components. With none, it is the mean's."""
    train, dev = prepared.arrays("train"), prepared.arrays("dev")[feature.name]
    vectors = as_vectors(feature, train[feature.name][studied_rows(train)])
    count, values = vectors.shape
    solver = "covariance_eigh" if values <= min(EXACT, count) else "full" if count <= EXACT else "randomized"
    # One thread gives the same bytes on any number of cores. PCA divides by a variance that may be zero.
    with threadpool_limits(1), np.errstate(invalid="ignore", divide="ignore"):
        pca = PCA(min(LARGEST_CODE, values, count), copy=False, svd_solver=solver, random_state=0).fit(
            vectors
        )
        errors = []
        for rows in row_chunks(len(dev), values):
            centred = as_vectors(feature, dev[rows]).astype(np.float64) - pca.mean_
            kept = np.pad(np.cumsum((centred @ pca.components_.T) ** 2, axis=1), ((0, 0), (1, 0)))
            errors.append(np.maximum((centred**2).sum(axis=1, keepdims=True) - kept, 0) / values)
    return Stored(
        prepared.summary["fingerprint"], {}, {"pca": {"errors": np.vstack(errors, dtype=np.float32)}}
    )
