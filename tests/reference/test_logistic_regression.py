import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from gradbook.reference.logistic_regression import (
    fit_logistic,
    fit_logistic_newton,
    fit_softmax,
    logistic_gradients,
)


def test_one_step_by_hand():
    x, y = np.array([[1.0, 2.0]]), np.array([1.0])
    assert_allclose(logistic_gradients(x, y, np.zeros(2), 0.0)[0], [-0.5, -1])
    assert_allclose(fit_logistic(x, y, learning_rate=0.1, steps=1)[0], [0.05, 0.1])


def scikit_learn_fit(x, labels, strength):
    return LogisticRegression(C=1 / (2 * strength), solver="newton-cg", tol=1e-12).fit(x, labels)


@pytest.mark.parametrize(
    "fit",
    [lambda x, y: fit_logistic(x, y, 1.0, 500, 0.7), lambda x, y: fit_logistic_newton(x, y, 6, 0.7)],
    ids=["500 steps of descent", "6 steps of Newton"],
)
def test_logistic_regression_matches_scikit_learn(fit, rng):
    x = rng.normal(size=(60, 3))
    y = (x @ [1.0, -2.0, 0.0] + rng.logistic(size=60) > 0.5).astype(float)
    model = scikit_learn_fit(x, y, 0.7)
    assert_allclose(np.append(*fit(x, y)), np.append(model.coef_, model.intercept_), atol=1e-7)


def test_softmax_regression_matches_scikit_learn(rng):
    x = rng.normal(size=(60, 4))
    labels = (x[:, :3] + rng.gumbel(size=(60, 3))).argmax(axis=1)
    model = scikit_learn_fit(x, labels, 0.7)
    weights, bias = fit_softmax(x, labels, 3, learning_rate=1.0, steps=500, strength=0.7)
    assert_allclose(weights, model.coef_.T, atol=1e-7)
    assert_allclose(bias, model.intercept_, atol=1e-7)
