import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.linear_model import Lasso

from gradbook.reference import penalties
from gradbook.reference.optimizers import SGD, Adam

RATE, STRENGTH, EXAMPLES = 0.1, 3.0, 20
WEIGHTS, GRADIENT = np.array([1.0, -2.0]), np.array([0.5, 4.0])


@pytest.mark.parametrize(("half", "factor"), [(False, 2), (True, 1)])
def test_under_plain_sgd_l2_is_weight_decay(half, factor):
    penalty = penalties.l2_penalty_gradient(WEIGHTS, STRENGTH, EXAMPLES, half)
    expected = (1 - factor * RATE * STRENGTH / EXAMPLES) * WEIGHTS - RATE * GRADIENT
    assert_allclose(SGD(RATE).step(WEIGHTS, GRADIENT + penalty), expected)
    decayed = penalties.decay_weights(WEIGHTS, RATE, factor * STRENGTH / EXAMPLES)
    assert_allclose(SGD(RATE).step(decayed, GRADIENT), expected)


def test_under_adam_l2_is_not_weight_decay():
    penalty = penalties.l2_penalty_gradient(WEIGHTS, STRENGTH, EXAMPLES)
    decayed = penalties.decay_weights(WEIGHTS, RATE, 2 * STRENGTH / EXAMPLES)
    assert_allclose(Adam(RATE).step(WEIGHTS, GRADIENT + penalty), [0.9, -2.1])  # the penalty is scaled away
    assert_allclose(Adam(RATE).step(decayed, GRADIENT), [0.87, -2.04])


@pytest.mark.parametrize("weight", [-2.0, -0.3, 0.6, 1.5])
def test_the_soft_threshold_solves_the_proximal_problem(weight):
    best = optimize.minimize_scalar(lambda u: (u - weight) ** 2 / 2 + 0.7 * abs(u), bounds=(-3, 3)).x
    assert penalties.soft_threshold(np.array(weight), 0.7) == pytest.approx(best, abs=1e-4)


def test_proximal_steps_reach_the_lasso_with_exact_zeros_and_subgradient_steps_do_not(rng):
    x = rng.normal(size=(EXAMPLES, 4))
    y = x @ [2.0, 0.0, -1.0, 0.0] + rng.normal(0, 0.1, EXAMPLES)

    def gradient(weights):
        return x.T @ (x @ weights - y) / EXAMPLES

    proximal = subgradient = np.ones(4)
    for _ in range(600):
        proximal = penalties.proximal_l1_step(proximal, gradient(proximal), RATE, STRENGTH, EXAMPLES)
        penalty = penalties.l1_penalty_gradient(subgradient, STRENGTH, EXAMPLES)
        subgradient = subgradient - RATE * (gradient(subgradient) + penalty)

    expected = Lasso(alpha=STRENGTH / EXAMPLES, fit_intercept=False, tol=1e-12).fit(x, y).coef_
    assert_allclose(proximal, expected, atol=1e-8)
    assert (proximal == 0).tolist() == [False, True, False, True]
    assert np.all(subgradient != 0)


def test_max_norm_shortens_only_the_units_over_the_limit():
    kernel = np.array([[6.0, 0.0, 1.0], [8.0, 0.0, 1.0]])
    assert_allclose(penalties.max_norm(kernel, 5.0), [[3, 0, 1], [4, 0, 1]])
