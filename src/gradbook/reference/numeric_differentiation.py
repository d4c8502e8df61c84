"""Derivatives by finite differences, and the gradient check built on them.

They cost one or two evaluations per parameter, so they check gradients and never train. Too
large a step h leaves Taylor terms in the answer; too small a one leaves only rounding error.
"""

from collections.abc import Callable

import numpy as np

from gradbook.reference.arrays import Array, require_shape


def forward_difference(f: Callable[[float], float], x: float, h: float = 1e-8) -> float:
    """(f(x + h) - f(x)) / h = f'(x) + h f''(x) / 2 + …, so the error falls as h.

    >>> forward_difference(lambda x: x**2, 3.0, h=0.5)
    6.5
    """
    return (f(x + h) - f(x)) / h


def central_difference(f: Callable[[float], float], x: float, h: float = 1e-5) -> float:
    """(f(x + h) - f(x - h)) / 2h = f'(x) + h² f'''(x) / 6 + …, so the error falls as h².

    >>> central_difference(lambda x: x**2, 3.0, h=0.5)
    6.0
    """
    return (f(x + h) - f(x - h)) / (2 * h)


def numeric_gradient(f: Callable[[Array], float], x: Array, h: float = 1e-5) -> Array:
    """The central difference along each entry of x in turn.

    >>> numeric_gradient(lambda x: x[0] * x[1], np.array([2.0, 5.0])).round(6)
    array([5., 2.])
    """

    def partial_derivative(index: tuple[int, ...]) -> float:
        direction = np.zeros(x.shape)
        direction[index] = 1.0
        return central_difference(lambda t: f(x + t * direction), 0.0, h)

    return np.reshape([partial_derivative(index) for index in np.ndindex(x.shape)], x.shape)


def gradient_check(f: Callable[[Array], float], x: Array, gradient: Array, h: float = 1e-5) -> float:
    """The relative error ‖g - ĝ‖ / (‖g‖ + ‖ĝ‖) of a claimed gradient against the numeric one.

    In float64, 1e-7 or less means right, and 1e-3 or more means wrong. Fix the dropout mask
    first, and stay further than h from a kink such as ReLU's. Where the true gradient is zero
    the ratio is all rounding error, so compare with `numeric_gradient` directly.

    >>> x = np.array([1.0, 2.0])
    >>> gradient_check(lambda x: np.sum(x**2), x, gradient=2 * x) < 1e-7
    True
    >>> round(gradient_check(lambda x: np.sum(x**2), x, gradient=x), 3)
    0.333
    """
    require_shape("gradient", gradient, x.shape)
    numeric = numeric_gradient(f, x, h)
    scale = np.linalg.norm(gradient) + np.linalg.norm(numeric)
    return float(np.linalg.norm(gradient - numeric) / scale) if scale else 0.0
