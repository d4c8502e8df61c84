from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from gradbook.reference import schedules


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (schedules.exponential_decay, [8, 4, 2, 1, 0.5]),
        (schedules.step_decay, [8, 8, 2, 2, 0.5]),
        (schedules.inverse_time_decay, [8, 64 / 9, 6.4, 64 / 11, 16 / 3]),
    ],
)
def test_decays_by_hand(schedule, expected):
    assert_allclose([schedule(step, 8.0, 10, 0.25) for step in range(0, 25, 5)], expected)


def test_cyclical_is_a_triangle_wave():
    triangle = signal.sawtooth(2 * np.pi * np.arange(30) / 8, width=0.5)  # from -1 to 1
    assert_allclose([schedules.cyclical(step, 1.0, 5.0, 4) for step in range(30)], 3 + 2 * triangle)


def test_cosine_and_one_cycle_trace_a_hann_window_and_then_stay():
    hann = np.append(signal.windows.hann(21), [0, 0])
    assert_allclose([schedules.cosine_decay(step, 3.0, 10, 1.0) for step in range(13)], 1 + 2 * hann[10:])
    assert_allclose([schedules.one_cycle(step, 1.0, 3.0, 1.0, 10, 20) for step in range(23)], 1 + 2 * hann)


def test_warmup_climbs_in_a_line_and_then_hands_over():
    decay = partial(schedules.step_decay, initial=8.0, decay_steps=1, decay_rate=0.5)
    assert [schedules.linear_warmup(step, decay, 4) for step in range(7)] == [2, 4, 6, 8, 8, 4, 2]
    assert [schedules.linear_warmup(step, decay, 0) for step in range(2)] == [8, 4]


def test_growing_the_batch_keeps_the_noise_scale_of_decaying_the_rate():
    for step in range(40):
        grown = schedules.growing_batch_size(step, 32, 10, factor=2, limit=256)
        assert 0.1 / grown == pytest.approx(schedules.step_decay(step, 0.1, 10, 0.5) / 32)
    assert schedules.growing_batch_size(99, 32, 10, factor=2, limit=256) == 256
