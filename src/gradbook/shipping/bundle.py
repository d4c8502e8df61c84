"""The layout of models/: model.keras, bundle.json, any companions, and the weights of any further seeds.

Nothing in it is a pickle, and loading it imports no module that it names.
"""

from __future__ import annotations

import hashlib
import importlib.metadata
import importlib.util
import json
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.data.pretrained import hub_revision
from gradbook.errors import GradbookError
from gradbook.networks.catalog import user_architecture
from gradbook.params import Params, parse_params
from gradbook.tasks import load_task
from gradbook.tasks.task import Decisions, Task
from gradbook.training.startup import import_keras

if TYPE_CHECKING:
    import keras

    from gradbook.tasks.learner import Learner

FORMAT_VERSION = 1
SNAPSHOTS = "snapshots.npz"


def write_bundle(
    folder: Path,
    params: Params,
    task: Task,
    model: keras.Model,
    weights_per_run: Sequence[Sequence[np.ndarray]],
    decisions_per_run: Sequence[Decisions],
    companions: Mapping[str, keras.Model] | None = None,
) -> None:
    """Weights are as from `model.get_weights()`."""
    from gradbook.networks.user_network import foreign_modules
    from gradbook.shipping.keras_file import save_model

    model.set_weights(weights_per_run[0])
    save_model(model, folder / "model.keras")
    for name, network in (companions or {}).items():
        save_model(network, folder / f"{name}.keras")
    for run, weights in enumerate(weights_per_run[1:], start=1):
        np.savez(_weights_path(folder, run), *weights, allow_pickle=False)

    # Only the keys whose change retrains, or the same params could leave two different bundles.
    recorded = params.model_dump(mode="json", include={"task", "seed", "augment", "model", "train"})
    recorded["evaluate"] = params.evaluate.model_dump(mode="json", include={"metric"})
    packages = ("gradbook", "keras", params.train.backend, "numpy")
    summary = {
        "format_version": FORMAT_VERSION,
        "task": params.task,
        "classes": {target.column: target.classes for target in task.preprocessing.targets if target.classes},
        "decisions": list(decisions_per_run),
        "companions": list(companions or ()),
        "modules": foreign_modules(model),
        "pretrained_revision": hub_revision(params.model),
        "versions": {name: importlib.metadata.version(name) for name in packages},
        "params": recorded,
        "preprocessing": task.preprocessing.to_json(),
    }
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "bundle.json").write_text(text + "\n", encoding="utf-8")


def write_snapshots(folder: Path, snapshots: Arrays) -> None:
    if snapshots:
        np.savez_compressed(folder / SNAPSHOTS, allow_pickle=False, **snapshots)


def _weights_path(folder: Path, run: int) -> Path:
    return folder / f"run_{run}.npz"


class _OnFirstUse(dict[str, "keras.Model"]):
    """Scoring needs a judge, which may be larger than the model. Predicting does not."""

    def __init__(self, load: Callable[[str], keras.Model]) -> None:
        self._load = load

    def __missing__(self, name: str) -> keras.Model:
        return self.setdefault(name, self._load(name))


class Bundle:
    """What `train` wrote. Only `model`, `learner` and `runs` import Keras.

    `project_params` are those of the project that the user is working in. The module of its
    `model.architecture` is theirs, so it is imported.
    """

    def __init__(self, folder: Path, project_params: Params | None = None) -> None:
        self.folder, self.project_params = folder, project_params
        path = folder / "bundle.json"
        if not (path.is_file() and (folder / "model.keras").is_file()):
            raise GradbookError(
                f"There is no trained model in {folder}: it needs bundle.json and model.keras. "
                "Run `dvc repro`, or name a project's models folder."
            )
        try:
            self.summary: dict[str, Any] = json.loads(path.read_bytes())
            newer = self.summary["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise GradbookError(f"{path} is damaged. Restore it with `dvc checkout --force`.") from error
        if newer:
            raise GradbookError(
                f"{path} has format {self.summary['format_version']}, but this gradbook reads up to "
                f"{FORMAT_VERSION}. Upgrade gradbook."
            )

    @cached_property
    def task(self) -> Task:
        return load_task(self.summary["task"], self.summary["preprocessing"])

    @cached_property
    def params(self) -> Params:
        """Those that it was trained with. `data`, `split` and most of `evaluate` are at their defaults."""
        return parse_params(self.summary["params"])

    @property
    def decisions(self) -> Decisions:
        """The first seed's, as `model` is."""
        return self.summary["decisions"][0]

    @property
    def snapshots(self) -> Arrays:
        """What the first seed's learner kept from each epoch."""
        path = self.folder / SNAPSHOTS
        return dict(np.load(path, allow_pickle=False)) if path.is_file() else {}

    @cached_property
    def version(self) -> str:
        """A hash of the weights, the preprocessing and the decisions."""
        digest = hashlib.sha256()
        for name in ("bundle.json", "model.keras"):
            digest.update((self.folder / name).read_bytes())
        return digest.hexdigest()[:12]

    @cached_property
    def model(self) -> keras.Model:
        return self._load("model")

    @cached_property
    def learner(self) -> Learner:
        """Kept, with its companions and what it has traced."""
        _ = self.model  # starts Keras on the model's own backend
        learner = self.task.learner(self.params)
        learner.companions = _OnFirstUse(self._load)
        return learner

    def _load(self, network: str) -> keras.Model:
        backend = self.params.train.backend  # another would load it too, but round differently
        import_keras(backend if importlib.util.find_spec(backend) else "tensorflow", self.params.train.device)
        import keras

        import gradbook.nn  # noqa: F401  (registers our layers)
        from gradbook.networks.user_network import custom_objects

        path, modules = self.folder / f"{network}.keras", list(self.summary["modules"])
        if self.project_params and (code := user_architecture(self.project_params.model)):
            code.load("model.architecture")
            modules.append(code.module)
        if missing := [name for name in modules if name not in sys.modules]:
            raise GradbookError(
                f'{path} has layers from the module "{missing[0]}". If you trust that code, '
                f"`import {missing[0]}` before loading the model, or run the command in the project "
                "whose params.yaml names it."
            )
        try:
            return keras.saving.load_model(path, custom_objects(modules), compile=False, safe_mode=True)
        except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
            raise GradbookError(f"{path} cannot be loaded: {' '.join(str(error).split())[:300]}") from error

    def runs(self) -> Iterator[Decisions]:
        """Put each seed's weights on `model` in turn and yield its decisions. The first's are put back."""
        first = self.model.get_weights()
        try:
            for run, decisions in enumerate(self.summary["decisions"]):
                if run:
                    with np.load(_weights_path(self.folder, run), allow_pickle=False) as saved:
                        self.model.set_weights([saved[f"arr_{index}"] for index in range(len(saved))])
                yield decisions
        finally:
            self.model.set_weights(first)
