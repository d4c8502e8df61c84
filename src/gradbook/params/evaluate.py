"""The `evaluate` section."""

from gradbook.params.section import Section, key
from gradbook.params.user_code import UserCode


class EvaluateParams(Section):
    metric: str | UserCode | None = key(None, "the one score to optimize, or module:name")
    human_error: float | None = key(None, "the error that people make on this task, if known", ge=0)
    test: bool = key(False, "score the test set; turn on once the recipe is frozen")
