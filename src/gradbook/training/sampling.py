"""Which rows make up each step of an epoch."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class EpochPlan:
    """Batch i is `rows[bounds[i]:bounds[i + 1]]`. A step sums the gradients of `accumulation` batches."""

    rows: np.ndarray
    bounds: np.ndarray
    accumulation: int = 1

    @property
    def steps(self) -> int:
        return -(-(len(self.bounds) - 1) // self.accumulation)

    def part(self, start: int, stop: int) -> "EpochPlan":
        """The plan of steps `start` to `stop` alone."""
        bounds = self.bounds[start * self.accumulation : stop * self.accumulation + 1]
        return EpochPlan(self.rows[bounds[0] : bounds[-1]], bounds - bounds[0], self.accumulation)

    def for_replicas(self, replicas: int) -> "EpochPlan":
        """A last batch too short to give each replica a row joins the one before."""
        if len(self.bounds) > 2 and self.bounds[-1] - self.bounds[-2] < replicas:
            return EpochPlan(self.rows, np.delete(self.bounds, -2), self.accumulation)
        return self


class Sampler(Protocol):
    @property
    def accumulates(self) -> bool:
        """Whether any step spans several batches."""

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        """A function of its arguments alone, which is what makes resuming exact."""

    def steps(self, epoch: int) -> int: ...


@dataclass(frozen=True)
class Shuffled:
    """Each example once per epoch. The batch grows geometrically to `growth` times its size."""

    examples: int
    batch_size: int
    epochs: int = 1
    growth: int = 1

    @property
    def accumulates(self) -> bool:
        return self.growth > 1

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        return self._cut(np.random.default_rng([seed, epoch]).permutation(self.examples), epoch)

    def steps(self, epoch: int) -> int:
        return self._cut(np.empty(0), epoch).steps

    def _cut(self, rows: np.ndarray, epoch: int) -> EpochPlan:
        starts = np.arange(0, self.examples, self.batch_size)
        if self.batch_size > 1 and self.examples - starts[-1] == 1 and len(starts) > 1:
            starts = starts[:-1]  # batch norm has no variance to measure in a batch of one
        accumulation = round(self.growth ** (epoch / max(self.epochs - 1, 1)))
        return EpochPlan(rows, np.append(starts, self.examples), accumulation)


@dataclass(frozen=True)
class Passes:
    """Several passes to an epoch, since a small data set is seen hundreds of times, and judging is slow."""

    once: Shuffled
    passes: int
    accumulates = False

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        plans = [self.once.plan(seed, epoch * self.passes + index) for index in range(self.passes)]
        sizes = np.concatenate([[0], *(np.diff(plan.bounds) for plan in plans)])
        return EpochPlan(np.concatenate([plan.rows for plan in plans]), np.cumsum(sizes))

    def steps(self, epoch: int) -> int:
        return self.once.steps(0) * self.passes


@dataclass(frozen=True)
class ByLength:
    """Each example once per epoch, in batches of similar length, so that little of a batch is padding."""

    lengths: np.ndarray
    batch_size: int
    pool: int = 50  # batches that are sorted together; more gives less padding, and less variety
    accumulates = False

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        shuffled = Shuffled(len(self.lengths), self.batch_size).plan(seed, epoch)
        pools = np.arange(len(self.lengths)) // (self.pool * self.batch_size)
        batches = np.split(
            shuffled.rows[np.lexsort((self.lengths[shuffled.rows], pools))], shuffled.bounds[1:-1]
        )
        # The last batch may be short, and stays last, where `for_replicas` looks for it.
        order = [*np.random.default_rng([seed, epoch, 1]).permutation(len(batches) - 1), len(batches) - 1]
        return EpochPlan(np.concatenate([batches[at] for at in order]), shuffled.bounds)

    def steps(self, epoch: int) -> int:
        return Shuffled(len(self.lengths), self.batch_size).steps(epoch)
