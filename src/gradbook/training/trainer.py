"""The loop: epochs of chunks, with callbacks and checkpoints between them."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import keras
import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.errors import GradbookError
from gradbook.training.checkpoints import Checkpoint, pack, unpack
from gradbook.training.engines.engine import Engine
from gradbook.training.feeding import choose_feed
from gradbook.training.hooks import Hooks
from gradbook.training.interruption import deferred_interrupt
from gradbook.training.objective import Objective
from gradbook.training.progress import Progress, show_progress
from gradbook.training.step import Steps

logger = logging.getLogger(__name__)
CHUNK_SECONDS = 0.5  # long enough to hide Python, short enough for a lively bar and a prompt Ctrl-C


class DivergedError(GradbookError):
    """The loss or the weights stopped being finite."""


@dataclass
class Record:
    """How far a fit has come."""

    epoch: int = 0
    step: int = 0  # within the epoch
    history: list[dict[str, float]] = field(default_factory=list)
    stopped: bool = False  # by a callback
    seconds: float = 0.0  # in steps and tracing
    examples: int = 0


class Trainer:
    """Traces its objective once, however many times it is reset and fitted."""

    def __init__(self, engine: Engine, model: keras.Model, objective: Objective, train: Arrays) -> None:
        self.model = model
        self._engine = engine
        self._sampler = objective.sampler
        self._feed = choose_feed(engine, train)
        self._steps = Steps(engine, model, objective)
        self._optimizer = model.optimizer = objective.updates[0].optimizer
        self._initial = self._snapshot()
        self._chunk_steps = 1

    def reset(self) -> None:
        """Put weights and optimizers back as they were built."""
        self._restore(self._initial)

    def fit(
        self,
        seed: int,
        epochs: int,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        validate: Callable[[], Mapping[str, float]] = dict,
        checkpoint: Checkpoint | None = None,
        label: str = "",
    ) -> Record:
        """Train, or carry on from `checkpoint`. `validate` gives the scores to log as `val_<name>`."""
        steps_before = np.cumsum([0, *map(self._sampler.steps, range(epochs))]).tolist()
        hooks = Hooks(callbacks, self.model, epochs=epochs, steps=steps_before[1])
        self._seed_random_layers(seed)
        self.model.stop_training = False
        hooks.call("on_train_begin", {})
        record = self._resume(checkpoint, hooks)

        with deferred_interrupt() as interrupted, show_progress(label, epochs, steps_before[-1]) as progress:
            while record.epoch < epochs and not record.stopped:
                for _ in self._epoch(seed, record, hooks, validate, progress, steps_before[record.epoch]):
                    if checkpoint and self._engine.is_chief and (checkpoint.is_due or interrupted.is_set()):
                        self._save(checkpoint, record, hooks)
                    if interrupted.is_set():
                        raise KeyboardInterrupt
        self._optimizer.finalize_variable_values(self.model.trainable_weights)
        hooks.call("on_train_end", dict(record.history[-1]))
        return record

    def _epoch(
        self,
        seed: int,
        record: Record,
        hooks: Hooks,
        validate: Callable[[], Mapping[str, float]],
        progress: Progress,
        steps_before: int,
    ) -> Iterator[None]:
        """Run the rest of the epoch, yielding wherever a checkpoint could be taken."""
        if record.step == 0:
            self._steps.begin_epoch()
            hooks.call("on_epoch_begin", record.epoch, {})
        began = time.perf_counter()
        plan = self._sampler.plan(seed, record.epoch).for_replicas(self._engine.replicas)
        for block in self._feed.blocks(plan, record.step):
            while (
                start := record.step - block.first_step
            ) < block.plan.steps and not self.model.stop_training:
                stop = min(start + (1 if hooks.need_every_batch else self._chunk_steps), block.plan.steps)
                hooks.call("on_train_batch_begin", record.step, {})
                self._steps.run(block, start, stop)
                logs = self._steps.means()  # also waits for the device
                seconds, examples = time.perf_counter() - began, len(block.plan.part(start, stop).rows)
                record.step += stop - start
                record.seconds += seconds
                record.examples += examples
                self._require_finite("loss", logs.values(), record)
                self._pace_chunks(seconds / (stop - start))
                progress.advance(
                    record.epoch, steps_before + record.step, seconds / (stop - start), examples / seconds
                )
                hooks.call("on_train_batch_end", record.step - 1, logs)
                if record.step < plan.steps and not self.model.stop_training:
                    yield
                began = time.perf_counter()
            if self.model.stop_training:
                break
        self._end_epoch(record, hooks, validate, progress)
        yield

    def _end_epoch(
        self, record: Record, hooks: Hooks, validate: Callable[[], Mapping[str, float]], progress: Progress
    ) -> None:
        self._require_finite("weights", self.model.get_weights(), record)
        hooks.call("on_test_begin", {})
        scores = unpack(self._engine.from_chief(pack(dict(validate()) if self._engine.is_chief else {})))
        self._require_finite("loss on dev", scores.values(), record)
        hooks.call("on_test_end", scores)
        logs = self._steps.means() | {f"val_{name}": value for name, value in scores.items()}
        logs["learning_rate"] = float(keras.ops.convert_to_numpy(self._optimizer.learning_rate))
        hooks.call("on_epoch_end", record.epoch, logs)
        numbers = {
            name: float(value) for name, value in logs.items() if isinstance(value, int | float | np.number)
        }
        progress.end_epoch(record.epoch, numbers)
        record.history.append(numbers)
        record.epoch, record.step, record.stopped = record.epoch + 1, 0, self.model.stop_training

    def _pace_chunks(self, step_seconds: float) -> None:
        steps = math.ceil(CHUNK_SECONDS / step_seconds)
        self._chunk_steps = int(self._engine.from_chief(b"%d" % steps))

    def _seed_random_layers(self, seed: int) -> None:
        """Each generator's state is (a key for this seed and layer, a count of its draws)."""
        generators = [variable for variable in self._steps.state if variable.name == "seed_generator_state"]
        for position, state in enumerate(generators):
            key = np.random.SeedSequence([seed, position]).generate_state(1)[0] >> 1
            state.assign(np.array([key, 0], state.dtype))

    def _resume(self, checkpoint: Checkpoint | None, hooks: Hooks) -> Record:
        packed = self._engine.from_chief(checkpoint.read() if checkpoint else b"")
        if not packed:
            return Record()
        state = unpack(packed)
        self._restore(state["variables"])
        hooks.restore(state["callbacks"])
        record = Record(**state["record"])
        logger.info("Resuming from the checkpoint at epoch %d, step %d.", record.epoch + 1, record.step)
        return record

    def _save(self, checkpoint: Checkpoint, record: Record, hooks: Hooks) -> None:
        variables = self._snapshot()
        self._require_finite("weights", variables, record)
        checkpoint.write({"variables": variables, "callbacks": hooks.state(), "record": vars(record)})

    def _snapshot(self) -> list[np.ndarray]:
        return [np.array(variable.numpy()) for variable in self._steps.state]

    def _restore(self, values: list[np.ndarray]) -> None:
        for variable, value in zip(self._steps.state, values, strict=True):
            variable.assign(value)

    @staticmethod
    def _require_finite(what: str, values: Iterable[np.ndarray | float], record: Record) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise DivergedError(
                f"Training diverged: the {what} became NaN or infinite by step {record.step} of epoch "
                f"{record.epoch + 1}. In params.yaml, lower train.learning_rate or set train.clip_norm."
            )
