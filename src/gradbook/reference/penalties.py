"""Ways to keep weights small. Apply them to kernels only: a bias cannot overfit by much.

A penalty of strength λ is divided by the number of training examples n, because the loss beside
it is a mean. So the same prior counts for less as the data grows.
"""

import numpy as np

from gradbook.reference.arrays import Array


def l2_penalty(weights: Array, strength: float, examples: int = 1, half: bool = False) -> float:
    """(λ / n) Σ w², or (λ / 2n) Σ w² with `half`.

    >>> l2_penalty(np.array([3.0, -4.0]), strength=2.0, examples=10)
    5.0
    """
    return float(strength / examples * np.sum(weights**2) / (2 if half else 1))


def l2_penalty_gradient(weights: Array, strength: float, examples: int = 1, half: bool = False) -> Array:
    """(2λ / n) w, or (λ / n) w with `half`.

    A step of plain SGD is then w ← (1 - 2ηλ/n) w - ηg, or w ← (1 - ηλ/n) w - ηg: weight decay.

    >>> l2_penalty_gradient(np.array([3.0, -4.0]), strength=2.0, examples=10)
    array([ 1.2, -1.6])
    """
    return (1 if half else 2) * strength / examples * weights


def l1_penalty(weights: Array, strength: float, examples: int = 1, half: bool = False) -> float:
    """(λ / n) Σ |w|, or (λ / 2n) Σ |w| with `half`.

    >>> l1_penalty(np.array([3.0, -4.0]), strength=5.0, examples=10)
    3.5
    """
    return float(strength / examples * np.sum(np.abs(weights)) / (2 if half else 1))


def l1_penalty_gradient(weights: Array, strength: float, examples: int = 1, half: bool = False) -> Array:
    """(λ / n) sign(w), halved with `half`. Its steps jump over zero; `soft_threshold` stops there.

    >>> l1_penalty_gradient(np.array([3.0, 0.0, -4.0]), strength=5.0, examples=10)
    array([ 0.5,  0. , -0.5])
    """
    return strength / examples * np.sign(weights) / (2 if half else 1)


def soft_threshold(weights: Array, threshold: float) -> Array:
    """sign(w) max(|w| - t, 0): the u that minimizes (u - w)² / 2 + t |u|.

    >>> soft_threshold(np.array([-3.0, -0.5, 0.5, 3.0]), 1.0)
    array([-2.,  0.,  0.,  2.])
    """
    return weights - np.clip(weights, -threshold, threshold)


def proximal_l1_step(
    weights: Array, gradient: Array, learning_rate: float, strength: float, examples: int = 1
) -> Array:
    """w ← soft_threshold(w - ηg, ηλ/n), with g the gradient of the loss alone. It gives exact zeros.

    >>> proximal_l1_step(np.array([1.0, 0.1]), np.array([0.5, 0.5]), learning_rate=0.1, strength=1.0)
    array([0.85, 0.  ])
    """
    return soft_threshold(weights - learning_rate * gradient, learning_rate * strength / examples)


def decay_weights(weights: Array, learning_rate: float, weight_decay: float) -> Array:
    """w ← (1 - η · decay) w. This decay is decoupled: it never passes through the optimizer.

    >>> decay_weights(np.array([2.0]), learning_rate=0.1, weight_decay=0.5)
    array([1.9])

    Reference: Loshchilov and Hutter, ICLR 2019.
    """
    return (1 - learning_rate * weight_decay) * weights


def max_norm(kernel: Array, limit: float, axis: int | tuple[int, ...] = 0) -> Array:
    """w ← w min(1, limit / ‖w‖), for each unit's incoming weights, which lie along `axis`.

    >>> max_norm(np.array([[3.0, 0.3], [4.0, 0.4]]), limit=1.0)
    array([[0.6, 0.3],
           [0.8, 0.4]])
    """
    norms = np.sqrt(np.sum(kernel**2, axis=axis, keepdims=True))
    return kernel * limit / np.maximum(norms, limit)
