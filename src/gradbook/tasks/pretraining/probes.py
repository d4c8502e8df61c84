"""What features are worth, measured with whatever labels there are. The network never learns from these."""

import numpy as np

COMPARED = 1000  # labelled rows among which each seeks its neighbour, so that large splits score alike


def similarities(features: np.ndarray) -> np.ndarray:
    """Cosines about the mean, between every two rows. A row is least like itself."""
    unit = features - features.mean(axis=0, dtype=np.float64)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True).clip(1e-12)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    return cosines


def neighbour_classes(features: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each labelled row, the class of the nearest other one. -1 where there is none."""
    known, answers = np.flatnonzero(truth >= 0), np.full(len(truth), -1, np.int32)
    for start in range(0, len(known) if len(known) > 1 else 0, COMPARED):
        rows = known[max(min(start, len(known) - COMPARED), 0) :][:COMPARED]  # the last reaches back
        answers[rows] = truth[rows][similarities(features[rows]).argmax(axis=1)]
    return answers


def linear_accuracy(train: np.ndarray, train_truth: np.ndarray, dev: np.ndarray, truth: np.ndarray) -> float:
    """On dev, of a logistic regression on the labelled rows of train."""
    from sklearn.linear_model import LogisticRegression

    train, train_truth = train[train_truth >= 0], train_truth[train_truth >= 0]
    if len(np.unique(train_truth)) < 2:
        return np.nan
    centre, scale = train.mean(axis=0), float(np.sqrt(train.var(axis=0).sum())) or 1.0
    probe = LogisticRegression(C=10, max_iter=1000).fit((train - centre) / scale, train_truth)
    return float(probe.score((dev - centre) / scale, truth))


def effective_rank(features: np.ndarray) -> float:
    """How many directions the features use: the exponent of the entropy of their singular values."""
    values = np.linalg.svd(features - features.mean(axis=0, dtype=np.float64), compute_uv=False)
    shares = values[values > 1e-6] / values.sum().clip(1e-6)
    return float(np.exp(-(shares * np.log(shares)).sum())) if len(shares) else 0.0
