"""One folder per family of tasks. Stages reach them only through `Task` and `Learner`."""

import importlib
from typing import Any

from gradbook.tasks.task import Task

_TASKS = {
    "classification": "gradbook.tasks.supervised.task:Classification",
    "regression": "gradbook.tasks.supervised.task:Regression",
}


def task_type(name: str) -> type[Task]:
    module, _, attribute = _TASKS[name].partition(":")
    return getattr(importlib.import_module(module), attribute)


def load_task(name: str, preprocessing: dict[str, Any]) -> Task:
    """The task as it was fitted, from the JSON in prepared.json or bundle.json."""
    return task_type(name).from_json(preprocessing)
