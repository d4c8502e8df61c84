"""Cutting rows into shares, where rows of one unit (copies, a patient, a day) must stay together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gradbook.data.hashing import mix


@dataclass(frozen=True)
class Carver:
    """Each array has one entry per example."""

    unit: np.ndarray  # equal for rows that stay together
    key: np.ndarray  # a hash; the least in a unit decides where the unit goes
    stratum: np.ndarray
    seed: int
    rule: Literal["stratified", "stable", "latest"]
    time: np.ndarray | None = None

    def carve(self, rows: np.ndarray, shares: Sequence[float], draw: int, needed: bool = True) -> np.ndarray:
        """For each of `rows`, the position of its share, or `len(shares)` for the rest.

        Each `draw` is independent of the others. A `needed` share gets a unit however small it is.
        """
        if not len(rows):
            return np.zeros(0, int)
        unit = pd.factorize(self.unit[rows])[0]
        by_unit = pd.DataFrame({"key": self.key[rows], "stratum": self.stratum[rows]}).groupby(unit)
        lots = mix(mix(by_unit["key"].min().to_numpy(), self.seed), draw)
        if self.rule == "stable":
            return np.searchsorted(np.cumsum(shares), lots / 2.0**64, side="right")[unit]

        sizes = np.bincount(unit)
        if self.rule == "latest" and self.time is not None:
            order = np.lexsort((lots, -pd.Series(self.time[rows]).groupby(unit).max().to_numpy()))
        else:
            lowest, highest = by_unit["stratum"].min(), by_unit["stratum"].max()
            order = _interleaved(lots, np.where(lowest == highest, lowest, -1), sizes)
        parts = np.empty(len(sizes), int)
        parts[order] = _cut(sizes[order], shares, needed)
        return parts[unit]

    def folds(self, rows: np.ndarray, count: int) -> np.ndarray:
        """A fold for each of `rows`. Units are dealt in turn, a stratum at a time."""
        unit = pd.factorize(self.unit[rows])[0]
        by_unit = pd.DataFrame({"key": self.key[rows], "stratum": self.stratum[rows]}).groupby(unit).min()
        lots = mix(mix(by_unit["key"].to_numpy(), self.seed), count)
        if self.rule == "stable":
            return (lots % np.uint64(count)).astype(int)[unit]
        order = np.lexsort((lots, by_unit["stratum"].to_numpy()))
        return (np.argsort(order) % count)[unit]


def _interleaved(lots: np.ndarray, strata: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """An order of the units in which every stretch holds each stratum in proportion."""
    order = np.argsort(lots, kind="stable")
    by_stratum = pd.Series(sizes[order]).groupby(strata[order])
    end, total = by_stratum.cumsum().to_numpy(), by_stratum.transform("sum").to_numpy()
    position = (end - sizes[order] / 2) / total
    position[end == total] += 1  # so that a rare class keeps an example to train on
    return order[np.argsort(position, kind="stable")]


def _cut(sizes: np.ndarray, shares: Sequence[float], needed: bool) -> np.ndarray:
    middles = np.cumsum(sizes) - sizes / 2
    parts = np.full(len(sizes), len(shares))
    start, taken = 0, 0
    for position, share in enumerate(shares):
        stop = int(np.searchsorted(middles, taken + share * sizes.sum()))
        if needed and share > 0:
            later = sum(other > 0 for other in shares[position + 1 :])
            stop = max(min(stop, len(sizes) - later - 1), start + 1)
        parts[start:stop] = position
        start, taken = stop, taken + sizes[start:stop].sum()
    return parts
