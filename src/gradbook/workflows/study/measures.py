"""What can be measured of an arm, by the names that `study.expect` uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras

from gradbook.analysis.expectations import Measured
from gradbook.analysis.resampling import RESAMPLES, Resampled
from gradbook.analysis.scoring import judged_by, resample_score
from gradbook.errors import GradbookError, suggestion
from gradbook.workflows.fitting import training_arrays
from gradbook.workflows.health import learner_health
from gradbook.workflows.study.arms import Arm
from gradbook.workflows.study.data import ArmData
from gradbook.workflows.study.runs import Outcome


@dataclass(frozen=True)
class Finished:
    arm: Arm
    data: ArmData
    outcomes: list[Outcome]
    chosen: list[dict[str, Any]]

    @property
    def lasted(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.dev is not None]

    @cached_property
    def first_layers(self) -> list[list[dict[str, Any]]]:
        """For each seed, the health of each layer before training."""
        layers = []
        params, train = self.arm.params, training_arrays(self.arm.params, self.data)
        for seed in range(params.seed, params.seed + len(self.outcomes)):
            keras.utils.set_random_seed(seed)
            learner = self.data.task.learner(params)
            layers.append(learner_health(learner, learner.network(train), train))
        if self.arm.study.baseline or not all(map(kernel_gradients, layers)):
            raise GradbookError(
                f'params.yaml: the layers of the arm "{self.arm.name}" cannot be measured. Remove '
                "first_gradient from study.expect, and activations and gradients from study.show."
            )
        return layers

    def measure(self, name: str) -> Measured:
        diverged = len(self.outcomes) - len(self.lasted)
        if name == "first_gradient":
            return Measured(_by_seed(name, [_first_gradient(each) for each in self.first_layers]), 0, False)
        if name == "gap" and (error := self.data.task.diagnostics(self.arm.params).measure):
            fitted = [error.error(value) for value in self._values(f"train_{error.score}")]
            runs = [
                [None if value is None else error.error(value) - train for value in run]
                for run, train in zip(self._on_dev(error.score).runs, fitted, strict=True)
            ]
            return Measured(Resampled(name, False, runs), diverged, False)
        plain = name.removeprefix("train_")
        if (higher_is_better := self._direction(plain)) is None:
            return Measured(_by_seed(name, self._values(name)), diverged, False)
        if plain == name:
            return Measured(self._on_dev(name), diverged)
        return Measured(_by_seed(name, self._values(name), higher_is_better), diverged)

    def _direction(self, score: str) -> bool | None:
        """None for what is no score of the task."""
        try:
            return self.data.task.metric(self._judged_by(score))[1]
        except GradbookError:
            return None

    def _judged_by(self, score: str) -> Any:
        params = self.arm.params
        return params if score == self.data.task.metric(params)[0] else judged_by(params, score)

    def _on_dev(self, score: str) -> Resampled:
        predictions = [outcome.dev for outcome in self.outcomes if outcome.dev is not None]
        return resample_score(self.data.task, self._judged_by(score), self.data.arrays("dev"), predictions)

    def _values(self, name: str) -> list[float]:
        values = []
        for outcome in self.lasted:
            known = outcome.weights | {
                f"train_{score}": value for score, value in outcome.train_scores.items()
            }
            known |= {
                f"last_{column}": value for row in outcome.history[-1:] for column, value in row.items()
            }
            if name not in known:
                choices = [
                    each for each in (*outcome.train_scores, "gap", "first_gradient", *known) if each != name
                ]
                raise GradbookError(
                    f'params.yaml: study.expect: the arm "{self.arm.name}" has no measure "{name}". '
                    f"{suggestion(name, choices)}"
                )
            values.append(known[name])
        return values


def _by_seed(name: str, values: Sequence[float], higher_is_better: bool = True) -> Resampled:
    """What does not depend on dev is the same in every resample of it."""
    return Resampled(name, higher_is_better, [[value] * (1 + RESAMPLES) for value in values])


def kernel_gradients(layers: Sequence[dict[str, Any]]) -> list[float]:
    return [layer["gradient_norm"] or 0.0 for layer in layers if layer["weight_scale"] is not None]


def _first_gradient(layers: Sequence[dict[str, Any]]) -> float:
    """The first layer's gradient norm over the last's, in powers of ten. No gradient at all counts as -30."""
    first, *_, last = [max(norm, 1e-30) for norm in kernel_gradients(layers)] * 2
    return math.log10(first / last) if first > 1e-30 else -30.0
