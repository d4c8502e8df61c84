"""The training step, and the compiled function that runs a chunk of steps in one call."""

import contextlib
import functools
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.replicas import batch_share
from gradbook.training.engines.engine import Engine
from gradbook.training.objective import Batch, Objective, Tensor, Update
from gradbook.training.sampling import EpochPlan


class Steps:
    """Runs steps of an objective. All state is in variables, so a chunk's length changes nothing."""

    def __init__(self, engine: Engine, model: keras.Model, objective: Objective) -> None:
        self._engine = engine
        self._updates = objective.updates
        distinct = list({update.name: update for update in objective.updates}.values())
        with engine.scope():
            for update in distinct:
                if not update.optimizer.built:
                    update.optimizer.build(list(update.variables))
            # A (sum, count) for the update's loss and for each of its tallies, over the epoch so far.
            self._totals = {update.name: _zeros((1 + len(update.tallies), 2)) for update in distinct}
            self._accumulated = {
                update.name: [_zeros(shape) for shape in [(), *(v.shape for v in update.variables)]]
                for update in distinct
                if objective.sampler.accumulates
            }
        self._logged = {update.name: (update.name, *update.tallies) for update in distinct}
        owners = [model, *objective.layers, *(update.optimizer for update in distinct)]
        variables = [variable for owner in owners for variable in owner.variables]
        variables += [variable for update in distinct for variable in update.variables]
        self.state = [*{id(variable): variable for variable in variables}.values(), *self._totals.values()]
        accumulators = [variable for group in self._accumulated.values() for variable in group]
        self._compile(self.state + accumulators)

    def run(self, data: Batch, plan: EpochPlan) -> None:
        """Take the plan's steps. Its rows index `data`."""
        self._chunk(data, plan.rows.astype("int32"), plan.bounds.astype("int32"), np.int32(plan.accumulation))

    def means(self) -> dict[str, float]:
        """Each loss and tally, averaged over the epoch so far."""
        return {
            name: float(total / max(count, 1e-30))
            for update, names in self._logged.items()
            for name, (total, count) in zip(names, self._totals[update].numpy(), strict=True)
        }

    def begin_epoch(self) -> None:
        for totals in self._totals.values():
            totals.assign(np.zeros(totals.shape, "float32"))

    def _compile(self, state: list[keras.Variable]) -> None:
        engine = self._engine
        take_updates = engine.compile_step(functools.partial(self._on_share, self._take_updates))
        accumulations = [
            (engine.compile_step(functools.partial(self._on_share, add)), engine.compile_step(apply))
            for add, apply in map(self._accumulation, self._updates if self._accumulated else ())
        ]

        def chunk(data: Batch, rows: Tensor, bounds: Tensor, span: Tensor) -> None:
            batches = ops.shape(bounds)[0] - 1

            def on_batch(step: Callable, first: Tensor, offset: Tensor) -> None:
                step(data, rows[bounds[first + offset] : bounds[first + offset + 1]])

            def accumulating_step(index: Tensor) -> None:
                first = index * span
                for add, apply in accumulations:
                    engine.repeat(ops.minimum(span, batches - first), functools.partial(on_batch, add, first))
                    apply()

            if accumulations:
                engine.repeat((batches + span - 1) // span, accumulating_step)
            else:
                engine.repeat(batches, functools.partial(on_batch, take_updates, 0))

        self._chunk = engine.compile_chunk(chunk, state)

    def _on_share(self, action: Callable[[Batch], None], data: Batch, rows: Tensor) -> None:
        """Gather this replica's part of the batch, and act on it."""
        share: contextlib.AbstractContextManager = contextlib.nullcontext()
        if (replicas := self._engine.replicas) > 1:
            size, replica = ops.shape(rows)[0], self._engine.replica()
            first, last = (size * (replica + edge) // replicas for edge in (0, 1))
            rows, share = rows[first:last], batch_share(first, size)
        with share:
            action({name: kernels.gather(array, rows) for name, array in data.items()})

    def _take_updates(self, batch: Batch) -> None:
        for update in self._updates:
            update.optimizer.apply(self._gradients(update, batch)[0], update.variables)
            update.after()

    def _gradients(self, update: Update, batch: Batch) -> tuple[list, Tensor]:
        """This replica's part of the gradient, and the count. Accumulation divides by the count later."""

        def objective() -> tuple[Tensor, Tensor]:
            loss = update.loss(batch)
            total, count = ops.cast(loss.total, "float32"), ops.cast(loss.count, "float32")
            if loss.penalty is not None:
                total = total + count * loss.penalty
            tallies = [ops.cast(value, "float32") for name in update.tallies for value in loss.tallies[name]]
            sums = kernels.sum_across_replicas([ops.stop_gradient(ops.stack([total, count, *tallies]))])[0]
            value = total if self._accumulated else total / ops.maximum(sums[1], 1e-30)
            return update.optimizer.scale_loss(value), sums

        gradients, sums = self._engine.gradients(objective, update.variables)
        self._totals[update.name].assign_add(ops.reshape(sums, (-1, 2)))
        return gradients, sums[1]

    def _accumulation(self, update: Update) -> tuple[Callable[[Batch], None], Callable[[], None]]:
        """One function that adds a batch's gradient to the sums, and one that steps along their mean."""
        count, *sums = self._accumulated[update.name]

        def add(batch: Batch) -> None:
            gradients, batch_count = self._gradients(update, batch)
            for accumulator, value in zip([count, *sums], [batch_count, *gradients], strict=True):
                if value is not None:
                    accumulator.assign_add(ops.convert_to_tensor(value))

        def apply() -> None:
            update.optimizer.apply([total / ops.maximum(count, 1e-30) for total in sums], update.variables)
            update.after()
            for accumulator in (count, *sums):
                accumulator.assign(ops.zeros(accumulator.shape))

        return add, apply


def _zeros(shape: tuple[int, ...]) -> keras.Variable:
    return keras.Variable("zeros", shape=shape, dtype="float32", trainable=False, aggregation="none")
