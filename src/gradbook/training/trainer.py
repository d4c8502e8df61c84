"""The loop: epochs of chunks, with callbacks and checkpoints between them."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import keras
import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.errors import GradbookError
from gradbook.training.checkpoints import Checkpoint, pack, unpack
from gradbook.training.engines.engine import Engine, assign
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


class Ending(TypedDict):
    """The last epoch's state, before a callback put better weights in its place."""

    weights: list[np.ndarray]  # the model's, then those of the objective's own layers
    optimizers: list[np.ndarray]
    generators: list[np.ndarray]
    history: list[dict[str, float]]


@dataclass
class Record:
    """How far a fit has come."""

    epoch: int = 0
    step: int = 0  # within the epoch
    history: list[dict[str, float]] = field(default_factory=list)
    stopped: bool = False  # by a callback
    seconds: float = 0.0  # in steps and tracing
    examples: int = 0
    first_chunk: tuple[float, int] = (0.0, 0)  # its seconds, which hold the tracing, and its examples


class Trainer:
    """Traces its objective once, however many times it is reset and fitted."""

    def __init__(self, engine: Engine, model: keras.Model, objective: Objective, train: Arrays) -> None:
        self.model = model
        self._engine = engine
        self._sampler = objective.sampler
        self._feed = choose_feed(train)
        self._steps = Steps(engine, model, objective)
        main = next((each for each in objective.updates if each.name == "loss"), objective.updates[0])
        self._optimizer = model.optimizer = main.optimizer
        self._weights = [each for owner in (model, *objective.layers) for each in owner.weights]
        self._initial = _values(self._steps.state)
        self._generators = [each for each in self._steps.state if each.name == "seed_generator_state"]
        optimizers = {update.name: update.optimizer for update in objective.updates}.values()
        self._moments = [
            each for owner in optimizers for each in owner.variables if each.name != "learning_rate"
        ]
        self._chunk_steps = 1

    def reset(self) -> None:
        """Put weights and optimizers back as they were built."""
        assign(self._steps.state, self._initial)

    def fit(
        self,
        seed: int,
        epochs: int,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        validate: Callable[[], Mapping[str, float]] = dict,
        checkpoint: Checkpoint | None = None,
        label: str = "",
        earlier: Ending | None = None,
    ) -> tuple[Record, Ending]:
        """Train until `epochs`: from `checkpoint` if it exists, else from `earlier`, else from the start.

        `validate` gives the scores to log as `val_<name>`.
        """
        steps_before = np.cumsum([0, *map(self._sampler.steps, range(epochs))]).tolist()
        hooks = Hooks(callbacks, self.model, epochs=epochs, steps=steps_before[1], seed=seed)
        self._seed_random_layers(seed)
        self.model.stop_training = False
        hooks.call("on_train_begin", {})
        record = self._resume(checkpoint, hooks) or (self._carry_on(earlier) if earlier else Record())

        with deferred_interrupt() as interrupted, show_progress(label, epochs, steps_before[-1]) as progress:
            while record.epoch < epochs and not record.stopped:
                for _ in self._epoch(seed, record, hooks, validate, progress, steps_before[record.epoch]):
                    if checkpoint and self._engine.is_chief and (checkpoint.is_due or interrupted.is_set()):
                        self._save(checkpoint, record, hooks)
                    if interrupted.is_set():
                        logger.info(
                            "Stopped. Run it again to carry on from here." if checkpoint else "Stopped."
                        )
                        raise KeyboardInterrupt
        groups = (self._weights, self._moments, self._generators)
        weights, moments, generators = map(_values, groups)
        self._optimizer.finalize_variable_values(self.model.trainable_weights)
        hooks.call("on_train_end", dict(record.history[-1]))
        return record, Ending(
            weights=weights, optimizers=moments, generators=generators, history=record.history
        )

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
            while record.step < block.first_step + block.plan.steps and not self.model.stop_training:
                start = record.step - block.first_step
                chunk = block.plan.part(start, start + (1 if hooks.need_every_batch else self._chunk_steps))
                hooks.call("on_train_batch_begin", record.step, {})
                self._steps.run(block.data, chunk)
                logs = self._steps.means()  # also waits for the device
                seconds = time.perf_counter() - began
                if not record.examples:
                    record.first_chunk = (seconds, len(chunk.rows))
                record.step += chunk.steps
                record.seconds += seconds
                record.examples += len(chunk.rows)
                self._require_finite("loss", logs.values(), record)
                self._pace_chunks(seconds / chunk.steps)
                done = steps_before + record.step
                progress.advance(record.epoch, done, seconds, chunk.steps, len(chunk.rows))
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
        for position, state in enumerate(self._generators):
            key = np.random.SeedSequence([seed, position]).generate_state(1)[0] >> 1
            state.assign(np.array([key, 0], state.dtype))

    def _resume(self, checkpoint: Checkpoint | None, hooks: Hooks) -> Record | None:
        packed = self._engine.from_chief(checkpoint.read() if checkpoint else b"")
        if not packed:
            return None
        state = unpack(packed)
        assign(self._steps.state, state["variables"])
        hooks.restore(state["callbacks"])
        record = Record(**state["record"])
        logger.info("Resuming from the checkpoint at epoch %d, step %d.", record.epoch + 1, record.step)
        return record

    def _save(self, checkpoint: Checkpoint, record: Record, hooks: Hooks) -> None:
        variables = _values(self._steps.state)
        self._require_finite("weights", variables, record)
        checkpoint.write({"variables": variables, "callbacks": hooks.state(), "record": vars(record)})

    def _carry_on(self, earlier: Ending) -> Record:
        for variables, values in (
            (self._weights, earlier["weights"]),
            (self._moments, earlier["optimizers"]),
        ):
            if [tuple(each.shape) for each in variables] != [each.shape for each in values]:
                raise GradbookError(
                    "params.yaml: train.continue_from names a run with another network or other optimizer "
                    "options. Change them back, or train afresh."
                )
            assign(variables, values)
        if len(self._generators) == len(earlier["generators"]):  # unless dropout or augmentation came or went
            assign(self._generators, earlier["generators"])
        return Record(epoch=len(earlier["history"]), history=list(earlier["history"]))

    @staticmethod
    def _require_finite(what: str, values: Iterable[np.ndarray | float], record: Record) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise DivergedError(
                f"Training diverged: the {what} became NaN or infinite by step {record.step} of epoch "
                f"{record.epoch + 1}. In params.yaml, lower train.learning_rate or set train.clip_norm."
            )


def _values(variables: Sequence[keras.Variable]) -> list[np.ndarray]:
    return [np.array(variable.numpy()) for variable in variables]
