import math

import numpy as np
import pytest
from scipy import optimize

from gradbook.reference.forward_mode import forward_gradient
from gradbook.reference.numeric_differentiation import (
    central_difference,
    forward_difference,
    gradient_check,
    numeric_gradient,
)
from gradbook.reference.reverse_mode import reverse_gradient

both_modes = pytest.mark.parametrize("gradient", [forward_gradient, reverse_gradient])


@pytest.mark.parametrize(("difference", "order"), [(forward_difference, 1), (central_difference, 2)])
def test_errors_fall_as_h_and_h_squared(difference, order):
    steps = np.logspace(-4, -2, 5)
    errors = [abs(difference(math.sin, 1.0, h) - math.cos(1.0)) for h in steps]
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(order, abs=0.01)


def test_the_gradient_check_passes_a_right_gradient_and_catches_a_wrong_one(rng):
    x = rng.normal(size=5)
    right = optimize.rosen_der(x)
    assert numeric_gradient(optimize.rosen, x) == pytest.approx(right)
    assert gradient_check(optimize.rosen, x, right) < 1e-7
    assert gradient_check(optimize.rosen, x, right * [1, 1, -1, 1, 1]) > 1e-3


@both_modes
def test_automatic_differentiation_matches_scipy(gradient):
    def rosenbrock(x, y):
        return 100 * (y - x**2) ** 2 + (1 - x) ** 2

    assert gradient(rosenbrock, [-1.2, 0.7]) == pytest.approx(optimize.rosen_der([-1.2, 0.7]), rel=1e-14)


@both_modes
@pytest.mark.parametrize(
    ("f", "slope_at_two"),
    [
        (lambda x: x.exp(), math.exp(2)),
        (lambda x: x.log(), 0.5),
        (lambda x: x.sin(), math.cos(2)),
        (lambda x: x.cos(), -math.sin(2)),
        (lambda x: x.tanh(), 1 / math.cosh(2) ** 2),
        (lambda x: x.relu() + 5 * (-x).relu(), 1),
        (lambda x: 3 / x + x / 8, -3 / 4 + 1 / 8),
        (lambda x: (1 + x) / (x - 1), -2),
        (lambda x: (x - 2) ** 0, 0),
    ],
)
def test_each_operation_has_its_textbook_derivative(gradient, f, slope_at_two):
    assert gradient(f, [2.0]) == pytest.approx([slope_at_two])


@both_modes
def test_paths_add_where_a_value_fans_out(gradient):
    def doubled_often(x, unused):
        for _ in range(40):
            x = x + x
        return x

    assert gradient(doubled_often, [1.0, 1.0]) == [2**40, 0]


@both_modes
def test_a_long_chain_does_not_overflow_the_stack(gradient):
    assert gradient(lambda x: sum(x for _ in range(3000)), [1.0]) == [3000]


@pytest.mark.parametrize(("gradient", "passes"), [(forward_gradient, 4), (reverse_gradient, 1)])
def test_forward_mode_runs_once_per_input_and_reverse_mode_once(gradient, passes):
    calls = []

    def product(*factors):
        calls.append(factors)
        return math.prod(factors)

    assert gradient(product, [1.0, 2.0, 3.0, 4.0]) == [24, 12, 8, 6]
    assert len(calls) == passes
