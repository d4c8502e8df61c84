"""Optimizers. One instance follows one array: `weights = optimizer.step(weights, gradient)`.

Everything that an optimizer remembers is a field, so a copy of it resumes exactly. To follow a
schedule, set `learning_rate` before each step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from gradbook.reference.arrays import Array
from gradbook.reference.penalties import decay_weights


class Optimizer(Protocol):
    learning_rate: float

    def step(self, weights: Array, gradient: Array) -> Array:
        """Return the weights after one update."""


@dataclass
class SGD:
    """Gradient descent, with momentum in any of its three conventions.

        sum       v ← βv + g           w ← w - ηv     PyTorch
        average   v ← βv + (1 - β) g   w ← w - ηv     a moving average, as in Adam
        rate      v ← βv + ηg          w ← w - v      Keras, which stores -v

    At a constant rate, `sum` and `rate` take the same steps and `average` takes 1 - β times
    those. When the rate changes, `rate` keeps the old one inside its velocity.

    Nesterov's method looks ahead: it steps by the velocity that one more update with the same
    gradient would give, such as βv + g.

    >>> optimizer, weights = SGD(learning_rate=1.0, momentum=0.9), np.zeros(1)
    >>> for _ in range(3):
    ...     weights = optimizer.step(weights, np.array([2.0]))
    ...     print(optimizer.velocity)
    [2.]
    [3.8]
    [5.42]
    """

    learning_rate: float = 0.01
    momentum: float = 0.0
    convention: Literal["sum", "average", "rate"] = "sum"
    nesterov: bool = False
    velocity: Array | float = 0.0

    def step(self, weights: Array, gradient: Array) -> Array:
        match self.convention:
            case "sum":
                push, rate = gradient, self.learning_rate
            case "average":
                push, rate = (1 - self.momentum) * gradient, self.learning_rate
            case "rate":
                push, rate = self.learning_rate * gradient, 1.0
            case _:
                raise ValueError(f"convention must be sum, average or rate, not {self.convention!r}.")
        self.velocity = self.momentum * self.velocity + push
        direction = self.momentum * self.velocity + push if self.nesterov else self.velocity
        return weights - rate * direction


@dataclass
class RMSProp:
    """Divide each gradient by its recent root mean square.

        s ← ρs + (1 - ρ) g²      w ← w - ηg / (sqrt(s) + ε)

    ε is outside the root, as in PyTorch. Keras puts it inside, which damps small gradients.

    >>> RMSProp(learning_rate=1.0, epsilon=1e-7).step(np.zeros(1), np.array([1e-4])).round(3)
    array([-3.152])
    """

    learning_rate: float = 0.001
    rho: float = 0.9
    epsilon: float = 1e-8
    mean_square: Array | float = 0.0

    def step(self, weights: Array, gradient: Array) -> Array:
        self.mean_square = self.rho * self.mean_square + (1 - self.rho) * gradient**2
        return weights - self.learning_rate * gradient / (np.sqrt(self.mean_square) + self.epsilon)


@dataclass
class Adam:
    """RMSProp with momentum, corrected for both averages having started at zero.

        m ← β₁m + (1 - β₁) g       m̂ = m / (1 - β₁ᵗ)
        v ← β₂v + (1 - β₂) g²      v̂ = v / (1 - β₂ᵗ)      w ← w - η m̂ / (sqrt(v̂) + ε)

    ε is added after the correction, as in the paper and PyTorch. Keras adds it before.

    >>> Adam(learning_rate=0.1).step(np.zeros(2), np.array([500.0, -0.5])).round(6)
    array([-0.1,  0.1])

    Reference: Kingma and Ba, ICLR 2015.
    """

    learning_rate: float = 0.001
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    bias_correction: bool = True
    mean: Array | float = 0.0
    mean_square: Array | float = 0.0
    steps: int = 0

    def step(self, weights: Array, gradient: Array) -> Array:
        self.steps += 1
        self.mean = self.beta_1 * self.mean + (1 - self.beta_1) * gradient
        self.mean_square = self.beta_2 * self.mean_square + (1 - self.beta_2) * gradient**2
        mean, mean_square = self.mean, self.mean_square
        if self.bias_correction:
            mean = mean / (1 - self.beta_1**self.steps)
            mean_square = mean_square / (1 - self.beta_2**self.steps)
        return weights - self.learning_rate * mean / (np.sqrt(mean_square) + self.epsilon)


@dataclass
class AdamW(Adam):
    """Adam after w ← (1 - η · decay) w.

    An L2 penalty is not the same: its gradient is divided by sqrt(v̂) with the rest, so weights
    with large gradients hardly decay.

    >>> AdamW(learning_rate=0.1, weight_decay=0.5).step(np.array([2.0]), np.zeros(1))
    array([1.9])

    Reference: Loshchilov and Hutter, ICLR 2019.
    """

    weight_decay: float = 0.01

    def step(self, weights: Array, gradient: Array) -> Array:
        return super().step(decay_weights(weights, self.learning_rate, self.weight_decay), gradient)


def clip_by_global_norm(gradients: Sequence[Array], limit: float) -> list[Array]:
    """g ← g min(1, limit / ‖g‖), with one norm over all the arrays, so the direction is kept.

    >>> clip_by_global_norm([np.array([3.0]), np.array([4.0])], limit=1.0)
    [array([0.6]), array([0.8])]
    """
    norm = np.sqrt(sum(np.sum(gradient**2) for gradient in gradients))
    return [gradient * limit / max(norm, limit) for gradient in gradients]


def newton_step(weights: Array, gradient: Array, hessian: Array) -> Array:
    """w ← w - H⁻¹g: jump to the bottom of the quadratic that fits the loss at w.

    Solving with H of shape (n, n) costs n³, which rules it out for networks.

    >>> newton_step(np.array([5.0]), gradient=np.array([10.0]), hessian=np.array([[2.0]]))  # x²
    array([0.])
    """
    return weights - np.linalg.solve(hessian, gradient)


def descend(gradient: Callable[[Array], Array], start: Array, optimizer: Optimizer, steps: int) -> Array:
    """Return every point visited, with shape (steps + 1, *start.shape).

    On x² each step multiplies x by 1 - 2η, so descent diverges above rate 1:

    >>> descend(lambda x: 2 * x, np.array([1.0]), SGD(learning_rate=1.5), steps=3).ravel()
    array([ 1., -2.,  4., -8.])
    """
    path = [start]
    for _ in range(steps):
        path.append(optimizer.step(path[-1], gradient(path[-1])))
    return np.stack(path)
