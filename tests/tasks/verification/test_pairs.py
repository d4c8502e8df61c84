import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

from gradbook.analysis.resampling import resampled_rows
from gradbook.tasks.verification import pairs
from gradbook.tasks.verification.pairs import Comparisons
from gradbook.tasks.verification.thresholds import choose_thresholds, threshold_for


def clouds(identities, each, seed=0):
    rng, labels = np.random.default_rng(seed), np.tile(np.arange(identities), each)
    return rng.normal(size=(identities, 3))[labels] + 0.6 * rng.normal(size=(len(labels), 3)), labels


def score(name, embeddings, labels, shoots=None):
    found = Comparisons(embeddings, labels, np.arange(len(labels)) if shoots is None else shoots)
    return getattr(found, name)(found.weights())


@pytest.mark.parametrize("seed", range(3))
def test_roc_auc_is_scikit_learns_over_the_pairs_from_different_shoots(seed):
    embeddings, labels = clouds(6, 5, seed)
    embeddings, shoots = embeddings.round(), np.random.default_rng(seed).integers(3, size=30)  # with ties
    kept = pdist(shoots[:, None]) > 0
    expected = roc_auc_score(pdist(labels[:, None])[kept] == 0, -pdist(embeddings)[kept])
    assert score("roc_auc", embeddings, labels, shoots) == pytest.approx(expected)


def test_a_network_that_recognizes_only_the_shoot_scores_well_until_shoots_are_named():
    shoots = np.arange(120) // 3
    embeddings, labels = np.random.default_rng(0).normal(size=(40, 8))[shoots], shoots // 2
    assert score("roc_auc", embeddings, labels) > 0.65
    assert score("one_shot_accuracy", embeddings, labels) > 0.4
    assert score("roc_auc", embeddings, labels, shoots) < 0.6
    assert score("one_shot_accuracy", embeddings, labels, shoots) < 0.2


def test_one_shot_accuracy_is_that_of_every_possible_trial():
    embeddings, labels = clouds(4, 3)
    hits = [
        labels[min(support, key=lambda row: math.dist(embeddings[row], embeddings[query]))] == labels[query]
        for query in range(12)
        for support in itertools.product(*(np.flatnonzero(labels == each) for each in range(4)))
        if query not in support
    ]
    assert score("one_shot_accuracy", embeddings, labels) == pytest.approx(np.mean(hits), abs=0.02)


def test_equal_embeddings_score_as_a_guess_among_at_most_twenty():
    labels = np.arange(60) // 2
    assert score("roc_auc", np.ones((60, 2)), labels) == 0.5
    assert score("one_shot_accuracy", np.ones((60, 2)), labels) == pytest.approx(1 / 20)


@pytest.mark.parametrize("labels", [[0, 1, 2], [4, 4, 4]])
def test_scores_are_undefined_without_both_kinds_of_pair(labels):
    for name in ("roc_auc", "one_shot_accuracy", "loss"):
        assert math.isnan(score(name, np.eye(3), np.array(labels)))


def test_a_large_split_is_scored_on_whole_identities(monkeypatch):
    monkeypatch.setattr(pairs, "MOST_ROWS", 30)
    embeddings, labels = clouds(200, 3)
    assert np.bincount(Comparisons(embeddings, labels, np.arange(600)).identities).tolist() == [3] * 10


def test_the_bootstrap_spreads_as_new_sets_of_identities_do():
    actual = np.std([score("roc_auc", *clouds(20, 10, seed)) for seed in range(30)])
    found = Comparisons(*clouds(20, 10), np.arange(200))
    resampled = np.std([found.roc_auc(found.weights(rows)) for rows in resampled_rows(200)])
    assert 0.6 < resampled / actual < 1.6


def test_thresholds_minimize_the_errors_for_each_size_of_gallery():
    same, different = stats.norm(0.6, 0.15), stats.norm(1.3, 0.15)
    quantiles = np.linspace(0, 1, 20_001)[1:-1]
    thresholds = choose_thresholds(same.ppf(quantiles), different.ppf(quantiles))
    for size in (1, 10, 64):
        best = optimize.minimize_scalar(
            lambda t, n=size: same.sf(t) - different.sf(t) ** n, bounds=(0.6, 1.3)
        )
        assert threshold_for(thresholds, size) == pytest.approx(best.x, abs=0.01)


def test_a_tiny_dev_with_no_error_puts_the_threshold_in_the_gap():
    assert choose_thresholds(np.array([0.2]), np.array([1.8]))[0] == pytest.approx(1.0, abs=0.01)
