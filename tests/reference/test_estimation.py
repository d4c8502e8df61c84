import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn import linear_model

from gradbook.reference.estimation import bernoulli_map, bernoulli_mle, gaussian_mean_map, gaussian_mle
from gradbook.reference.linear_regression import lasso, least_squares, ridge

FLIPS = np.array([1, 0, 1, 1, 0])


def peak(log_density, low, high):
    return optimize.minimize_scalar(lambda value: -log_density(value), bounds=(low, high)).x


def test_three_ones_in_five_flips_give_an_mle_of_0_6():
    assert bernoulli_mle(FLIPS) == 0.6


def test_bernoulli_map_is_the_peak_of_likelihood_times_prior():
    expected = peak(lambda p: stats.bernoulli.logpmf(FLIPS, p).sum() + stats.beta.logpdf(p, 2, 5), 0, 1)
    assert bernoulli_map(FLIPS, 2, 5) == pytest.approx(expected, abs=1e-5)
    assert bernoulli_map(FLIPS, 1, 1) == bernoulli_mle(FLIPS)
    with pytest.raises(ValueError, match="at least 1"):
        bernoulli_map(FLIPS, 0.5, 0.5)


def test_gaussian_estimates_match_scipy(rng):
    samples = rng.normal(3, 2, size=10)
    mean, deviation = stats.norm.fit(samples)
    assert gaussian_mle(samples) == pytest.approx((mean, deviation**2))
    expected = peak(lambda m: stats.norm.logpdf(samples, m, 2).sum() + stats.norm.logpdf(m, 1, 0.5), -9, 9)
    assert gaussian_mean_map(samples, 4, 1, 0.25) == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def data(rng):
    x = rng.normal(2, 1, size=(30, 3))
    return x, x @ [2.0, 0.0, -1.0] + 4 + rng.normal(0, 0.5, size=30)


@pytest.mark.parametrize(
    ("fit", "model"),
    [
        (least_squares, linear_model.LinearRegression()),
        (lambda x, y: ridge(x, y, 5.0), linear_model.Ridge(alpha=5.0)),
        (lambda x, y: lasso(x, y, 12.0), linear_model.Lasso(alpha=12.0 / (2 * 30), tol=1e-12)),
    ],
    ids=["least squares", "ridge", "lasso"],
)
def test_regression_matches_scikit_learn_even_with_a_constant_feature(fit, model, data):
    x, y = np.column_stack([data[0], np.ones(30)]), data[1]
    model.fit(x, y)
    assert_allclose(np.append(*fit(x, y)), np.append(model.coef_, model.intercept_), atol=1e-8)


def test_least_squares_shares_the_weight_between_copies_of_a_feature(rng):
    x = rng.normal(size=(10, 1))
    assert_allclose(least_squares(np.hstack([x, x]), 4 * x[:, 0])[0], [2, 2])


@pytest.mark.parametrize(
    ("fit", "prior", "strength"),
    [(ridge, stats.norm(0, 0.2), 0.5**2 / 0.2**2), (lasso, stats.laplace(0, 0.1), 2 * 0.5**2 / 0.1)],
    ids=["ridge is Gaussian", "lasso is Laplace"],
)
def test_penalized_regression_is_map_under_its_prior(fit, prior, strength, data):
    x, y = data

    def surprise(parameters):
        weights, bias = parameters[:-1], parameters[-1]
        return -stats.norm.logpdf(y, x @ weights + bias, 0.5).sum() - prior.logpdf(weights).sum()

    # Nelder-Mead needs no gradient, which the Laplace prior lacks at zero.
    start = np.append(*least_squares(x, y))
    found = optimize.minimize(surprise, start, method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-8})
    assert_allclose(np.append(*fit(x, y, strength)), found.x, atol=1e-3)


def test_lasso_zeroes_the_useless_feature_and_ridge_does_not(data):
    assert (lasso(*data, 12.0)[0] == 0).tolist() == [False, True, False]
    assert np.all(ridge(*data, 12.0)[0] != 0)


def test_lasso_does_not_pass_off_an_unfinished_answer(data):
    with pytest.raises(RuntimeError, match="did not settle"):
        lasso(*data, 1.0, max_sweeps=1)
