"""Learning rates as a function of the step.

Every schedule is `Schedule(learning_rate, total_steps, warmup_steps=0, **options)`, and its options
default to values that suit `total_steps`. `learning_rate` is the peak, η₀. Warm-up climbs linearly
to the schedule's first value, from 1 / warmup_steps of it, so that no step is wasted at rate
zero. In the formulas, t counts the steps since the warm-up and T is how many follow it.

A schedule has no state: it reads the optimizer's step count, so resuming restores it too.
Keras's keywords (`initial_learning_rate`, `decay_steps`, `decay_rate`, ...) mean what they do there.
"""

import math
from typing import Any

import keras
from keras import ops


class _Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """The warm-up and the config. A subclass names its `_options` and writes `_factor`."""

    _options: tuple[str, ...] = ()

    def __init__(
        self,
        learning_rate: float | None = None,
        total_steps: int | None = None,
        warmup_steps: int = 0,
        *,
        initial_learning_rate: float | None = None,
        name: str | None = None,
    ) -> None:
        rates = [rate for rate in (learning_rate, initial_learning_rate) if rate is not None]
        if len(rates) != 1 or not rates[0] >= 0:
            raise ValueError(
                f"{type(self).__name__} needs one `learning_rate` of 0 or more, but got {rates}."
            )
        if total_steps is not None and total_steps < 1:
            raise ValueError(f"`total_steps` must be 1 or more, but is {total_steps}.")
        if warmup_steps != int(warmup_steps) or not 0 <= warmup_steps <= (total_steps or math.inf):
            raise ValueError(
                f"`warmup_steps` must be a whole number from 0 to `total_steps`, but is {warmup_steps}. "
                "Options such as `decay_rate` go by keyword."
            )
        self.learning_rate = float(rates[0])
        self.total_steps = None if total_steps is None else int(total_steps)
        self.warmup_steps = int(warmup_steps)
        self.name = name

    def _length(self, given: float | None = None, parts: int = 1) -> float:
        """A number of steps: `given`, or else one of `parts` equal parts of T."""
        if given is not None:
            if not given > 0:
                raise ValueError(f"A number of steps must be above 0, but is {given}.")
            return given
        if self.total_steps is None:
            raise ValueError(f"{type(self).__name__} needs `total_steps`, the length of the whole run.")
        return max(1.0, (self.total_steps - self.warmup_steps) / parts)

    def _factor(self, t: Any) -> Any:
        """η / η₀ at t steps after the warm-up."""
        raise NotImplementedError

    def __call__(self, step: Any) -> Any:
        step = ops.cast(step, keras.config.floatx())
        if not self.warmup_steps:
            return self._factor(step) * self.learning_rate
        climb = ops.minimum((step + 1) / self.warmup_steps, 1.0)
        return self._factor(ops.relu(step - self.warmup_steps)) * climb * self.learning_rate

    def get_config(self) -> dict[str, Any]:
        names = ("learning_rate", "total_steps", "warmup_steps", "name", *self._options)
        return {name: getattr(self, name) for name in names}


def _half_cosine(progress: Any) -> Any:
    """Falls smoothly from 1 to 0 as progress goes from 0 to 1, and stays there."""
    return 0.5 + 0.5 * ops.cos(math.pi * ops.minimum(progress, 1.0))


@keras.saving.register_keras_serializable("gradbook")
class Constant(_Schedule):
    """η = η₀"""

    def _factor(self, t: Any) -> Any:
        return ops.ones_like(t)


@keras.saving.register_keras_serializable("gradbook")
class Linear(_Schedule):
    """η = η₀·(1 - t / T), which reaches zero just after the last step."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._steps = self._length()

    def _factor(self, t: Any) -> Any:
        return ops.relu(1 - t / self._steps)


class _Decay(_Schedule):
    _options = ("decay_rate", "decay_steps", "staircase")
    _defaults: tuple[float, int, bool]  # the decay rate, periods in T, and whether it falls in stairs

    def __init__(
        self,
        *args: Any,
        decay_rate: float | None = None,
        decay_steps: float | None = None,
        staircase: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        default_rate, periods, default_staircase = self._defaults
        self.decay_rate = float(default_rate if decay_rate is None else decay_rate)
        if not self.decay_rate >= 0:
            raise ValueError(f"`decay_rate` must be 0 or more, but is {decay_rate}.")
        self.decay_steps = self._length(decay_steps, periods)
        self.staircase = default_staircase if staircase is None else staircase

    def _periods(self, t: Any) -> Any:
        return t // self.decay_steps if self.staircase else t / self.decay_steps


@keras.saving.register_keras_serializable("gradbook")
class Exponential(_Decay):
    """η = η₀·decay_rate^(t / decay_steps). By default it ends at η₀ / 100.

    PyTorch's `gamma` is the decay over one call of its scheduler, usually an epoch.
    """

    _defaults = (0.01, 1, False)

    def _factor(self, t: Any) -> Any:
        return self.decay_rate ** self._periods(t)


@keras.saving.register_keras_serializable("gradbook")
class Step(Exponential):
    """η = η₀·decay_rate^⌊t / decay_steps⌋. By default it falls tenfold after each third of T.

    This is PyTorch's StepLR, and Keras's ExponentialDecay with `staircase=True`.
    """

    _defaults = (0.1, 3, True)


@keras.saving.register_keras_serializable("gradbook")
class InverseTime(_Decay):
    """η = η₀ / (1 + decay_rate·t / decay_steps). By default it ends at η₀ / 10."""

    _defaults = (9.0, 1, False)

    def _factor(self, t: Any) -> Any:
        return 1 / (1 + self.decay_rate * self._periods(t))


@keras.saving.register_keras_serializable("gradbook")
class Cosine(_Schedule):
    """η = η₀·(α + (1 - α)·(1 + cos(π·t / T)) / 2), which ends at α·η₀.

    With Keras's `warmup_target`, the warm-up runs from `learning_rate` to that peak, as it does there.
    PyTorch's `eta_min` is α·η₀, and its rate climbs again after T.

    Reference: Loshchilov and Hutter, ICLR 2017.
    """

    _options = ("alpha", "decay_steps", "warmup_target")

    def __init__(
        self,
        *args: Any,
        alpha: float = 0.0,
        decay_steps: float | None = None,
        warmup_target: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = alpha
        self.decay_steps = self._length(decay_steps)
        self.warmup_target = warmup_target

    def _factor(self, t: Any) -> Any:
        fall = _half_cosine(t / self.decay_steps)
        return self.alpha + (1 - self.alpha) * fall if self.alpha else fall

    def __call__(self, step: Any) -> Any:
        if self.warmup_target is None:
            return super().__call__(step)
        t = ops.cast(step, keras.config.floatx()) - self.warmup_steps
        climb = self.warmup_target + (self.warmup_target - self.learning_rate) * t / max(1, self.warmup_steps)
        return ops.where(t < 0, climb, self._factor(t) * self.warmup_target)


@keras.saving.register_keras_serializable("gradbook")
class Cyclical(_Schedule):
    """Triangles from α·η₀ up to η₀ and back, each `cycle_steps` long. By default T holds four.

    Each peak stands `decay_rate` times as high above the floor as the last: 1 is the "triangular"
    mode of PyTorch's CyclicLR, and 0.5 its "triangular2". Keras has no such schedule.

    Reference: Smith, WACV 2017.
    """

    _options = ("alpha", "cycle_steps", "decay_rate")

    def __init__(
        self,
        *args: Any,
        alpha: float = 0.1,
        cycle_steps: float | None = None,
        decay_rate: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = alpha
        self.cycle_steps = max(2.0, self._length(cycle_steps, 4))
        self.decay_rate = float(decay_rate)

    def _factor(self, t: Any) -> Any:
        cycles = t / self.cycle_steps
        finished = ops.floor(cycles)
        height = (1 - ops.abs(2 * (cycles - finished) - 1)) * self.decay_rate**finished
        return self.alpha + (1 - self.alpha) * height


@keras.saving.register_keras_serializable("gradbook")
class OneCycle(_Schedule):
    """Half a cosine up from `start`·η₀ to η₀, and another down to `end`·η₀ at the last step.

    The rise is this schedule's warm-up: it takes `warmup_steps`, or 30% of the run if that is 0.
    The defaults give the rates of PyTorch's OneCycleLR, which also cycles the momentum.

    Reference: Smith and Topin, 2019.
    """

    _options = ("start", "end")

    def __init__(self, *args: Any, start: float = 0.04, end: float = 4e-6, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.start = start
        self.end = end
        total = self._length() + self.warmup_steps
        self._peak = self.warmup_steps or max(0.0, 0.3 * total - 1)
        self._fall = max(1.0, total - 1 - self._peak)

    def __call__(self, step: Any) -> Any:
        t = ops.cast(step, keras.config.floatx()) - self._peak
        floor = ops.where(t < 0, ops.full_like(t, self.start), ops.full_like(t, self.end))
        distance = ops.maximum(-t / (self._peak or 1.0), t / self._fall)
        return (floor + (1 - floor) * _half_cosine(distance)) * self.learning_rate
