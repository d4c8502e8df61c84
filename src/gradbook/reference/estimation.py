"""Maximum likelihood (MLE), and maximum a posteriori (MAP), which adds a prior's log-density.

Each estimate comes from setting the derivative of that logarithm to zero. As the data grows,
the prior counts for less and MAP approaches the MLE.
"""

import numpy as np

from gradbook.reference.arrays import Array


def bernoulli_mle(flips: Array) -> float:
    """With k ones in n flips, k log p + (n - k) log(1 - p) peaks at p = k / n.

    >>> bernoulli_mle(np.array([1, 0, 1, 1, 0]))
    0.6
    """
    return float(flips.mean())


def bernoulli_map(flips: Array, alpha: float, beta: float) -> float:
    """p = (k + α - 1) / (n + α + β - 2), under a Beta(α, β) prior with α, β ≥ 1.

    The prior acts as α - 1 more ones and β - 1 more zeros, so three ones prove less:

    >>> bernoulli_map(np.array([1, 1, 1]), alpha=2, beta=2)
    0.8
    """
    if min(alpha, beta) < 1:
        raise ValueError("alpha and beta must be at least 1, or the prior has no finite peak.")
    return float((flips.sum() + alpha - 1) / (flips.size + alpha + beta - 2))


def gaussian_mle(samples: Array) -> tuple[float, float]:
    """μ = Σ x / n and σ² = Σ (x - μ)² / n. This σ² is too small by (n - 1) / n on average.

    >>> gaussian_mle(np.array([1.0, 2.0, 3.0, 4.0]))
    (2.5, 1.25)
    """
    mean = samples.mean()
    return float(mean), float(np.mean((samples - mean) ** 2))


def gaussian_mean_map(samples: Array, variance: float, prior_mean: float, prior_variance: float) -> float:
    """μ = (Σ x / σ² + μ₀ / σ₀²) / (n / σ² + 1 / σ₀²): data and prior, weighted by precision.

    >>> gaussian_mean_map(np.array([4.0, 4.0, 4.0]), variance=1.0, prior_mean=0.0, prior_variance=1.0)
    3.0
    """
    precision = samples.size / variance + 1 / prior_variance
    return float((samples.sum() / variance + prior_mean / prior_variance) / precision)
