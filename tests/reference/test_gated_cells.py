import math

import numpy as np
from numpy.testing import assert_allclose

from gradbook.reference import gated_cells
from gradbook.reference.numeric_differentiation import numeric_gradient

ONE = np.ones((1, 1))


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def test_a_gru_step_by_hand():
    kernel, recurrent = np.array([[0.1, 0.2, 0.3]]), np.array([[0.4, 0.5, 0.6]])
    state = gated_cells.gru_step(2 * ONE, 0.5 * ONE, kernel, recurrent, np.array([[0, 0, 0.7], [0, 0, 0.8]]))
    update, reset = sigmoid(0.2 + 0.2), sigmoid(0.4 + 0.25)
    assert_allclose(state, update * 0.5 + (1 - update) * math.tanh(0.6 + 0.7 + reset * (0.3 + 0.8)))


def test_an_lstm_step_by_hand():
    kernel, recurrent = np.array([[0.1, 0.2, 0.3, 0.4]]), np.array([[1.0, 2, 3, 4]])
    state, cell = gated_cells.lstm_step(2 * ONE, 0.5 * ONE, -ONE, kernel, recurrent, np.array([0, 1, 0, 0]))
    assert_allclose(cell, -sigmoid(0.4 + 1 + 1) + sigmoid(0.2 + 0.5) * math.tanh(0.6 + 1.5))
    assert_allclose(state, sigmoid(0.8 + 2) * np.tanh(cell))


def assert_backward(forward, backward, arrays, dy):
    for at, gradient in enumerate(backward(dy, *arrays)):

        def loss(changed, at=at):
            return np.sum(dy * np.array(forward(*arrays[:at], changed, *arrays[at + 1 :])))

        assert_allclose(gradient, numeric_gradient(loss, arrays[at], h=1e-6), 1e-5, 1e-7, strict=True)
    assert at == len(arrays) - 1


def test_the_grus_gradients_equal_central_differences(rng):
    arrays = [rng.normal(size=shape) for shape in [(2, 4), (2, 3), (4, 9), (3, 9), (2, 9)]]
    assert_backward(gated_cells.gru_step, gated_cells.gru_step_backward, arrays, rng.normal(size=(2, 3)))


def test_the_lstms_gradients_equal_central_differences(rng):
    arrays = [rng.normal(size=shape) for shape in [(2, 4), (2, 3), (2, 3), (4, 12), (3, 12), 12]]
    assert_backward(gated_cells.lstm_step, gated_cells.lstm_step_backward, arrays, rng.normal(size=(2, 2, 3)))
