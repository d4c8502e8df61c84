"""The values that a search, or a study's `tune`, may try for a key."""

import json
from typing import Any

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import dotted_keys, with_changes
from gradbook.params.search import Range, Scale
from gradbook.tasks.task import Task
from gradbook.workflows.stages import STAGES

_NATURAL_SCALES: dict[str, Scale] = {
    "learning_rate": "log",
    **dict.fromkeys(("momentum", "beta_1", "beta_2", "rho"), "log_complement"),
}
_JUDGING = "it changes how trials are judged"
_OFF_LIMITS = {
    **dict.fromkeys(STAGES["prepare"].params, "it changes the prepared data"),
    **dict.fromkeys(("evaluate", "model.positive_class"), _JUDGING),
    **dict.fromkeys(("seed", "train.runs"), "that would search for luck"),
    **dict.fromkeys(("train.backend", "train.device", "train.strategy"), "a process keeps to one"),
    "train.continue_from": "every trial starts afresh",
    **dict.fromkeys(("search", "study"), "it is no part of training"),
}


def checked_range(section: str, key: str, given: Range, params: Params, task: Task) -> Range:
    """Each choice, or both ends, must suit the task. A span gains its scale, and ends of its key's type."""

    def refuse(reason: str) -> GradbookError:
        return GradbookError(f"params.yaml: {section}: {key} {reason}")

    for fixed, why in (dict.fromkeys(task.scoring_keys(params), _JUDGING) | _OFF_LIMITS).items():
        if f"{key}.".startswith(f"{fixed}."):
            raise refuse(f"cannot be searched, because {why}. Remove it.")
    if any(other.startswith(f"{key}.") for other in dotted_keys()):
        raise refuse("is a whole section. Name the keys in it one by one.")

    typed = []
    for value in given.choices or (given.low, given.high):
        try:
            changed = with_changes(params, {key: value})
            task.validate(changed)
        except GradbookError as error:
            cause = str(error).removeprefix("params.yaml: ")
            raise refuse(f"cannot be {json.dumps(value, default=str)}: {cause}") from error
        typed.append(value_at(changed, key))  # a dropout of 0 becomes 0.0
    if given.choices:
        return given

    is_whole = not any(isinstance(value, float) for value in (*typed, value_at(params, key)))
    low, high = typed if is_whole else map(float, typed)
    scale = given.scale or natural_scale(key) or ("log" if low > 0 and high / low >= 10 else "linear")
    if scale == "log" and low <= 0:
        raise refuse("is on a log scale, so its low must be above 0.")
    if scale == "log_complement" and high >= 1:
        raise refuse("is on a log scale for 1 - value, so its high must be below 1.")
    return Range(low=low, high=high, scale=scale)


def natural_scale(key: str) -> Scale | None:
    return _NATURAL_SCALES.get(key.rpartition(".")[2])


def value_at(params: Params, key: str) -> Any:
    """A plain value, also from inside a mapping such as `train.optimizer_options`. None if it is not set."""
    value: Any = params.model_dump()
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
