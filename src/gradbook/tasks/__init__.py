"""One folder per family of tasks. Stages reach them only through `Task` and `Learner`."""

import importlib
from pathlib import Path
from typing import Any

from gradbook.tasks.task import Task

_TASKS = {
    "classification": "gradbook.tasks.supervised.task:Classification",
    "regression": "gradbook.tasks.supervised.task:Regression",
    "detection": "gradbook.tasks.detection.task:Detection",
    "segmentation": "gradbook.tasks.segmentation.task:Segmentation",
    "verification": "gradbook.tasks.verification.task:Verification",
    "tagging": "gradbook.tasks.tagging.task:Tagging",
    "translation": "gradbook.tasks.translation.task:Translation",
    "language_model": "gradbook.tasks.language_model.task:LanguageModel",
    "word_embedding": "gradbook.tasks.word_embedding.task:WordEmbedding",
    "generation": "gradbook.tasks.generation.task:Generation",
    "image_translation": "gradbook.tasks.image_translation.task:ImageTranslation",
    "autoencoding": "gradbook.tasks.autoencoding.task:Autoencoding",
    "pretraining": "gradbook.tasks.pretraining.task:Pretraining",
}


def task_type(name: str) -> type[Task]:
    module, _, attribute = _TASKS[name].partition(":")
    return getattr(importlib.import_module(module), attribute)


def load_task(name: str, preprocessing: dict[str, Any]) -> Task:
    """The task as it was fitted, from the JSON in prepared.json or bundle.json."""
    kind = task_type(name)
    return kind(kind.preprocessing_type.from_json(preprocessing))


def name_of(kind: type[Task]) -> str:
    return next(name for name, place in _TASKS.items() if place == f"{kind.__module__}:{kind.__name__}")


def tasks_offering(feature: str) -> list[str]:
    return [name for name in _TASKS if feature in task_type(name).offers]


def recognized_task(path: Path) -> str | None:
    """The task whose layout `path` unmistakably has."""
    return next((name for name in _TASKS if task_type(name).recognizes(path)), None)
