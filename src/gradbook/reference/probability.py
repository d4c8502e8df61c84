"""Moments of discrete random variables, and Bayes' rule.

A random variable is an array with its value in each outcome, of shape (outcomes,), beside an
array with each outcome's probability.
"""

import numpy as np

from gradbook.reference.arrays import Array, require_shape


def expectation(x: Array, probabilities: Array) -> float:
    """E[X] = Σ p x. It is linear, whether or not the variables are independent.

    >>> expectation(np.array([0.0, 4.0]), np.array([0.75, 0.25]))
    1.0
    """
    require_shape("probabilities", probabilities, x.shape)
    if np.any(probabilities < 0) or not np.isclose(probabilities.sum(), 1):
        raise ValueError("probabilities must be non-negative and sum to 1.")
    return float(np.sum(probabilities * x))


def covariance(x: Array, y: Array, probabilities: Array) -> float:
    """Cov(X, Y) = E[(X - E[X]) (Y - E[Y])], which expands to E[XY] - E[X] E[Y].

    Independence makes it zero, but zero does not prove independence:

    >>> x = np.array([-1.0, 0.0, 1.0])
    >>> covariance(x, x**2, np.array([0.25, 0.5, 0.25]))
    0.0
    """
    deviations = (x - expectation(x, probabilities)) * (y - expectation(y, probabilities))
    return expectation(deviations, probabilities)


def variance(x: Array, probabilities: Array) -> float:
    """Var(X) = Cov(X, X) = E[X²] - E[X]².

    Var(aX + b) = a² Var(X), and Var(X + Y) = Var(X) + Var(Y) + 2 Cov(X, Y).

    >>> variance(np.array([0.0, 1.0]), np.array([0.5, 0.5]))
    0.25
    """
    return covariance(x, x, probabilities)


def posterior(prior: Array, likelihood: Array) -> Array:
    """Bayes' rule: P(h | e) = P(e | h) P(h) / Σ_k P(e | k) P(k), for each hypothesis h.

    One person in 100 is ill. A test finds 99% of them and flags 5% of the rest. Then only one
    in six of those flagged is ill:

    >>> posterior(prior=np.array([0.01, 0.99]), likelihood=np.array([0.99, 0.05])).round(4)
    array([0.1667, 0.8333])
    """
    evidence = expectation(likelihood, prior)
    if evidence == 0:
        raise ValueError("The evidence is impossible under every hypothesis, so there is no posterior.")
    return likelihood * prior / evidence
