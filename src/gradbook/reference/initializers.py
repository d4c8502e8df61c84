"""Initial weights whose scale keeps signals from growing or fading with depth.

A unit sums fan_in independent terms, so Var(z) = fan_in Var(w) E[x²].

    lecun     1 / fan_in                keeps the forward pass steady
    xavier    2 / (fan_in + fan_out)    a compromise with the backward pass, which needs 1 / fan_out
    he        2 / fan_in                makes up for ReLU, which halves E[x²]

Weights must be random, or all units of a layer get the same gradient and stay copies of each
other. Biases can then start at zero.
"""

import math
from typing import Literal

import numpy as np

from gradbook.reference.arrays import Array

Scheme = Literal["lecun", "xavier", "he"]


def fans(shape: tuple[int, ...]) -> tuple[int, int]:
    """(fan_in, fan_out) of a kernel of shape (..., in, out). A convolution's window counts in both.

    >>> fans((3, 3, 16, 32))
    (144, 288)
    """
    *window, inputs, outputs = shape
    return math.prod(window) * inputs, math.prod(window) * outputs


def initial_variance(shape: tuple[int, ...], scheme: Scheme) -> float:
    """Var(w) from the table above.

    >>> [initial_variance((100, 300), scheme) for scheme in ("lecun", "xavier", "he")]
    [0.01, 0.005, 0.02]
    """
    fan_in, fan_out = fans(shape)
    variances = {"lecun": 1 / fan_in, "xavier": 2 / (fan_in + fan_out), "he": 2 / fan_in}
    if scheme not in variances:
        raise ValueError(f"scheme must be lecun, xavier or he, not {scheme!r}.")
    return variances[scheme]


def normal(shape: tuple[int, ...], scheme: Scheme, rng: np.random.Generator) -> Array:
    """w ~ Normal(0, v).

    >>> float(normal((100, 1000), "he", np.random.default_rng(0)).var().round(3))
    0.02
    """
    return rng.normal(0.0, math.sqrt(initial_variance(shape, scheme)), shape)


def uniform(shape: tuple[int, ...], scheme: Scheme, rng: np.random.Generator) -> Array:
    """w ~ Uniform(-a, a), whose variance is a² / 3, so a = sqrt(3v).

    >>> float(uniform((100, 1000), "he", np.random.default_rng(0)).var().round(3))
    0.02
    """
    limit = math.sqrt(3 * initial_variance(shape, scheme))
    return rng.uniform(-limit, limit, shape)
