"""McCulloch-Pitts units, the gates made from them, and the perceptron rule.

Inputs have shape (examples, features); outputs and labels are 0 or 1, with shape (examples,).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gradbook.reference.arrays import Array, require_shape

TRUTH_TABLE = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])


def threshold_unit(x: Array, weights: Array, threshold: float) -> Array:
    """Fire when w·x ≥ θ. The boundary is a hyperplane.

    >>> threshold_unit(TRUTH_TABLE, np.array([1.0, -1.0]), threshold=1)  # the first and not the second
    array([0., 0., 1., 0.])
    """
    return (x @ weights >= threshold).astype(np.float64)


def and_gate(x: Array) -> Array:
    """Unit weights, and a threshold that takes every input.

    >>> and_gate(TRUTH_TABLE)
    array([0., 0., 0., 1.])
    """
    return threshold_unit(x, np.ones(x.shape[1]), threshold=x.shape[1])


def or_gate(x: Array) -> Array:
    """Unit weights, and a threshold that any one input reaches.

    >>> or_gate(TRUTH_TABLE)
    array([0., 1., 1., 1.])
    """
    return threshold_unit(x, np.ones(x.shape[1]), threshold=1)


def not_gate(x: Array) -> Array:
    """A unit that fires unless an input inhibits it. With several inputs it is NOR.

    >>> not_gate(np.array([[0.0], [1.0]]))
    array([1., 0.])
    """
    return threshold_unit(x, -np.ones(x.shape[1]), threshold=0)


def xor_network(x: Array) -> Array:
    """No line separates XOR, but one hidden layer does it: OR and not AND.

    >>> xor_network(TRUTH_TABLE)
    array([0., 1., 1., 0.])
    """
    hidden = np.stack([or_gate(x), and_gate(x)], axis=1)  # (examples, 2)
    return threshold_unit(hidden, np.array([1.0, -1.0]), threshold=1)


@dataclass(frozen=True)
class Perceptron:
    weights: Array  # (features,)
    bias: float
    updates: int
    outcome: Literal["converged", "cycled", "out of epochs"]

    def predict(self, x: Array) -> Array:
        return threshold_unit(x, self.weights, -self.bias)


def train_perceptron(x: Array, y: Array, max_epochs: int = 1000) -> Perceptron:
    """From zero, go through the examples in order: w ← w + (y - ŷ) x and b ← b + (y - ŷ).

    If a hyperplane separates the classes with margin γ and no (x, 1) is longer than R, this
    stops within (R / γ)² updates. If an epoch with mistakes starts from weights that an earlier
    one started from, it repeats for ever. A learning rate would only scale w and b together.

    >>> train_perceptron(TRUTH_TABLE, and_gate(TRUTH_TABLE)).outcome
    'converged'
    >>> train_perceptron(TRUTH_TABLE, xor_network(TRUTH_TABLE)).outcome
    'cycled'
    """
    require_shape("y", y, (len(x),))
    if not np.isin(y, (0, 1)).all():
        raise ValueError("Labels must be 0 or 1. For labels of -1 and 1, pass (y + 1) / 2.")
    weights, bias, updates = np.zeros(x.shape[1]), 0.0, 0
    visited = set()
    for _ in range(max_epochs):
        visited.add((*weights, bias))
        updates_before = updates
        for example, label in zip(x, y, strict=True):
            if error := float(label - threshold_unit(example, weights, -bias)):
                weights, bias, updates = weights + error * example, bias + error, updates + 1
        if updates == updates_before:
            return Perceptron(weights, bias, updates, "converged")
        if (*weights, bias) in visited:
            return Perceptron(weights, bias, updates, "cycled")
    return Perceptron(weights, bias, updates, "out of epochs")
