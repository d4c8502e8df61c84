"""What the pixels alone say: two baselines, and near-copies that would flatter the score."""

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from gradbook.analysis.leaks import near_duplicates
from gradbook.analysis.stored import Stored, studied_rows
from gradbook.analysis.vectors import fit_vectorizer
from gradbook.data.prepared import Prepared, take_rows
from gradbook.features.identities import IDENTITY
from gradbook.features.schema import Feature
from gradbook.tasks.verification.task import EMBEDDING, compare

ALIKE = 0.15  # of the usual distance between strangers: nearer than this, two images are one picture


def study_pixels(prepared: Prepared, image: Feature) -> Stored:
    rows, dev = studied_rows(prepared.arrays("train")), prepared.arrays("dev")
    train = take_rows(prepared.arrays("train"), rows)
    with threadpool_limits(1):  # for the same bytes on any number of cores
        vectorize = fit_vectorizer([image], train)
        seen, unseen = vectorize(train), vectorize(dev)
        baselines = {
            "pixels": unseen.wide,
            "linear": unseen.wide @ _whitening_within(seen.wide, train[IDENTITY]),
        }
        copies, originals, searched = near_duplicates(seen, unseen, ratio=ALIKE)
        pairs = compare(dev, {EMBEDDING: unseen.wide})
    summary = {
        "twins": {"searched": searched, "pairs": np.stack([copies, rows[originals]], axis=1).tolist()},
        "alike_share": float(np.mean(pairs.same.distances < ALIKE * np.median(pairs.different.distances))),
    }
    arrays = {name: {EMBEDDING: normalize(vectors).astype(np.float32)} for name, vectors in baselines.items()}
    return Stored(prepared.summary["fingerprint"], summary, dict(arrays))


def _whitening_within(vectors: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """Shrinks the directions in which one identity's images differ, as Fisherfaces do."""
    groups = np.unique(identities, return_inverse=True)[1]
    sums = np.zeros((groups.max() + 1, vectors.shape[1]))
    np.add.at(sums, groups, vectors)
    covariance = ledoit_wolf(vectors - (sums / np.bincount(groups)[:, None])[groups], assume_centered=True)[0]
    variances, directions = np.linalg.eigh(covariance)
    return directions / np.sqrt(variances.clip(0) + 0.1 * variances.mean() + 1e-12)
