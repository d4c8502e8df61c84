from dataclasses import asdict
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from gradbook.reference.optimizers import SGD, Adam, AdamW, RMSProp, clip_by_global_norm, descend, newton_step
from gradbook.reference.schedules import cosine_decay

START = np.array([-0.5, 0.5])


def first_step(optimizer, gradient):
    return -optimizer.step(np.zeros(1), np.array([gradient])).item()


@pytest.mark.parametrize(
    ("convention", "velocity_scale", "step_scale"),
    [("sum", 1, 0.05), ("average", 0.1, 0.005), ("rate", 0.05, 0.05)],
)
def test_the_three_momentum_conventions(convention, velocity_scale, step_scale):
    optimizer = SGD(0.05, momentum=0.9, convention=convention)
    for summed in [2, 3.8, 5.42]:
        assert first_step(optimizer, 2.0) == pytest.approx(step_scale * summed)
        assert optimizer.velocity == pytest.approx([velocity_scale * summed])


@pytest.mark.parametrize(("convention", "coast"), [("sum", 0.0), ("rate", 0.9)])
def test_only_the_rate_convention_keeps_moving_after_the_rate_drops_to_zero(convention, coast):
    optimizer = SGD(1.0, momentum=0.9, convention=convention)
    first_step(optimizer, 1.0)
    optimizer.learning_rate = 0.0
    assert first_step(optimizer, 1.0) == coast


def test_an_unknown_convention_is_refused():
    with pytest.raises(ValueError, match="sum, average or rate"):
        first_step(SGD(convention="keras"), 1.0)


@pytest.mark.parametrize(("convention", "rate"), [("sum", 0.001), ("rate", 0.001), ("average", 0.01)])
def test_nesterov_visits_the_look_ahead_points_of_the_classic_form(convention, rate):
    path = descend(optimize.rosen_der, START, SGD(rate, 0.9, convention, nesterov=True), steps=20)
    weights, velocity = START, np.zeros(2)
    for point in path:
        look_ahead = weights + 0.9 * velocity
        assert_allclose(point, look_ahead)
        velocity = 0.9 * velocity - 0.001 * optimize.rosen_der(look_ahead)
        weights = weights + velocity


@pytest.mark.parametrize("gradient", [0.01, 2.0, 1e4])
def test_adams_first_step_is_the_rate_and_3_16_times_it_without_correction(gradient):
    assert first_step(Adam(0.01), gradient) == pytest.approx(0.01, rel=1e-4)
    assert first_step(Adam(0.01, bias_correction=False), gradient) == pytest.approx(0.0316, rel=1e-3)


def test_epsilon_is_outside_the_root_and_after_the_correction():
    assert first_step(Adam(1.0, epsilon=1e-7), 1e-6) == pytest.approx(0.909, abs=5e-4)
    assert first_step(RMSProp(1.0, epsilon=1e-7), 1e-4) == pytest.approx(3.152, abs=5e-4)


@pytest.mark.parametrize("decay", [0.0, 0.3])
def test_adam_steps_by_the_weighted_means_of_past_gradients(decay, rng):
    gradients = rng.normal(size=(30, 2))
    optimizer, weights = AdamW(0.1, weight_decay=decay) if decay else Adam(0.1), START
    for seen in range(1, 31):
        ages = np.arange(seen)[::-1]
        mean = np.average(gradients[:seen], axis=0, weights=0.9**ages)
        mean_square = np.average(gradients[:seen] ** 2, axis=0, weights=0.999**ages)
        expected = weights - 0.1 * (mean / (np.sqrt(mean_square) + 1e-8) + decay * weights)
        weights = optimizer.step(weights, gradients[seen - 1])
        assert_allclose(weights, expected)


def test_rmsprop_settles_to_the_rate_under_a_constant_gradient():
    optimizer = RMSProp(0.1, rho=0.8)
    steps = [first_step(optimizer, 7.0) for _ in range(20)]
    assert_allclose(steps, 0.1 / np.sqrt(1 - 0.8 ** np.arange(1, 21)))


@pytest.mark.parametrize(("rate", "low", "high"), [(0.95, 0, 1e-4), (1.0, 1, 1), (1.05, 1e4, np.inf)])
def test_descent_on_x_squared_diverges_above_rate_one(rate, low, high):
    assert low <= abs(descend(lambda x: 2 * x, np.ones(1), SGD(rate), steps=100)[-1, 0]) <= high


def test_newton_finds_the_bottom_of_rosenbrocks_valley_in_seven_steps():
    point = np.array([-1.2, 1.0])
    for _ in range(7):
        point = newton_step(point, optimize.rosen_der(point), optimize.rosen_hess(point))
    assert_allclose(point, [1, 1])


@pytest.mark.parametrize(("limit", "scale"), [(6.5, 0.5), (13.0, 1.0), (100.0, 1.0)])
def test_clipping_scales_all_arrays_by_one_factor(limit, scale):
    vector, matrix = clip_by_global_norm([np.array([3.0, -4.0]), np.array([[12.0]])], limit)
    assert_allclose(vector, [3 * scale, -4 * scale])
    assert_allclose(matrix, [[12 * scale]])


@pytest.mark.parametrize("kind", [partial(SGD, momentum=0.9), RMSProp, Adam, AdamW])
def test_resuming_needs_the_weights_the_optimizer_and_the_step(kind):
    def run(weights, optimizer, steps):
        for step in steps:
            optimizer.learning_rate = cosine_decay(step, 0.001, 20)
            weights = optimizer.step(weights, optimize.rosen_der(weights))
        return weights

    uninterrupted = run(START, kind(), range(20))
    optimizer = kind()
    halfway = run(START, optimizer, range(10))
    saved = asdict(optimizer)
    assert_array_equal(run(halfway, kind(**saved), range(10, 20)), uninterrupted)
    assert not np.allclose(run(halfway, kind(), range(10, 20)), uninterrupted)
    assert not np.allclose(run(halfway, kind(**saved), range(10)), uninterrupted)
