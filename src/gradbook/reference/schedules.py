"""Learning-rate schedules. Each is a pure function of the step, counted from 0.

So a schedule has no state of its own: restoring the step restores it.
"""

import math
from collections.abc import Callable


def exponential_decay(step: int, initial: float, decay_steps: int, decay_rate: float) -> float:
    """η = η₀ r^(t / T).

    >>> exponential_decay(5, initial=1.0, decay_steps=10, decay_rate=0.25)
    0.5
    """
    return initial * decay_rate ** (step / decay_steps)


def step_decay(step: int, initial: float, decay_steps: int, decay_rate: float) -> float:
    """η = η₀ r^floor(t / T).

    >>> [step_decay(step, initial=1.0, decay_steps=2, decay_rate=0.5) for step in range(5)]
    [1.0, 1.0, 0.5, 0.5, 0.25]
    """
    return initial * decay_rate ** (step // decay_steps)


def inverse_time_decay(step: int, initial: float, decay_steps: int, decay_rate: float) -> float:
    """η = η₀ / (1 + r t / T).

    >>> inverse_time_decay(30, initial=1.0, decay_steps=10, decay_rate=1.0)
    0.25
    """
    return initial / (1 + decay_rate * step / decay_steps)


def cyclical(step: int, low: float, high: float, half_period: int) -> float:
    """A triangle wave: from `low` up to `high` in `half_period` steps, back down, and again.

    >>> [cyclical(step, low=1.0, high=3.0, half_period=2) for step in range(6)]
    [1.0, 2.0, 3.0, 2.0, 1.0, 2.0]

    Reference: Smith, WACV 2017.
    """
    distance_from_peak = abs(step % (2 * half_period) - half_period) / half_period
    return high - (high - low) * distance_from_peak


def cosine_decay(step: int, initial: float, decay_steps: int, final: float = 0.0) -> float:
    """η = η_T + (η₀ - η_T) (1 + cos(πt / T)) / 2, and η_T from then on.

    >>> [cosine_decay(step, initial=1.0, decay_steps=10) for step in (0, 5, 10, 20)]
    [1.0, 0.5, 0.0, 0.0]

    Reference: Loshchilov and Hutter, ICLR 2017.
    """
    progress = min(step / decay_steps, 1.0)
    return final + (initial - final) * (1 + math.cos(math.pi * progress)) / 2


def one_cycle(step: int, start: float, peak: float, final: float, rise_steps: int, total_steps: int) -> float:
    """Half a cosine from `start` up to `peak`, and another down to `final`.

    >>> [one_cycle(step, 1.0, 3.0, 0.0, rise_steps=2, total_steps=6) for step in (0, 1, 2, 4, 6)]
    [1.0, 2.0, 3.0, 1.5, 0.0]
    """
    if step < rise_steps:
        return cosine_decay(step, start, rise_steps, peak)
    return cosine_decay(step - rise_steps, peak, total_steps - rise_steps, final)


def linear_warmup(step: int, schedule: Callable[[int], float], warmup_steps: int) -> float:
    """Climb to the schedule's first rate in `warmup_steps` steps, and then start the schedule.

        η = schedule(0) (t + 1) / W   for t < W,   and schedule(t - W) after

    The t + 1 keeps the first step from being wasted at rate 0.

    >>> [linear_warmup(step, lambda t: 1 / (1 + t), warmup_steps=2) for step in range(4)]
    [0.5, 1.0, 1.0, 0.5]
    """
    if step < warmup_steps:
        return schedule(0) * (step + 1) / warmup_steps
    return schedule(step - warmup_steps)


def growing_batch_size(step: int, initial: int, growth_steps: int, factor: int, limit: int) -> int:
    """B = min(B₀ f^floor(t / T), limit).

    The noise in SGD scales with η / B, so this does what `step_decay` by 1 / f does.

    >>> [growing_batch_size(step, initial=32, growth_steps=1, factor=2, limit=128) for step in range(4)]
    [32, 64, 128, 128]

    Reference: Smith et al., ICLR 2018.
    """
    return min(initial * factor ** (step // growth_steps), limit)
