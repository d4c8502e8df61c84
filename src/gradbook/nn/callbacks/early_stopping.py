"""Early stopping."""

import math
import re
import warnings
from typing import Any

import keras

_LOWER_IS_BETTER = re.compile(r"loss|error|entropy|perplexity|(^|_)(r?mse|mae|mape|msle)$")
_HIGHER_IS_BETTER = re.compile(
    r"accuracy|precision|recall|kappa|correlation|(^|_)(acc|auc|f1|r2|iou|dice|map|map50|bleu|chrf)($|_)"
)


class EarlyStopping(keras.callbacks.Callback):
    """Stop when `monitor` has not improved for `patience` epochs, and keep the best epoch's weights.

    The arguments are Keras's, where `restore_best_weights` defaults to False and so leaves the weights
    of the last, worse epoch. A NaN is never the best score; in Keras a first NaN stays the best for good.
    `patience=None` never stops, and only restores. Afterwards `best` and `best_epoch` say what was kept.

    A coarse score, such as accuracy on few examples, ties often, and Keras keeps the earliest of the tied
    epochs. `tie_breaker` names a second log key: of tied epochs, the one where it is lowest is the best.
    """

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int | None = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = True,
        start_from_epoch: int = 0,
        *,
        tie_breaker: str | None = None,
    ) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            raise ValueError(f'`mode` must be "auto", "min" or "max", but is {mode!r}.')
        if patience is not None and patience < 0:
            raise ValueError(f"`patience` must be 0 or more, but is {patience}.")
        self.monitor = monitor
        self.min_delta = abs(min_delta)
        self.patience = patience
        self.verbose = verbose
        self.mode = mode
        self.baseline = baseline
        self.restore_best_weights = restore_best_weights
        self.start_from_epoch = start_from_epoch
        self.tie_breaker = tie_breaker
        self.on_train_begin()

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.wait = 0
        self.stopped_epoch = 0
        self.best: float | None = None
        self.best_epoch = 0
        self.best_tie = math.inf
        self.best_weights: list[Any] | None = None

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        logs = logs or {}
        if self.monitor not in logs:  # not an error, since `validation_freq` skips epochs
            warnings.warn(f"EarlyStopping watches {self.monitor!r}, but got only {list(logs)}.", stacklevel=2)
            return
        if epoch < self.start_from_epoch:
            return
        score = float(logs[self.monitor])
        self.wait += 1
        tie = float(logs[self.tie_breaker]) if self.tie_breaker else math.inf
        if self._beats(score, self.best) or (score == self.best and tie < self.best_tie):
            self.best, self.best_epoch, self.best_tie = score, epoch, tie
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
            if self._beats(score, self.baseline):
                self.wait = 0
        elif self.patience is not None and self.wait >= self.patience and epoch > 0:
            self.stopped_epoch = epoch
            self.model.stop_training = True

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        if self.verbose and self.stopped_epoch:
            print(f"Stopped after epoch {self.stopped_epoch + 1}; the best was {self.best_epoch + 1}.")
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)

    def _beats(self, score: float, other: float | None) -> bool:
        sign = 1 if self._maximizes() else -1
        return not math.isnan(score) and (other is None or sign * (score - other) > self.min_delta)

    def _maximizes(self) -> bool:
        if self.mode != "auto":
            return self.mode == "max"
        name = self.monitor.removeprefix("val_")
        for compiled in self.model.metrics:
            for metric in getattr(compiled, "metrics", [compiled]):
                if metric.name == name and (direction := getattr(metric, "_direction", None)):
                    return direction == "up"
        if _LOWER_IS_BETTER.search(name):
            return False
        if _HIGHER_IS_BETTER.search(name):
            return True
        raise ValueError(f'Is a higher {self.monitor!r} better? Give EarlyStopping mode="max" or mode="min".')
