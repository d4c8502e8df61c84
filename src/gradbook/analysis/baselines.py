"""Simple models to beat. Each gives what a network would: logits, or standardized numbers."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.vectors import Vectors
from gradbook.features.schema import Target

BASELINES = ("majority", "linear", "boosted")
FOLDS = 3
TREE_CELLS = 5_000_000  # rows × columns × classes that boosting may take on
FEWEST_ROWS = 10_000  # that a baseline is fitted on, if there are so many
NEIGHBOURS = 15
MOST_BOOSTED = 50  # classes for which boosting is quick, as each takes a tree of its own in every round


def baseline_outputs(
    name: str, target: Target, train: Vectors, truth: np.ndarray, new: Vectors
) -> np.ndarray:
    """Fit on `train`, leaving out missing labels, and give (rows of `new`, outputs)."""
    if name == "blend":
        trees, line = (
            baseline_outputs(each, target, train, truth, new) for each in ("boosted", "cautious_linear")
        )
        return (trees + line) / 2
    if target.kind == "number":
        known = np.flatnonzero(~np.isnan(truth))
        values = (truth[known] - target.mean) / target.deviation
        if len(known) < 2:
            return np.zeros((len(new), 1), np.float32)
        return _fit(name, train[known], values, classes=0, trees=1)(new)[:, None].astype(np.float32)
    count = len(target.classes)
    if target.kind == "class":
        return _log_probabilities(name, train, truth, count, count if count > 2 else 1, new)
    pairs = [_log_probabilities(name, train, column, 2, count, new) for column in truth.T]
    return np.stack([pair[:, 1] - pair[:, 0] for pair in pairs], axis=1)


def out_of_fold_outputs(name: str, target: Target, train: Vectors, truth: np.ndarray) -> np.ndarray:
    """For each training example, the outputs of a model that never saw it or its label."""
    is_cheap = name == "cautious_linear" and len(train) * len(target.classes) <= 50_000
    folds = np.random.default_rng(0).permutation(len(train)) % (10 if is_cheap else FOLDS)
    outputs = np.zeros((len(train), len(target.classes) or 1), np.float32)
    for fold in np.unique(folds):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        outputs[unseen] = baseline_outputs(name, target, train[seen], truth[seen], train[unseen])
    return outputs


def _log_probabilities(
    name: str, train: Vectors, truth: np.ndarray, classes: int, trees: int, new: Vectors
) -> np.ndarray:
    known = np.flatnonzero(truth >= 0)
    probabilities = np.zeros((len(new), classes))
    if len(np.unique(truth[known])) > 1:
        probabilities = _fit(name, train[known], truth[known], classes, trees)(new)
    else:
        probabilities[:, truth[known]] = 1
    floor = 1 / (NEIGHBOURS * classes) if name == "neighbours" else 1e-6
    return np.log(probabilities + floor).astype(np.float32)


def _fit(
    name: str, train: Vectors, truth: np.ndarray, classes: int, trees: int
) -> Callable[[Vectors], np.ndarray]:
    """`classes` is 0 for a number. `trees` is how many a round of boosting costs, over the whole target."""
    most = {"boosted": TREE_CELLS // (train.compact.shape[1] * trees), "neighbours": 0}
    rows = fixed_sample(len(train), max(most.get(name, len(train)), FEWEST_ROWS))
    train, truth = train[rows], truth[rows]

    def matrix(vectors: Vectors) -> Any:
        return vectors.compact if name == "boosted" else vectors.wide

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # near enough for a baseline
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = _estimator(name, train, classes, trees).fit(matrix(train), truth)

    def predict(new: Vectors) -> np.ndarray:
        if not classes:
            return model.predict(matrix(new))
        probabilities = np.zeros((len(new), classes))
        probabilities[:, model.classes_] = model.predict_proba(matrix(new))[:, : len(model.classes_)]
        return probabilities

    return predict


def _estimator(name: str, train: Vectors, classes: int, trees: int) -> Any:
    if name == "majority":
        return DummyClassifier() if classes else DummyRegressor()
    if name in ("linear", "cautious_linear"):
        penalty = 1 if name == "linear" else 4  # a heavier one keeps wrong labels from swaying it
        return LogisticRegression(C=1 / penalty, tol=1e-3) if classes else Ridge(penalty)
    if name == "neighbours":
        count = max(1, min(NEIGHBOURS, len(train) // (2 * max(classes, 2))))
        return (KNeighborsClassifier if classes else KNeighborsRegressor)(count, algorithm="brute")
    # Many classes get fewer and bolder rounds, to stay quick.
    rounds = int(np.clip(200 // trees, 10, 100))
    return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
        max_iter=rounds,
        learning_rate=min(10 / rounds, 0.3),
        max_leaf_nodes=31 if len(train) >= 5000 or not classes else 12,
        min_samples_leaf=int(np.clip(len(train) // 20, 2, 20)),
        l2_regularization=1.0,
        categorical_features=train.categorical if train.categorical.any() else None,
        early_stopping=False,
        random_state=0,
    )
