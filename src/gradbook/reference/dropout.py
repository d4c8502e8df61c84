"""Dropout, inverted and original. The mask is an argument, so both passes see the same one.

`rate` is the probability of dropping a unit, as in Keras and PyTorch. Srivastava et al.
(JMLR 2014) quote the probability of keeping it, 1 - rate.
"""

import numpy as np

from gradbook.reference.arrays import Array


def dropout_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> Array:
    """m ~ Bernoulli(1 - rate): 1 keeps a unit and 0 drops it.

    For spatial dropout, which drops whole channels, draw shape (batch, 1, 1, channels).

    >>> float(dropout_mask((100_000,), 0.2, np.random.default_rng(0)).mean().round(2))
    0.8
    """
    return (rng.random(shape) < keep_probability(rate)).astype(np.float64)


def keep_probability(rate: float) -> float:
    """1 - rate.

    >>> keep_probability(0.25)
    0.75
    """
    if not 0 <= rate < 1:
        raise ValueError(f"rate is the share of units dropped, so it must be in [0, 1), not {rate}.")
    return 1 - rate


def inverted_dropout(x: Array, mask: Array, rate: float, training: bool = True) -> Array:
    """y = m x / (1 - rate) while training, and x in evaluation. Both have expectation x.

    >>> inverted_dropout(np.array([3.0, 3.0]), np.array([1.0, 0.0]), rate=0.25)
    array([4., 0.])
    """
    return x * mask / keep_probability(rate) if training else x


def inverted_dropout_backward(dy: Array, mask: Array, rate: float, training: bool = True) -> Array:
    """The layer multiplies each unit by a constant, so the gradient gets the same factor.

    >>> inverted_dropout_backward(np.ones(2), np.array([1.0, 0.0]), rate=0.5)
    array([2., 0.])
    """
    return inverted_dropout(dy, mask, rate, training)


def original_dropout(x: Array, mask: Array, rate: float, training: bool = True) -> Array:
    """y = m x while training, and (1 - rate) x in evaluation. Both have expectation (1 - rate) x.

    >>> original_dropout(np.array([4.0, 4.0]), np.array([1.0, 0.0]), rate=0.25, training=False)
    array([3., 3.])
    """
    return x * mask if training else x * keep_probability(rate)


def original_dropout_backward(dy: Array, mask: Array, rate: float, training: bool = True) -> Array:
    """dx = m dy while training, and (1 - rate) dy in evaluation.

    >>> original_dropout_backward(np.ones(2), np.array([1.0, 0.0]), rate=0.5)
    array([1., 0.])
    """
    return original_dropout(dy, mask, rate, training)
