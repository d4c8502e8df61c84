"""Training a task's network once per seed."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.errors import GradbookError
from gradbook.nn.callbacks import EarlyStopping
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.tasks import load_task
from gradbook.tasks.task import Decisions, Task
from gradbook.training.checkpoints import Checkpoint, unpack
from gradbook.training.engines import engine_type
from gradbook.training.hardware import choose_hardware
from gradbook.training.trainer import Trainer

logger = logging.getLogger(__name__)


@dataclass
class Run:
    weights: list[np.ndarray]
    history: list[dict[str, float]]
    decisions: Decisions
    seconds: float
    examples: int


@dataclass
class Trained:
    task: Task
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
    """Train seeds `seed`, `seed + 1`, ... through one trace, with checkpoints in `scratch`."""
    fitter = Fitter(params, prepared, scratch)
    runs = [fitter.run(index, callbacks) for index in range(params.train.runs)]
    fitter.model.set_weights(runs[0].weights)
    hardware = fitter.hardware
    setting = {
        "device": "gpu" if hardware.on_gpu else "cpu",
        "hardware": hardware.name,
        "precision": hardware.precision,
        "backend": keras.config.backend(),
    }
    seconds = sum(run.seconds for run in runs)
    timing = {
        "train_seconds": round(seconds, 3),
        "examples_per_second": round(sum(run.examples for run in runs) / seconds),
        "seconds_per_run": [round(run.seconds, 3) for run in runs],
        **setting,
        "threads": hardware.threads,
    }
    return Trained(fitter.task, fitter.model, runs, setting, timing)


def training_arrays(params: Params, prepared: Prepared) -> Arrays:
    """The train split, or the sample of it that `train.examples` asks for. Smaller samples nest in larger."""
    arrays = prepared.arrays("train")
    if params.train.examples is None:
        return arrays
    rows = np.random.default_rng(0).permutation(count_rows(arrays))[: params.train.examples]
    return take_rows(arrays, np.sort(rows))


class Fitter:
    """Holds the network twice: in training precision under the trainer, and in float32 to judge and keep."""

    def __init__(self, params: Params, prepared: Prepared, scratch: Path | None) -> None:
        self._params = params
        self.task = load_task(params.task, prepared.summary["preprocessing"])
        self.task.validate(params)
        self.hardware = choose_hardware(params.train)
        device = "gpu" if self.hardware.on_gpu else f"cpu{self.hardware.threads}"
        self._scratch = (
            scratch and scratch / f"{device}-{self.hardware.precision}"
        )  # these change the bytes too
        self._engine = engine_type()(self.hardware.on_gpu, params.train.strategy)
        replicas = f", as {self._engine.replicas} replicas" if self._engine.replicas > 1 else ""
        logger.info("Training on %s%s.", self.hardware, replicas)
        self._learner = self.task.learner(params)
        self._train, self._dev = training_arrays(params, prepared), prepared.arrays("dev")

        self.model = self._network(params.seed, "float32")
        with self._engine.scope():
            model = self._network(params.seed, self.hardware.policy)
            with _dtype_policy(self.hardware.policy):
                objective = self._learner.objective(model, self._train)
        used = {tensor.name for tensor in model.inputs} | {t.name for t in self.task.preprocessing.targets}
        self._trainer = Trainer(self._engine, model, objective, {name: self._train[name] for name in used})

    def run(self, index: int, callbacks: Sequence[keras.callbacks.Callback]) -> Run:
        finished, checkpoint = (
            Checkpoint(self._scratch / f"{name}-{index}.npz") if self._scratch else None
            for name in ("run", "fit")
        )
        if packed := self._engine.from_chief(finished.read() if finished else b""):
            return Run(**unpack(packed))

        train, seed = self._params.train, self._params.seed + index
        if index:
            self._trainer.reset()
            self._trainer.model.set_weights(self._network(seed, "float32").get_weights())
        label = f"seed {seed}, " if train.runs > 1 else ""
        record = self._trainer.fit(
            seed, train.epochs, [*self._callbacks(), *callbacks], self._validate, checkpoint, label
        )
        decisions = self.task.decide(self._dev, self._dev_outputs(), self._params)
        run = Run(self.model.get_weights(), record.history, decisions, record.seconds, record.examples)
        if finished and self._engine.is_chief:
            finished.write(vars(run))
        return run

    def _network(self, seed: int, policy: str) -> keras.Model:
        keras.utils.set_random_seed(seed)
        with _dtype_policy(policy):
            return self._learner.network(self._train)

    def _callbacks(self) -> list[keras.callbacks.Callback]:
        train = self._params.train
        callbacks = [UserCode.of(setting).call("train.callbacks") for setting in train.callbacks]
        for setting, callback in zip(train.callbacks, callbacks, strict=True):
            if not isinstance(callback, keras.callbacks.Callback):
                name = UserCode.of(setting).name
                raise GradbookError(f'params.yaml: train.callbacks: "{name}" does not make a Keras callback.')
        if train.patience is None:
            return callbacks
        metric, higher_is_better = self.task.metric(self._params)
        stopping = EarlyStopping(
            f"val_{metric}", patience=train.patience, mode="max" if higher_is_better else "min"
        )
        return [stopping, *callbacks]  # first, so that a callback such as weight averaging has the last word

    def _dev_outputs(self) -> Arrays:
        self.model.set_weights(self._trainer.model.get_weights())
        return self._learner.infer(self.model, self._dev)

    def _validate(self) -> dict[str, float]:
        outputs = self._dev_outputs()
        if not all(np.isfinite(array).all() for array in outputs.values()):
            return {"loss": np.nan}
        scores = self.task.scores(self._dev, self.task.predictions(outputs), self._params)
        logged = ("loss", "accuracy", self.task.metric(self._params)[0])
        return {name: scores[name] for name in logged if name in scores}


@contextlib.contextmanager
def _dtype_policy(name: str) -> Iterator[None]:
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous)
