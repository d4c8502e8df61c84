"""Training one task's network on one pair of splits, once per seed."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from gradbook.data.prepared import Arrays, Prepared
from gradbook.errors import GradbookError
from gradbook.nn.callbacks import EarlyStopping
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.tasks.learner import Learner
from gradbook.tasks.task import Decisions, Task
from gradbook.training.checkpoints import Checkpoint, unpack
from gradbook.training.engines.engine import Engine
from gradbook.training.objective import Objective
from gradbook.training.trainer import Ending, Trainer

logger = logging.getLogger(__name__)


@dataclass
class Run:
    weights: list[np.ndarray]  # those that were kept
    kept_epochs: int  # how long they had trained
    history: list[dict[str, float]]
    decisions: Decisions
    ending: Ending
    snapshots: Arrays  # a row per epoch
    seconds: float
    examples: int
    first_chunk: tuple[float, int]


class Fitter:
    """Holds the network twice: in training precision under the trainer, and in float32 to judge and keep."""

    def __init__(
        self,
        params: Params,
        task: Task,
        engine: Engine,
        policy: str,
        train: Arrays,
        dev: Arrays,
        prepared: Prepared | None = None,
        scratch: Path | None = None,
    ) -> None:
        """`prepared` is what `train` was taken from. The checkpoints of companions go in `scratch`."""
        self._params, self._task, self._engine, self._policy = params, task, engine, policy
        self._train = train
        self.learner = learner = task.learner(params)
        chain, began = _Chain(engine, scratch), time.perf_counter()
        learner.companions = learner.make_companions(
            prepared.arrays("train") if prepared else train, chain.fit
        )
        self._setup = time.perf_counter() - began + chain.earlier_seconds  # the first run is charged with it
        self.model = self._network(params.seed, "float32")
        began = time.perf_counter()
        widened = learner.widened(train, prepared) if prepared else train
        self._fed = fed = learner.precompute(self.model, widened, training=True)
        self._dev = self.learner.precompute(self.model, dev, training=False)
        self._setup += time.perf_counter() - began
        with engine.scope():
            model, objective = self._built(params.seed)
        self._own_layers = objective.layers
        used = [each.name for each in task.preprocessing.features]
        used += [each.name for each in task.preprocessing.targets]
        arrays = {name: array for name, array in fed.items() if name in used or name not in train}
        self._trainer = Trainer(engine, model, objective, arrays)

    def run(
        self,
        index: int,
        scratch: Path | None,
        label: str = "",
        callbacks: Sequence[keras.callbacks.Callback] = (),
        earlier: Ending | None = None,
    ) -> Run:
        """Train from seed `seed + index`, or carry on from `earlier`. Checkpoints go in `scratch`."""
        finished = scratch and Checkpoint(scratch / f"run-{index}.npz")
        if packed := self._engine.from_chief(finished.read() if finished else b""):
            logger.info("Resuming: seed %d had finished.", self._params.seed + index)
            return Run(**unpack(packed))

        train, seed = self._params.train, self._params.seed + index
        if index:
            self._start_afresh(seed)
        metric, higher_is_better = self._task.metric(self._params)
        mode = "max" if higher_is_better else "min"
        ties = "val_loss" if "loss" in self._task.logged else None
        stopping = EarlyStopping(f"val_{metric}", patience=train.patience, mode=mode, tie_breaker=ties)
        snapshots = _Snapshots(lambda: self.learner.snapshot(self.model))
        # Early stopping goes first, so that a callback such as weight averaging has the last word.
        callbacks = [
            *([] if train.patience is None else [stopping]),
            snapshots,
            *self._user_callbacks(),
            *callbacks,
        ]
        checkpoint = Checkpoint(scratch / f"fit-{index}.npz") if scratch else None
        record, ending = self._trainer.fit(
            seed, train.epochs, callbacks, self._validate, checkpoint, label, earlier
        )

        model, decisions = self._current(), {}
        # With nothing to decide, dev would run for nothing, perhaps by beam search.
        if type(self._task).decide is not Task.decide:
            decisions = self._task.decide(self._dev, self.learner.infer(model, self._dev), self._params)
        setup, self._setup = self._setup, 0.0
        run = Run(
            weights=model.get_weights(),
            kept_epochs=record.epoch if train.patience is None else stopping.best_epoch + 1,
            history=record.history,
            decisions=decisions,
            ending=ending,
            snapshots=snapshots.stacked(),
            seconds=setup + record.seconds,
            examples=record.examples,
            first_chunk=(setup + record.first_chunk[0], record.first_chunk[1]),
        )
        if finished and self._engine.is_chief:
            finished.write(vars(run))
        return run

    def dev_scores(self, run: Run) -> dict[str, float]:
        """Before any choice on dev, which would flatter them."""
        self.model.set_weights(run.weights)
        predictions = self._task.predictions(self.learner.infer(self.model, self._dev))
        return self._task.scores(self._dev, predictions, self._params)

    def _built(self, seed: int) -> tuple[keras.Model, Objective]:
        model = self._network(seed, self._policy)
        with _dtype_policy(self._policy):
            return model, self.learner.objective(model, self._fed)

    def _start_afresh(self, seed: int) -> None:
        """As if built from `seed`, a discriminator included, but keeping the trace."""
        self._trainer.reset()
        model, objective = self._built(seed)
        for ours, fresh in zip(
            [self._trainer.model, *self._own_layers], [model, *objective.layers], strict=True
        ):
            ours.set_weights(fresh.get_weights())

    def _network(self, seed: int, policy: str) -> keras.Model:
        keras.utils.set_random_seed(seed)
        with _dtype_policy(policy):
            return self.learner.network(self._train)

    def _user_callbacks(self) -> Iterator[keras.callbacks.Callback]:
        for code in map(UserCode.of, self._params.train.callbacks):
            callback = code.call("train.callbacks")
            if not isinstance(callback, keras.callbacks.Callback):
                raise GradbookError(f'params.yaml: train.callbacks: "{code.name}" makes no Keras callback.')
            yield callback

    def _current(self) -> keras.Model:
        self.model.set_weights(self._trainer.model.get_weights())
        return self.model

    def _validate(self) -> dict[str, float]:
        outputs = self.learner.monitor(self._current(), self._dev)
        if not all(np.isfinite(array).all() for array in outputs.values()):
            return {"loss": np.nan}
        scores = self._task.scores(self._dev, self._task.predictions(outputs), self._params)
        logged = (*self._task.logged, self._task.metric(self._params)[0])
        return {name: scores[name] for name in logged if name in scores}


class _Chain:
    """The fits that come before the main one. Their seed and precision are fixed, so no param moves them."""

    def __init__(self, engine: Engine, scratch: Path | None) -> None:
        self._engine, self._scratch = engine, scratch
        self.earlier_seconds = 0.0  # spent on them by a process that was killed

    def fit(self, name: str, learner: Learner, train: Arrays, epochs: int) -> keras.Model:
        began = time.perf_counter()
        # Built even if it has finished, since Keras numbers layers, and saves their names.
        keras.utils.set_random_seed(0)
        with self._engine.scope(), _dtype_policy("float32"):
            model = learner.network(train)
            objective = learner.objective(model, train)
        finished = self._scratch and Checkpoint(self._scratch / f"{name}.npz")
        if packed := self._engine.from_chief(finished.read() if finished else b""):
            logger.info("Resuming: the %s had finished.", name)
            result = unpack(packed)
        else:
            checkpoint = Checkpoint(self._scratch / f"fit-{name}.npz") if self._scratch else None
            trainer = Trainer(self._engine, model, objective, train)
            record, _ = trainer.fit(0, epochs, checkpoint=checkpoint, label=f"{name}, ")
            result = {"weights": model.get_weights(), "seconds": record.seconds}
            if finished and self._engine.is_chief:
                finished.write(result)
        self.earlier_seconds += max(result["seconds"] - (time.perf_counter() - began), 0.0)
        with _dtype_policy("float32"):
            model = learner.network(train)  # outside the engine's scope, to be run on one device
        model.set_weights(result["weights"])
        return model


class _Snapshots(keras.callbacks.Callback):
    """A callback, so that checkpoints keep what it has taken."""

    def __init__(self, take: Callable[[], Arrays]) -> None:
        super().__init__()
        self.take = take
        self.taken: list[Arrays] = []

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.taken.append(dict(self.take()))

    def stacked(self) -> Arrays:
        names = self.taken[0] if self.taken else ()
        return {name: np.stack([each[name] for each in self.taken]) for name in names}


@contextlib.contextmanager
def _dtype_policy(name: str) -> Iterator[None]:
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous)
