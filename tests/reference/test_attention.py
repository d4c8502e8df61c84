import numpy as np
import pytest

from gradbook.reference import attention
from gradbook.reference.numeric_differentiation import gradient_check

VISIBLE = np.tri(3, 4, dtype=bool)


@pytest.mark.parametrize(
    ("forward", "backward", "shapes"),
    [
        (attention.dot_product, attention.dot_product_backward, [(3, 5), (4, 5), (4, 2)]),
        (attention.additive, attention.additive_backward, [(3, 5), (4, 2), (5, 6), (2, 6), (6,), (6,)]),
    ],
)
def test_gradients_match_central_differences(forward, backward, shapes, rng):
    values, dy = [rng.normal(size=shape) for shape in shapes], rng.normal(size=(3, 2))
    for at, gradient in enumerate(backward(dy, *values, VISIBLE)):

        def objective(x, at=at):
            return float((forward(*values[:at], x, *values[at + 1 :], VISIBLE) * dy).sum())

        assert gradient_check(objective, values[at], gradient) < 1e-6


def test_scores_are_scaled_by_the_root_of_the_size():
    q, k = np.full((1, 4), np.log(3) / 2), np.array([[1.0] * 4, [0.0] * 4, [9.0] * 4])
    weights = attention.dot_product(q, k, np.eye(3), np.array([[True, True, False]]))
    np.testing.assert_allclose(weights, [[0.75, 0.25, 0]])
