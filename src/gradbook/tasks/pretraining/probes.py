"""What features are worth, measured with whatever labels there are. The network never learns from these."""

from collections.abc import Callable

import numpy as np

from gradbook.data.prepared import Arrays, take_rows

Encoder = Callable[[Arrays], np.ndarray]

COMPARED = 1000  # labelled rows among which each seeks its neighbour, so that large splits score alike
MEASURED = 500  # rows, for the number of directions


def similarities(features: np.ndarray) -> np.ndarray:
    """Cosines about the mean, between every two rows. A row is least like itself."""
    unit = features - features.mean(axis=0, dtype=np.float64)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True).clip(1e-12)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    return cosines


def neighbour_classes(encode: Encoder, arrays: Arrays) -> np.ndarray:
    """For each labelled row, the class of the nearest other one. -1 where there is none."""
    truth = np.asarray(arrays["target"])
    known, answers = np.flatnonzero(truth >= 0), np.full(len(truth), -1, np.int32)
    for start in range(0, len(known) if len(known) > 1 else 0, COMPARED):
        rows = known[max(min(start, len(known) - COMPARED), 0) :][:COMPARED]  # the last reaches back
        answers[rows] = truth[rows][similarities(encode(take_rows(arrays, rows))).argmax(axis=1)]
    return answers


def worth(encode: Encoder, train: Arrays, dev: Arrays) -> dict[str, np.ndarray]:
    """How many `directions` the features use; and with labels, the dev accuracy of a `linear` probe."""
    from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV

    found = {"directions": effective_rank(encode(take_rows(train, slice(MEASURED))))}
    known = np.flatnonzero(train["target"] >= 0)[: 2 * COMPARED] if "target" in train else np.zeros(0, int)
    if len(known) > 2:
        features, classes = encode(take_rows(train, known)).astype(np.float64), train["target"][known]
        penalties = (features.var(axis=0).sum() or 1.0) * np.logspace(-2, 2, 5)
        # Leaving one out costs the cube of the rows, and the best penalty hardly depends on their number.
        best = RidgeClassifierCV(penalties).fit(features[:COMPARED], classes[:COMPARED]).alpha_
        probe = RidgeClassifier(best).fit(features, classes)
        found["linear"] = probe.score(encode(dev), dev["target"])
    return {name: np.array(value) for name, value in found.items()}


def effective_rank(features: np.ndarray) -> float:
    """How many directions the features use: the exponent of the entropy of their singular values."""
    values = np.linalg.svd(features - features.mean(axis=0, dtype=np.float64), compute_uv=False)
    shares = values[values > 1e-6] / values.sum().clip(1e-6)
    return float(np.exp(-(shares * np.log(shares)).sum())) if len(shares) else 0.0
