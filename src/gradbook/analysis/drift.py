"""Whether new examples come from where dev came from, judged from histograms of dev alone.

Each signal, such as a column, gets a chi-square test of dev's counts against the new ones.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

# Of false alarms, over all signals. One dev set serves every check and may itself be unlucky, so this
# lies well below the 5% that is promised.
ALARM_RATE = 0.01
LEAST_SHIFT = (
    0.05  # the share of examples that would have to move; with enough rows, any shift is significant
)
MOST_BINS, MOST_CATEGORIES, ROWS_PER_BIN = 10, 30, 15
DRAWS = 20_000


@dataclass(frozen=True)
class Signal:
    """One value for each example."""

    values: np.ndarray
    names: tuple[str, ...] | None = None  # of each id, where the values are ids and not numbers


@dataclass(frozen=True)
class Histogram:
    """Numbers fall between `edges`. Ids have a bin each if they are in `edges`, and share the last if not."""

    edges: list[float]
    counts: list[int]
    of_ids: bool
    clumping: float = 1.0  # how many times more the counts vary than those of independent examples

    @classmethod
    def of(cls, signal: Signal, groups: np.ndarray | None = None) -> "Histogram":
        """Examples with one value in `groups`, such as the photos of one person, may be alike."""
        values = signal.values
        if signal.names is not None:
            # The lowest ids, not the commonest in dev, whose counts would be high for having been picked.
            edges = np.arange(min(len(signal.names), MOST_CATEGORIES))
        else:
            bins = int(np.clip(len(values) // ROWS_PER_BIN, 3, MOST_BINS))
            known = values[~np.isnan(values)]
            edges = np.quantile(known, np.arange(1, bins) / bins, method="lower") if len(known) else known
            tied = [edge for edge in edges if np.mean(known == edge) > 0.5 / bins]
            edges = np.unique([*edges, *np.nextafter(tied, -np.inf)])  # a common value gets a bin to itself
        empty = cls(edges.astype(float).tolist(), [], signal.names is not None)
        counts = empty.count(values).tolist()
        return replace(
            empty, counts=counts, clumping=1.0 if groups is None else _clumping(groups, empty._bins(values))
        )

    def count(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._bins(values), minlength=len(self.edges) + (1 if self.of_ids else 2))

    def _bins(self, values: np.ndarray) -> np.ndarray:
        if self.of_ids:
            return np.minimum(values, len(self.edges))
        return np.where(np.isnan(values), len(self.edges) + 1, np.searchsorted(self.edges, values))


@dataclass(frozen=True)
class Shift:
    signal: str
    size: float  # the share of the new examples that would have to move to match dev
    p_value: float
    drifted: bool
    change: str  # in words


def find_shifts(dev: Mapping[str, Histogram], new: Mapping[str, Signal]) -> list[Shift]:
    """Those that drifted come first, the largest first."""
    shifts, level = [], ALARM_RATE / len(dev)
    for name, histogram in dev.items():
        before, after = np.array(histogram.counts), histogram.count(new[name].values)
        size = float(np.abs(after / after.sum() - before / before.sum()).sum() / 2)
        p_value = chance_of(before, after, level, histogram.clumping)
        change = _change(before / before.sum(), after / after.sum(), new[name].names)
        shifts.append(Shift(name, size, p_value, p_value < level and size >= LEAST_SHIFT, change))
    return sorted(shifts, key=lambda shift: (not shift.drifted, -shift.size))


def chance_of(before: np.ndarray, after: np.ndarray, level: float = 1.0, clumping: float = 1.0) -> float:
    """That two samples of one distribution differ this much. It is checked by shuffling if below `level`."""
    from scipy import special

    before, after = before[before + after > 0], after[before + after > 0]
    pooled, share = before + after, after.sum() / (before.sum() + after.sum())

    def statistic(counts: np.ndarray) -> np.ndarray:
        return ((counts - share * pooled) ** 2 / (share * (1 - share) * pooled)).sum(axis=-1)

    p_value = float(special.chdtrc(len(pooled) - 1, statistic(after) / clumping)) if len(pooled) > 1 else 1.0
    if p_value >= level or min(share, 1 - share) * pooled.min() >= 10:
        return p_value
    # With few examples in some bin, the chi-square curve understates the chance.
    dealt = np.random.default_rng(0).multivariate_hypergeometric(pooled, after.sum(), DRAWS)
    reached = int((statistic(dealt) >= statistic(after) * (1 - 1e-9)).sum())
    return max(p_value, (reached + 1) / (DRAWS + 1)) if reached else p_value


def _clumping(groups: np.ndarray, bins: np.ndarray) -> float:
    """Rao and Scott's design effect, from each example's group and bin.

    It is doubled, since groups differ mostly in one direction, which lengthens the tail.
    """
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (groups, bins))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    effect = ((table - expected) ** 2 / expected).sum() / max(np.subtract(table.shape, 1).prod(), 1)
    return round(max(2 * float(effect), 1.0), 3)


def _change(before: np.ndarray, after: np.ndarray, names: tuple[str, ...] | None) -> str:
    most = int(np.abs(after - before).argmax())
    if names is not None:
        name = f'"{names[most]}"' if most < len(before) - 1 else "the rarer values"
        return f"{name} went from {before[most]:.0%} to {after[most]:.0%}"
    if most == len(before) - 1:
        return f"missing values went from {before[most]:.0%} to {after[most]:.0%}"
    # The mean rank of the new values among dev's: a half if nothing moved.
    known_before, known_after = (shares[:-1] / max(shares[:-1].sum(), 1e-12) for shares in (before, after))
    rank = float(known_after @ (np.cumsum(known_before) - known_before / 2))
    return "higher" if rank > 0.53 else "lower" if rank < 0.47 else "spread differently"
