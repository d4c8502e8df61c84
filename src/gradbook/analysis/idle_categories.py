"""Finding the category columns whose values say nothing, and only let a network learn rows by heart."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from gradbook.analysis.baselines import MOST_BOOSTED, baseline_outputs
from gradbook.analysis.columns import table_columns, without_columns
from gradbook.analysis.vectors import fit_vectorizer
from gradbook.data.prepared import Arrays
from gradbook.features.schema import Feature, Target

SHUFFLES = 30
CHANCE = 3.0  # deviations


def idle_categories(
    suspects: Sequence[str], features: Sequence[Feature], targets: Sequence[Target], train: Arrays
) -> list[str]:
    """Those of `suspects` that explain no more than chance of what the other columns leave."""
    if any(len(target.classes) > MOST_BOOSTED for target in targets):
        return []
    rest, ids = without_columns(features, train, suspects), table_columns(features, train)
    with threadpool_limits(1):
        vectors = fit_vectorizer(features, rest)(rest)
        outputs = [baseline_outputs("boosted", each, vectors, train[each.name], vectors) for each in targets]
    left = [
        _residuals(target, train[target.name], guess) for target, guess in zip(targets, outputs, strict=True)
    ]
    return [name for name in suspects if not any(_explains(ids[name][:, 0], each) for each in left)]


def _residuals(target: Target, truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Of shape (rows, outputs), and 0 where the target is missing."""
    if target.kind == "number":
        return np.nan_to_num((truth[:, None] - target.mean) / target.deviation - outputs)
    if target.kind == "labels":
        return np.where(truth >= 0, truth - special.expit(outputs), 0)
    is_label = truth[:, None] == np.arange(len(target.classes))
    return np.where(truth[:, None] >= 0, is_label - special.softmax(outputs, axis=1), 0)


def _explains(ids: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether the sum of squares between values is clearly above that of the same rows shuffled."""
    members = sparse.csr_array((np.bincount(ids)[ids] ** -0.5, (ids, np.arange(len(ids)))))
    random = np.random.default_rng(0)
    shuffled = [np.sum((members @ random.permutation(residuals)) ** 2) for _ in range(SHUFFLES)]
    return bool(np.sum((members @ residuals) ** 2) > np.mean(shuffled) + CHANCE * np.std(shuffled))
