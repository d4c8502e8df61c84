"""Least squares, ridge and LASSO, for x of shape (examples, features) and y of shape (examples,).

With Gaussian noise of variance σ², the negative log-likelihood is ‖y - Xw - b‖² / 2σ² plus a
constant, so least squares is the MLE. A prior on w adds a penalty and gives a MAP estimate:

    w ~ Normal(0, τ²)    adds Σ w² / 2τ²    ridge with λ = σ² / τ²
    w ~ Laplace(0, s)    adds Σ |w| / s     LASSO with λ = 2σ² / s

The bias is never penalized. So it is best at ȳ - x̄·w, and centring the data removes it.
Each function returns (w, b).
"""

import numpy as np

from gradbook.reference.arrays import Array, require_shape
from gradbook.reference.penalties import soft_threshold


def least_squares(x: Array, y: Array) -> tuple[Array, float]:
    """Minimize ‖y - Xw - b‖². The gradient is zero where XᵀX w = Xᵀy: the normal equations.

    The pseudo-inverse solves them, and picks the shortest w if features are redundant.

    >>> weights, bias = least_squares(np.array([[0.0], [1.0], [2.0]]), np.array([1.0, 3.0, 5.0]))
    >>> weights.round(6), round(bias, 6)
    (array([2.]), 1.0)
    """
    x_centred, y_centred = _centre(x, y)
    return _with_bias(np.linalg.pinv(x_centred) @ y_centred, x, y)


def ridge(x: Array, y: Array, strength: float) -> tuple[Array, float]:
    """Minimize ‖y - Xw - b‖² + λ Σ w², by solving (XᵀX + λI) w = Xᵀy.

    λ is scikit-learn's `alpha`.

    >>> ridge(np.array([[-1.0], [1.0]]), np.array([-2.0, 2.0]), strength=2.0)
    (array([1.]), 0.0)
    """
    x_centred, y_centred = _centre(x, y)
    curvature = x_centred.T @ x_centred + strength * np.eye(x.shape[1])  # (features, features)
    return _with_bias(np.linalg.solve(curvature, x_centred.T @ y_centred), x, y)


def lasso(
    x: Array, y: Array, strength: float, tolerance: float = 1e-10, max_sweeps: int = 100_000
) -> tuple[Array, float]:
    """Minimize ‖y - Xw - b‖² + λ Σ |w|, one weight at a time, until none moves.

    With r the residual of the other features, the best w_j is soft_threshold(x_j·r, λ/2) / ‖x_j‖²,
    which is exactly zero for a weak feature. scikit-learn's `alpha` is λ / 2n.

    >>> x = np.array([[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]])
    >>> lasso(x, x @ [3.0, 0.1], strength=2.0)[0]
    array([2.75, 0.  ])
    """
    x_centred, residual = _centre(x, y)
    weights = np.zeros(x.shape[1])
    squared_norms = np.sum(x_centred**2, axis=0)  # (features,)
    for _ in range(max_sweeps):
        before = weights.copy()
        for j in np.flatnonzero(squared_norms):
            feature = x_centred[:, j]
            residual += weights[j] * feature
            weights[j] = soft_threshold(feature @ residual, strength / 2) / squared_norms[j]
            residual -= weights[j] * feature
        if np.abs(weights - before).max() <= tolerance * np.abs(weights).max():
            return _with_bias(weights, x, y)
    raise RuntimeError(f"LASSO did not settle in {max_sweeps} sweeps: raise max_sweeps or tolerance.")


def _centre(x: Array, y: Array) -> tuple[Array, Array]:
    require_shape("y", y, (len(x),))
    return x - x.mean(axis=0), y - y.mean()


def _with_bias(weights: Array, x: Array, y: Array) -> tuple[Array, float]:
    return weights, float(y.mean() - x.mean(axis=0) @ weights)
