"""The standard scores, in NumPy alone: they run after every epoch and on a thousand resamples.

Each is a function of the whole split. One that these rows leave undefined is NaN.
"""

from dataclasses import dataclass

import numpy as np

LOWER_IS_BETTER = ("loss", "rmse", "mae")


@dataclass(frozen=True)
class Counts:
    """Per class or label: how often it was true, how often predicted, and how often both."""

    actual: np.ndarray
    predicted: np.ndarray
    hits: np.ndarray

    @staticmethod
    def of(truth: np.ndarray, answers: np.ndarray, classes: int) -> "Counts":
        """From a class per row, or from (rows, labels) of 0 and 1. A truth of -1 is missing."""
        known = truth >= 0
        if truth.ndim == 2:
            actual, predicted = truth == 1, (answers == 1) & known
            return Counts(actual.sum(0), predicted.sum(0), (actual & predicted).sum(0))
        groups = (truth[known], answers[known], truth[known & (truth == answers)])
        return Counts(*(np.bincount(ids, minlength=classes).astype(np.float64) for ids in groups))

    def only(self, index: int) -> "Counts":
        return Counts(self.actual[[index]], self.predicted[[index]], self.hits[[index]])

    def precision(self) -> float:
        return self._macro(self.hits, self.predicted)

    def recall(self) -> float:
        return self._macro(self.hits, self.actual)

    def f1(self) -> float:
        return self._macro(2 * self.hits, self.actual + self.predicted)

    def balanced_accuracy(self) -> float:
        return mean(self.hits[self.actual > 0] / self.actual[self.actual > 0])

    def matthews(self) -> float:
        total = self.actual.sum()
        spread = (total**2 - self.actual @ self.actual) * (total**2 - self.predicted @ self.predicted)
        return self._beyond_chance() / np.sqrt(spread) if spread else 0.0

    def cohen_kappa(self) -> float:
        room = self.actual.sum() ** 2 - self.actual @ self.predicted
        return self._beyond_chance() / room if room else np.nan

    def _beyond_chance(self) -> float:
        return float(self.hits.sum() * self.actual.sum() - self.actual @ self.predicted)

    def _macro(self, above: np.ndarray, below: np.ndarray) -> float:
        """The mean over the classes that occur. As in scikit-learn, 0/0 counts as 0."""
        return mean((above / np.maximum(below, 1))[self.actual + self.predicted > 0])


def mean(values: np.ndarray) -> float:
    return float(np.mean(values, dtype=np.float64)) if values.size else np.nan


def mean_of_defined(values: list[float]) -> float:
    return mean(np.array([value for value in values if not np.isnan(value)]))


def roc_auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    if not (len(positives) and len(negatives)):
        return np.nan
    ranked = np.sort(negatives)
    beaten = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return mean(beaten) / (2 * len(negatives))


def r2(truth: np.ndarray, answers: np.ndarray) -> float:
    truth, answers = truth[~np.isnan(truth)], answers[~np.isnan(truth)]
    if not len(truth) or truth.min() == truth.max():
        return np.nan
    return 1 - mean((answers - truth) ** 2) / float(truth.var())


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def log_sigmoid(logits: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -logits.astype(np.float64))
