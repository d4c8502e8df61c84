"""The ranges of a search, in Optuna's terms."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import BaseTrial

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.search import Range, Scale
from gradbook.params.user_code import UserCode
from gradbook.tasks.task import Task
from gradbook.workflows.ranges import checked_range, natural_scale, value_at


@dataclass(frozen=True)
class Choice:
    """Optuna sees each choice as JSON, since it holds no lists or mappings."""

    key: str
    choices: list[Any]

    @property
    def name(self) -> str:
        return self.key

    @property
    def extremes(self) -> list[Any]:
        return self.choices

    @property
    def distribution(self) -> CategoricalDistribution:
        return CategoricalDistribution([json.dumps(choice) for choice in self.choices])

    def draw(self, trial: BaseTrial) -> Any:
        return json.loads(str(trial.suggest_categorical(self.name, self.distribution.choices)))

    def position(self, value: Any) -> str | None:
        """What Optuna calls this value, or None if it is out of range."""
        return next((json.dumps(choice) for choice in self.choices if choice == value), None)

    def __str__(self) -> str:
        return f"{self.key}: one of {json.dumps(self.choices)}"


@dataclass(frozen=True)
class Span:
    key: str
    low: float  # an int if the key takes whole numbers
    high: float
    scale: Scale

    @property
    def name(self) -> str:
        return f"1 - {self.key}" if self.scale == "log_complement" else self.key

    @property
    def extremes(self) -> list[Any]:
        return [self.low, self.high]

    @property
    def distribution(self) -> IntDistribution | FloatDistribution:
        low, high = sorted(map(self._flipped, self.extremes))
        if isinstance(self.low, int):
            return IntDistribution(int(low), int(high), log=self.scale != "linear")
        return FloatDistribution(low, high, log=self.scale != "linear")

    def draw(self, trial: BaseTrial) -> float:
        drawn = self.distribution
        if isinstance(drawn, IntDistribution):
            return trial.suggest_int(self.name, drawn.low, drawn.high, log=drawn.log)
        position = trial.suggest_float(self.name, drawn.low, drawn.high, log=drawn.log)
        # Rounded before training, so that the short number in params.yaml is the one that was tried.
        return float(min(max(self._flipped(_rounded(position)), self.low), self.high))

    def position(self, value: Any) -> float | None:
        is_inside = isinstance(value, int | float) and self.low <= value <= self.high
        return self._flipped(value) if is_inside else None

    def _flipped(self, value: float) -> float:
        return round(1 - value, 12) if self.scale == "log_complement" else value

    def __str__(self) -> str:
        scale = "log scale for 1 - value" if self.scale == "log_complement" else f"{self.scale} scale"
        return f"{self.key}: {self.low:g} to {self.high:g}, {scale}"


Dimension = Choice | Span


def search_space(params: Params, task: Task) -> list[Dimension]:
    """The ranges in params.yaml, or else those usual ones that this task accepts."""
    task.validate(params)
    if params.search.ranges:
        return [_dimension(key, given, params, task) for key, given in sorted(params.search.ranges.items())]
    space = []
    for key, usual in _usual_ranges(params):
        with contextlib.suppress(GradbookError):
            space.append(_dimension(key, usual, params, task))
    return space


def current_values(space: list[Dimension], params: Params) -> dict[str, Any]:
    return {dimension.key: value_at(params, dimension.key) for dimension in space}


def changes_from(params: Params, values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != value_at(params, key)}


def positions(space: list[Dimension], values: dict[str, Any]) -> dict[str, tuple[Any, BaseDistribution]]:
    """In Optuna's terms, those of the values that lie within their ranges."""
    found = ((dimension, dimension.position(values[dimension.key])) for dimension in space)
    return {each.name: (position, each.distribution) for each, position in found if position is not None}


def _usual_ranges(params: Params) -> Iterator[tuple[str, Range]]:
    """Centred on today's values. What is switched off, such as a penalty of 0, stays off."""
    train, dropout = params.train, params.model.dropout
    for name in ("learning_rate", "weight_decay", "l1", "l2"):
        if value := getattr(train, name):
            yield f"train.{name}", Range(low=_rounded(value / 10), high=_rounded(value * 10), scale="log")
    if train.momentum and train.optimizer not in ("rmsprop", "adagrad"):
        low, high = (round(1 - _rounded((1 - train.momentum) * factor), 12) for factor in (3, 1 / 3))
        yield "train.momentum", Range(low=max(low, 0.0), high=high)
    if train.batch_size >= 4:
        yield (
            "train.batch_size",
            Range(choices=[train.batch_size // 2, train.batch_size, train.batch_size * 2]),
        )
    if not UserCode.of(params.model.architecture).module:
        low, high = _rounded(max(dropout - 0.2, 0)), _rounded(min(dropout + 0.2, (1 + dropout) / 2))
        yield "model.dropout", Range(low=low, high=high, scale="linear")
    for name, amount in params.augment.model_dump().items():
        # Trials are judged on clean examples, which would tune a defence away.
        if amount and not isinstance(amount, bool) and not name.startswith("adversarial"):
            yield f"augment.{name}", Range(low=0, high=2 * amount)


def _dimension(key: str, given: Range, params: Params, task: Task) -> Dimension:
    checked = checked_range("search.ranges", key, given, params, task)
    if checked.low is None or checked.high is None or checked.scale is None:
        return Choice(key, checked.choices or [])
    if natural_scale(key) not in (None, checked.scale):
        raise GradbookError(
            f"params.yaml: search.ranges: {key} must be searched on the {natural_scale(key)} scale: on a "
            f"{checked.scale} one, nearly all trials fall in one order of magnitude. Remove its `scale`."
        )
    return Span(key, checked.low, checked.high, checked.scale)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
