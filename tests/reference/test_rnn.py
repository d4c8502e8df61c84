import math

import numpy as np
from numpy.testing import assert_allclose
from scipy import signal

from gradbook.reference.rnn import rnn


def test_two_steps_by_hand():
    states = rnn(
        np.array([[[1.0], [-2.0]]]), np.array([[0.5]]), 0.3 * np.eye(1), 0.8 * np.eye(1), np.array([0.1])
    )
    first = math.tanh(0.3 + 0.4 + 0.1)
    assert_allclose(states.ravel(), [first, math.tanh(-0.6 + 0.8 * first + 0.1)])


def test_on_tiny_inputs_it_is_scipys_linear_system(rng):
    x, kernel, recurrent = rng.normal(0, 1e-7, (6, 2)), rng.normal(size=(2, 3)), rng.normal(0, 0.5, (3, 3))
    _, expected, _ = signal.dlsim((recurrent.T, kernel.T, recurrent.T, kernel.T, 1), x)
    assert_allclose(rnn(x[None], np.zeros((1, 3)), kernel, recurrent, np.zeros(3))[0], expected)
