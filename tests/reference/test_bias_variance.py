import numpy as np
import pytest

from gradbook.reference.bias_variance import decompose

GRID = np.linspace(-1, 1, 15)


def decompose_polynomial(degree, rng):
    def fit(x, y):
        return np.poly1d(np.polyfit(x, y, degree))

    return decompose(fit, lambda x: np.sin(3 * x), lambda _: GRID, GRID, 0.3, trials=1500, rng=rng)


@pytest.mark.parametrize("degree", [1, 3, 9])
def test_error_is_bias_squared_plus_variance_plus_noise(degree, rng):
    parts = decompose_polynomial(degree, rng)
    assert parts.error == pytest.approx(parts.bias_squared + parts.variance + parts.noise, rel=0.03)

    # On fixed inputs, least squares has variance σ² p / n, and the bias of its fit to clean data.
    clean = np.sin(3 * GRID)
    clean_residual = clean - np.polyval(np.polyfit(GRID, clean, degree), GRID)
    assert parts.variance == pytest.approx(0.09 * (degree + 1) / 15, rel=0.08)
    assert parts.bias_squared == pytest.approx(np.mean(clean_residual**2), abs=2e-4)
