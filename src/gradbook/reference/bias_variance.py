"""The bias-variance decomposition, estimated by fitting to many training sets.

Let y = f(x) + ε, and let g be the model fitted to a random training set, with mean ḡ over such
sets. Write y - g = (f - ḡ) + (ḡ - g) + ε and square. The last two parts have mean zero and are
independent, so the cross terms vanish:

    E[(y - g)²] = (f - ḡ)² + E[(g - ḡ)²] + σ²
                   bias²       variance     noise
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gradbook.reference.arrays import Array, require_shape

Function = Callable[[Array], Array]  # from inputs (examples, ...) to outputs (examples,)


@dataclass(frozen=True)
class Decomposition:
    """Each is a mean over the test points. `error` is measured apart from the three parts."""

    bias_squared: float
    variance: float
    noise: float
    error: float


def decompose(
    fit: Callable[[Array, Array], Function],
    truth: Function,
    draw_inputs: Callable[[np.random.Generator], Array],
    x_test: Array,
    noise_deviation: float,
    trials: int,
    rng: np.random.Generator,
) -> Decomposition:
    """Draw `trials` training sets, `fit` each, and score every fit against fresh noisy targets.

    Predicting the mean of 4 noisy values of a constant has no bias, and variance σ² / 4:

    >>> parts = decompose(
    ...     fit=lambda x, y: lambda x_new: np.full(len(x_new), y.mean()),
    ...     truth=np.ones_like,
    ...     draw_inputs=lambda rng: rng.random(4),
    ...     x_test=np.linspace(0, 1, 50),
    ...     noise_deviation=0.8,
    ...     trials=2000,
    ...     rng=np.random.default_rng(0),
    ... )
    >>> np.round([parts.bias_squared, parts.variance, parts.noise, parts.error], 2)
    array([0.  , 0.16, 0.64, 0.81])
    """

    def observe(x: Array) -> Array:
        return truth(x) + rng.normal(0.0, noise_deviation, len(x))

    training_inputs = (draw_inputs(rng) for _ in range(trials))
    predictions = np.stack([fit(x, observe(x))(x_test) for x in training_inputs])  # (trials, points)
    targets = np.stack([observe(x_test) for _ in range(trials)])  # (trials, points)
    require_shape("The stacked predictions", predictions, targets.shape)
    return Decomposition(
        bias_squared=float(np.mean((predictions.mean(axis=0) - truth(x_test)) ** 2)),
        variance=float(np.mean(predictions.var(axis=0))),
        noise=noise_deviation**2,
        error=float(np.mean((targets - predictions) ** 2)),
    )
