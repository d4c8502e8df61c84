import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Perceptron

from gradbook.reference.threshold_units import and_gate, not_gate, or_gate, train_perceptron, xor_network

PAIRS = np.array(list(itertools.product((0.0, 1.0), repeat=2)))
XOR = np.array([0.0, 1.0, 1.0, 0.0])


def test_gates_compute_their_truth_tables():
    triples = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
    assert_array_equal(and_gate(triples), triples.all(axis=1))
    assert_array_equal(or_gate(triples), triples.any(axis=1))
    assert_array_equal(not_gate(triples), ~triples.any(axis=1))


def test_the_perceptron_cycles_on_xor_which_one_hidden_layer_solves():
    assert train_perceptron(PAIRS, XOR).outcome == "cycled"
    assert_array_equal(xor_network(PAIRS), XOR)


@pytest.fixture
def separable(rng):
    """Points at least 0.2 from a plane through the origin. The first is negative."""
    x = rng.normal(size=(100, 3))
    distance = x @ [0.6, 0.0, -0.8]
    x = np.vstack([[-0.6, 0.0, 0.8], x[np.abs(distance) > 0.2]])
    return x, (x @ [0.6, 0.0, -0.8] > 0).astype(float)


def test_the_perceptron_converges_on_separable_data_within_its_mistake_bound(separable):
    x, y = separable
    perceptron = train_perceptron(x, y)
    assert perceptron.outcome == "converged"
    assert_array_equal(perceptron.predict(x), y)
    assert 0 < perceptron.updates <= (np.sum(x**2, axis=1).max() + 1) / 0.2**2
    assert train_perceptron(x, y, max_epochs=1).outcome == "out of epochs"


def test_the_perceptron_matches_scikit_learn(separable):
    # They differ only on the boundary itself, where both call a negative example a mistake.
    theirs = Perceptron(shuffle=False, tol=None, max_iter=100).fit(*separable)
    ours = train_perceptron(*separable)
    assert_allclose(np.append(ours.weights, ours.bias), np.append(theirs.coef_, theirs.intercept_))


def test_labels_of_minus_one_are_refused():
    with pytest.raises(ValueError, match="0 or 1"):
        train_perceptron(PAIRS, 2 * XOR - 1)
