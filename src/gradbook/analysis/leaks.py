"""Ways in which the answer reaches the model without being learnt, and shifts between train and dev."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.vectors import Vectors
from gradbook.features.schema import Target

QUERIES = 1000
CROWD = 10  # a near-duplicate is far nearer than the 10th neighbour
HOPELESS = 0.8


def near_duplicates(train: Vectors, held_out: Vectors, ratio: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Rows of `held_out` and their twins in `train`, and how many rows were searched.

    Distances mean little alone, so a twin must be within `ratio` of the distance to the crowd around it.
    """
    rows = fixed_sample(len(held_out), QUERIES)
    if min(len(train), len(held_out)) <= CROWD:
        return rows[:0], rows[:0], len(rows)
    (distances, neighbours), (to_held_out, _) = (
        NearestNeighbors(n_neighbors=CROWD + 1, algorithm="brute")
        .fit(side.wide)
        .kneighbors(held_out.wide[rows])
        for side in (train, held_out)
    )
    # Where examples are few, the 10th neighbour is of another kind altogether, so the crowd is smaller.
    size = int(np.clip((len(train) + len(held_out)) // 400, 3, CROWD))
    crowd = np.sort(np.hstack([distances, to_held_out[:, 1:]]), axis=1)[:, size - 1]
    crowd = np.minimum(crowd, np.median(crowd))  # an outlier's crowd is far away
    close = distances[:, 0] < ratio * crowd
    return rows[close], neighbours[close, 0], len(rows)


def error_left(target: Target, truth: np.ndarray, outputs: np.ndarray) -> float:
    """Squared error as a share of that of knowing nothing; for classes, of the probabilities."""
    if target.kind == "number":
        known = ~np.isnan(truth)
        actual, guessed = (truth[known, None] - target.mean) / target.deviation, outputs[known]
    else:
        known = truth >= 0
        actual, guessed = 1.0 * (truth[known, None] == np.arange(len(target.classes))), outputs[known]
    spread = actual.var(axis=0).sum() if known.any() else 0
    return float(((actual - guessed) ** 2).sum(axis=1).mean() / spread) if spread else 1.0


def column_alone(target: Target, values: np.ndarray, truth: np.ndarray) -> float:
    """The `error_left` of a tree that sees one column, each half of the rows predicted from the other."""
    known = ~np.isnan(truth) if target.kind == "number" else truth >= 0
    values, truth = values[known], truth[known]
    if values.shape[1] == 1 and (rough := _error_of_neighbours(target, values[:, 0], truth)) > HOPELESS:
        return rough  # as for nearly every column of a wide table, whose trees would take most of the stage
    halves = np.random.default_rng(0).permutation(len(truth)) % 2 == 0
    outputs = np.zeros((len(truth), len(target.classes) or 1))
    leaves = max(32, 2 * len(target.classes))
    for seen in (halves, ~halves):
        if target.kind == "number":
            tree = DecisionTreeRegressor(max_leaf_nodes=4 * leaves, min_samples_leaf=3, random_state=0)
            tree.fit(values[seen], (truth[seen] - target.mean) / target.deviation)
            outputs[~seen, 0] = tree.predict(values[~seen])
        else:
            tree = DecisionTreeClassifier(max_leaf_nodes=leaves, min_samples_leaf=3, random_state=0)
            tree.fit(values[seen], truth[seen])
            outputs[np.ix_(~seen, tree.classes_)] = tree.predict_proba(values[~seen])
    return error_left(target, truth, outputs)


def _error_of_neighbours(target: Target, values: np.ndarray, truth: np.ndarray) -> float:
    """About the least `error_left` of any function of `values`: how much rows that are next in order differ.

    Reference: Rice, Annals of Statistics 1984.
    """
    if len(truth) < 2:
        return 1.0
    steps = np.diff(truth[np.argsort(values, kind="stable")])
    if target.kind == "number":
        apart, at_random = np.mean(steps**2), 2 * truth.var()
    else:
        apart, at_random = np.mean(steps != 0), 1 - np.sum((np.bincount(truth) / len(truth)) ** 2)
    return float(apart / at_random) if at_random else 1.0


def separability(inputs: np.ndarray, side: np.ndarray) -> float | None:
    """The ROC AUC with which trees tell two equal samples apart, if it is clearly above chance."""
    seen = np.arange(len(side)) % 2 == 0
    trees = HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=8, min_samples_leaf=5, random_state=0)
    trees.fit(inputs[seen], side[seen])
    auc = float(roc_auc_score(side[~seen], trees.decision_function(inputs[~seen])))
    standard_error = 1 / np.sqrt(3 * (~seen).sum())
    return round(auc, 3) if auc > max(0.6, 0.5 + 3.5 * standard_error) else None
