"""The learning-rate range test."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops


class LearningRateRangeTest(keras.callbacks.Callback):
    """Raise the rate from `start` to `end` over `steps` batches, and record what the loss does.

        η = start·(end / start)^(step / (steps - 1))

    Training stops at the end, or once the smoothed loss is `divergence` times its lowest value, and the
    model and optimizer go back to how they were. `rates` and `losses` hold the curve. `suggestion` is
    a tenth of the rate at its lowest point, where the loss is still falling fast. Give `fit` enough
    epochs for `steps` batches, and the optimizer a plain number as its rate.

    Reference: Smith, WACV 2017.
    """

    def __init__(
        self,
        start: float = 1e-6,
        end: float = 10.0,
        steps: int = 100,
        smoothing: float = 0.8,
        divergence: float = 4.0,
    ) -> None:
        super().__init__()
        if not (0 < start < end and steps >= 2 and 0 <= smoothing < 1):
            raise ValueError(
                "The range test needs 0 < start < end, steps >= 2 and 0 <= smoothing < 1, "
                f"but got start={start}, end={end}, steps={steps}, smoothing={smoothing}."
            )
        self.start = start
        self.end = end
        self.steps = steps
        self.smoothing = smoothing
        self.divergence = divergence
        self.rates: list[float] = []
        self.losses: list[float] = []

    @property
    def suggestion(self) -> float:
        if not self.losses:
            raise ValueError("The range test has recorded no loss yet. Pass it to `fit` first.")
        return self.rates[int(np.argmin(self.losses))] / 10

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        model = self.model
        if not isinstance(model.optimizer.learning_rate, keras.Variable):
            raise ValueError("The range test sets the rate itself: give the optimizer a number, no schedule.")
        if not model.built:
            raise ValueError("The range test must save the weights first: start the model with keras.Input.")
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        self.rates, self.losses = [], []
        self._saved = [ops.convert_to_numpy(variable) for variable in self._variables()]
        self._epoch_total = self._average = 0.0

    def on_train_batch_begin(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        self.model.optimizer.learning_rate = self._rate()

    def on_train_batch_end(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        # The logs hold the mean over the epoch so far, and the test needs this batch's own loss.
        total = float((logs or {})["loss"]) * (batch + 1)
        loss, self._epoch_total = total - (self._epoch_total if batch else 0.0), total
        if not math.isfinite(loss):
            self.model.stop_training = True
            return
        self._average = self.smoothing * self._average + (1 - self.smoothing) * loss
        self.rates.append(self._rate())
        self.losses.append(self._average / (1 - self.smoothing ** len(self.rates)))
        lowest = min(self.losses)
        if len(self.rates) >= self.steps or self.losses[-1] - lowest > (self.divergence - 1) * abs(lowest):
            self.model.stop_training = True

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        for variable, value in zip(self._variables(), self._saved, strict=True):
            variable.assign(value)

    def _rate(self) -> float:
        return self.start * (self.end / self.start) ** (len(self.rates) / (self.steps - 1))

    def _variables(self) -> list[Any]:
        return [*self.model.variables, *self.model.optimizer.variables]
