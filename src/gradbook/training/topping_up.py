"""Batches of labelled rows, each topped up with rows that have no label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradbook.training.sampling import EpochPlan, Sampler


@dataclass(frozen=True)
class ToppedUp:
    """The batches of `sampler`, each with `extra` more rows out of `spare`.

    An epoch is still one pass over the labelled rows, so the spare ones change neither the number of steps
    nor which labels a step sees.
    """

    sampler: Sampler
    spare: range
    extra: int

    @property
    def accumulates(self) -> bool:
        return self.sampler.accumulates

    def steps(self, epoch: int) -> int:
        return self.sampler.steps(epoch)

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        plan = self.sampler.plan(seed, epoch)
        ends = np.repeat(plan.bounds[1:], self.extra)
        rng = np.random.default_rng([seed, epoch, 1])
        drawn = rng.choice(len(self.spare), min(len(ends), len(self.spare)), replace=False)
        rows = np.insert(plan.rows, ends, self.spare.start + np.resize(drawn, len(ends)))
        return EpochPlan(rows, plan.bounds + self.extra * np.arange(len(plan.bounds)), plan.accumulation)


class Stacked:
    """Two arrays, one below the other, read only as rows are asked for, since either may exceed memory."""

    def __init__(self, upper: np.ndarray, lower: np.ndarray) -> None:
        self._upper, self._lower = upper, lower
        self.shape = (len(upper) + len(lower), *upper.shape[1:])
        self.dtype, self.ndim, self.nbytes = upper.dtype, upper.ndim, upper.nbytes + lower.nbytes

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate([self._upper, self._lower], dtype=dtype)

    def __getitem__(self, rows: np.ndarray | slice | tuple) -> np.ndarray:
        if isinstance(rows, tuple):
            return self[rows[0]][:, *rows[1:]]
        if isinstance(rows, slice) and rows == slice(len(self._upper)):
            return self._upper  # without reading it
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        above = rows < len(self._upper)
        taken = np.empty((len(rows), *self.shape[1:]), self.dtype)
        taken[above], taken[~above] = self._upper[rows[above]], self._lower[rows[~above] - len(self._upper)]
        return taken
