"""The data that an arm trains on: prepared as its own params say, and never with the test set."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gradbook.data.prepared import Prepared
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.tasks import load_task
from gradbook.tasks.task import Task
from gradbook.workflows.fingerprint import setting
from gradbook.workflows.fitting import training_arrays
from gradbook.workflows.own_data import prepare_apart
from gradbook.workflows.project import Project
from gradbook.workflows.stages import STAGES


class ArmData(Prepared):
    """Train has the wrong labels of `study.label_noise`."""

    def __init__(self, project: Project, params: Params) -> None:
        settings = repr([setting(params, key) for key in STAGES["prepare"].params])
        folder = study_folder(project) / f"data-{hashlib.sha256(settings.encode()).hexdigest()[:12]}"
        super().__init__(prepare_apart(Project(project.root, params), folder).folder)
        assert params.study
        self.params, self._noise = params, params.study.label_noise
        self.task: Task = load_task(params.task, self.summary["preprocessing"])
        self._classes = [target for target in self.task.preprocessing.targets if target.kind == "class"]
        if self._noise and not self._classes:
            raise GradbookError("study.label_noise changes classes, but this data has none to predict.")

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary = super().summary
        dropped = {
            name: split | {"examples": 0}
            for name, split in summary["splits"].items()
            if name in ("train_dev", "test")
        }
        return summary | {"splits": summary["splits"] | dropped, "label_noise": self._noise}

    def arrays(self, split: str) -> dict[str, np.ndarray]:
        arrays = super().arrays(split)
        for target in self._classes if self._noise and split == "train" else ():
            arrays[target.name] = with_wrong_labels(arrays[target.name], len(target.classes), self._noise)
        return arrays


class BaselineData(Prepared):
    """Train is cut to `train.examples`, which the `baseline` stage would not heed."""

    def __init__(self, data: ArmData) -> None:
        super().__init__(data.folder)
        self.summary, self._train = data.summary, dict(training_arrays(data.params, data))

    def arrays(self, split: str) -> dict[str, np.ndarray]:
        return self._train if split == "train" else super().arrays(split)


def with_wrong_labels(labels: np.ndarray, classes: int, share: float) -> np.ndarray:
    """A smaller share changes a subset of the same labels, to the same wrong classes."""
    random = np.random.default_rng(0)
    wrong = (labels + random.integers(1, classes, len(labels))) % classes
    is_changed = (random.permutation(len(labels)) < share * len(labels)) & (labels >= 0)
    return np.where(is_changed, wrong, labels).astype(labels.dtype)


def study_folder(project: Project) -> Path:
    return project.scratch / "study"
