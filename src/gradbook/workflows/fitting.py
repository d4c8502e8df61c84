"""Everything that params.yaml asks to have trained: each seed, and each fold."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np

from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.learner import Learner
from gradbook.tasks.task import Task
from gradbook.training.engines import engine_type
from gradbook.training.hardware import choose_hardware
from gradbook.workflows.continuation import earlier_endings
from gradbook.workflows.fitter import Fitter, Run

logger = logging.getLogger(__name__)


@dataclass
class Trained:
    task: Task
    learner: Learner  # with its companions
    model: keras.Model  # in float32, with the first run's weights
    runs: list[Run]
    setting: dict[str, Any]  # what it was trained on and in
    timing: dict[str, Any]


def fit_runs(
    params: Params,
    prepared: Prepared,
    scratch: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Trained:
    return Fitting(params, prepared, scratch).runs(callbacks)


def training_arrays(params: Params, prepared: Prepared) -> Arrays:
    """The train split, or the sample of it that `train.examples` asks for. Smaller samples nest in larger."""
    arrays = prepared.arrays("train")
    if params.train.examples is None:
        return arrays
    rows = np.random.default_rng(0).permutation(count_rows(arrays))[: params.train.examples]
    return take_rows(arrays, np.sort(rows))


class Fitting:
    def __init__(self, params: Params, prepared: Prepared, scratch: Path | None = None) -> None:
        # Keras numbers its layers, and TensorFlow orders some sums by name, so earlier fits would show.
        keras.utils.clear_session(free_memory=False)
        self._params, self._prepared = params, prepared
        self._task = load_task(params.task, prepared.summary["preprocessing"])
        self._task.validate(params)
        self._hardware = hardware = choose_hardware(params.train)
        self._engine = engine_type()(hardware.on_gpu, params.train.strategy)
        replicas = self._engine.replicas
        if params.train.batch_size < replicas:
            raise GradbookError(
                f"params.yaml: train.batch_size must give each of {replicas} replicas an example."
            )
        logger.info("Training on %s%s.", hardware, f", as {replicas} replicas" if replicas > 1 else "")
        # The hardware changes the bytes too, so it is part of a checkpoint's name.
        device = "gpu" if hardware.on_gpu else f"cpu{hardware.threads}"
        self._scratch = scratch and scratch / f"{device}-{hardware.precision}-{replicas}"

    def runs(self, callbacks: Sequence[keras.callbacks.Callback] = ()) -> Trained:
        """Train seeds `seed`, `seed + 1`, ... through one trace."""
        params, hardware = self._params, self._hardware
        endings = earlier_endings(params, self._prepared)
        fitter = self._fitter(params, self._train, self._prepared.arrays("dev"))
        label = "seed {}, " if params.train.runs > 1 else ""
        runs = [
            fitter.run(index, self._scratch, label.format(params.seed + index), callbacks, ending)
            for index, ending in enumerate(endings)
        ]
        fitter.model.set_weights(runs[0].weights)
        setting = {
            "device": "gpu" if hardware.on_gpu else "cpu",
            "hardware": hardware.name,
            "precision": hardware.precision,
            "backend": keras.config.backend(),
        }
        seconds, examples = sum(run.seconds for run in runs), sum(run.examples for run in runs)
        tracing, traced = runs[0].first_chunk if examples > runs[0].first_chunk[1] else (0.0, 0)
        timing = {
            "train_seconds": round(seconds, 3),
            "examples_per_second": round((examples - traced) / (seconds - tracing)),  # after the first step
            "seconds_per_run": [round(run.seconds, 3) for run in runs],
            **setting,
            "threads": hardware.threads,
        }
        # Scores from two judges cannot be compared, and `compare` tells of any change in the setting.
        judges = {name: _fingerprint(network) for name, network in fitter.learner.companions.items()}
        return Trained(self._task, fitter.learner, fitter.model, runs, setting | judges, timing)

    def folds(self, epochs: int) -> list[dict[str, float]]:
        """Each fold's scores under a model that trained on the rest of train and dev, or none without folds.

        Every fold stops after `epochs`, since stopping at its own best epoch would flatter its score.
        """
        if "fold" not in self._train:
            return []
        dev = self._prepared.arrays("dev")
        pooled = {name: np.concatenate([array, dev[name]]) for name, array in self._train.items()}
        params = with_changes(self._params, {"train.patience": None})
        scores = []
        for fold in np.unique(pooled["fold"][pooled["fold"] >= 0]):
            held = pooled["fold"] == fold
            fitter = self._fitter(params, take_rows(pooled, ~held), take_rows(pooled, held))
            scratch = self._scratch and self._scratch / f"fold-{fold}"
            run = fitter.run(0, scratch, f"fold {fold + 1}, ", [_StopAfter(epochs)])
            scores.append(fitter.dev_scores(run))
        return scores

    @cached_property
    def _train(self) -> Arrays:
        return training_arrays(self._params, self._prepared)

    def _fitter(self, params: Params, train: Arrays, dev: Arrays) -> Fitter:
        policy = self._hardware.policy
        return Fitter(params, self._task, self._engine, policy, train, dev, self._prepared, self._scratch)


def _fingerprint(network: keras.Model) -> str:
    return hashlib.sha256(b"".join(weight.tobytes() for weight in network.get_weights())).hexdigest()[:8]


class _StopAfter(keras.callbacks.Callback):
    def __init__(self, epochs: int) -> None:
        super().__init__()
        self.epochs = epochs

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        if epoch + 1 >= self.epochs:
            self.model.stop_training = True
