"""The `evaluate` section."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gradbook.params.section import Section, key
from gradbook.params.user_code import UserCode


class Limit(Section):
    min: float | None = key(None, "the least that passes")
    max: float | None = key(None, "the most that passes")

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("each constraint needs a min or a max, as in `latency_ms: {max: 10}`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("a constraint's min must not be above its max")
        return self


class EvaluateParams(Section):
    metric: str | UserCode | None = key(None, "the one score to optimize, or module:name")
    human_error: float | None = key(None, "the error that people make on this task, if known", ge=0)
    test: bool = key(False, "score the test set; turn on once the recipe is frozen")
    constraints: dict[str, Limit] = key(
        {}, "limits on latency_ms, size_mb or a dev score, as in {recall: {min: 0.9}}", rare=True
    )
    learning_curve: list[Annotated[float, Field(gt=0, lt=1)]] = key(
        [], "also train on these shares of the training set, as in [0.1, 0.3]", rare=True
    )
    error_tags: str | None = key(None, "your copy of reports/errors.csv, with causes filled in", rare=True)
