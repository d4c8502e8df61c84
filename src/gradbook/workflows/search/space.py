"""What a search may vary, over which values, and on which scale."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import BaseTrial

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import dotted_keys, with_changes
from gradbook.params.search import Range, Scale
from gradbook.params.user_code import UserCode
from gradbook.tasks.task import Task
from gradbook.workflows.stages import STAGES

_REQUIRED_SCALES: dict[str, Scale] = {
    "learning_rate": "log",
    **dict.fromkeys(("momentum", "beta_1", "beta_2", "rho"), "log_complement"),
}
_OFF_LIMITS = {
    **dict.fromkeys(STAGES["prepare"].params, "it changes the prepared data"),
    **dict.fromkeys(("evaluate", "model.positive_class"), "it changes how trials are judged"),
    **dict.fromkeys(("seed", "train.runs"), "that would search for luck"),
    **dict.fromkeys(("train.backend", "train.device", "train.strategy"), "a process keeps to one"),
    "train.continue_from": "every trial starts afresh",
    "search": "it is no part of training",
}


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
    low: float
    high: float
    scale: Scale
    is_whole: bool

    @property
    def name(self) -> str:
        return f"1 - {self.key}" if self.scale == "log_complement" else self.key

    @property
    def extremes(self) -> list[Any]:
        return [self.low, self.high]

    @property
    def distribution(self) -> IntDistribution | FloatDistribution:
        low, high = sorted(map(self._flipped, self.extremes))
        if self.is_whole:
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


def value_at(params: Params, key: str) -> Any:
    """A plain value, also from inside a mapping such as `train.optimizer_options`. None if it is not set."""
    value: Any = params.model_dump()
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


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
    def refuse(reason: str) -> GradbookError:
        return GradbookError(f"params.yaml: search.ranges: {key} {reason}")

    for fixed, why in _OFF_LIMITS.items():
        if f"{key}.".startswith(f"{fixed}."):
            raise refuse(f"cannot be searched, because {why}. Remove it.")
    if any(other.startswith(f"{key}.") for other in dotted_keys()):
        raise refuse("is a whole section. Name the keys in it one by one.")

    accepted = []
    for value in given.choices or (given.low, given.high):
        try:
            changed = with_changes(params, {key: value})
            task.validate(changed)
        except GradbookError as error:
            cause = str(error).removeprefix("params.yaml: ")
            raise refuse(f"cannot be {json.dumps(value, default=str)}: {cause}") from error
        accepted.append(value_at(changed, key))  # with the key's own type: a dropout of 0 becomes 0.0
    if given.choices:
        return Choice(key, accepted)

    low, high = accepted
    required = _REQUIRED_SCALES.get(key.rpartition(".")[2])
    if required and given.scale not in (None, required):
        raise refuse(
            f"must be searched on the {required} scale: on a {given.scale} one, nearly all trials fall in "
            "one order of magnitude. Remove its `scale`."
        )
    scale = required or given.scale or ("log" if low > 0 and high / low >= 10 else "linear")
    if scale == "log" and low <= 0:
        raise refuse("is on a log scale, so its low must be above 0.")
    if scale == "log_complement" and high >= 1:
        raise refuse("is on a log scale for 1 - value, so its high must be below 1.")
    is_whole = not any(isinstance(value, float) for value in (low, high, value_at(params, key)))
    return Span(key, low, high, scale, is_whole)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
