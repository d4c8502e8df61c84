"""Numbers, booleans and dates, as one array of standardized floats."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.data.parallel import map_columns
from gradbook.features.schema import Feature

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples, Note

CYCLE_DAYS = {"year": 365.2425, "week": 7.0, "day": 1.0}
FURTHEST = 10.0  # deviations; a wild value must not swamp the other columns


@dataclass(frozen=True)
class NumbersCodec:
    """Each column gives its value, then a date's cycles, then a flag if train had gaps in it.

        z = (f(x) - mean) / deviation,   f(x) = asinh((x - median) / knee) if skewed, else x - median

    asinh is linear near the median and logarithmic far from it, on either side. It keeps the order
    of the values. A missing value becomes the median.
    """

    columns: list[dict[str, Any]]

    @classmethod
    def fit(cls, train: Examples, columns: list[str]) -> NumbersCodec:
        return cls(map_columns(lambda name: _fit_column(name, train.column(name)), columns, len(train)))

    def feature(self, name: str) -> Feature:
        behind = [
            column["name"]
            for column in self.columns
            for _ in range(1 + 2 * len(column["cycles"]) + column["flag"])
        ]
        return Feature(name, "numbers", (len(behind),), "float32", tuple(behind))

    def encode(self, examples: Examples) -> np.ndarray:
        def parts_of(column: dict[str, Any]) -> list[np.ndarray]:
            numbers = as_floats(examples.column(column["name"]))
            return [part.astype(np.float32) for part in standardized(column, numbers)]

        encoded = map_columns(parts_of, self.columns, len(examples))
        return np.stack([part for parts in encoded for part in parts], axis=1)

    def losses(self, examples: Examples) -> list[Note]:
        return []


def as_floats(values: pd.Series) -> np.ndarray:
    """Dates count in days."""
    if values.dtype.kind == "M":
        return (values.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return values.to_numpy(np.float64)


def _fit_column(name: str, values: pd.Series) -> dict[str, Any]:
    numbers = as_floats(values)
    known = numbers[~np.isnan(numbers)]
    flag = len(known) < len(numbers)
    known = known if len(known) else np.zeros(1)
    median = float(np.median(known))
    offsets = known - median
    knee = None
    if _is_skewed(offsets):
        knee = float(np.median(np.abs(offsets[offsets != 0])))
        offsets = np.arcsinh(offsets / knee)
    is_date = values.dtype.kind == "M"
    cycles = [cycle for cycle, days in CYCLE_DAYS.items() if is_date and _shows_cycle(known, days)]
    return {
        "name": name,
        "median": median,
        "knee": knee,
        "mean": float(offsets.mean()),
        "deviation": float(offsets.std()),
        "cycles": cycles,
        "flag": flag,
    }


def _is_skewed(offsets: np.ndarray) -> bool:
    """Lopsided or heavy-tailed, by the third and fourth moments."""
    if len(np.unique(offsets[:1000])) <= 2 and len(np.unique(offsets)) <= 2:
        return False
    z = offsets / np.abs(offsets).max()
    z = (z - z.mean()) / z.std()
    return bool(abs((z * z * z).mean()) > 1.5 or (z * z * z * z).mean() > 10)


def _shows_cycle(days: np.ndarray, period: float) -> bool:
    """Whether train goes round the cycle, and stops at more than one point of it."""
    return bool(np.ptp(days) >= 0.9 * period and np.ptp(days % period) > 1e-6)


def standardized(column: dict[str, Any], numbers: Any, xp: Any = np) -> list[Any]:
    """A column's parts. `xp` stands for NumPy, so that an export can do the same inside its graph."""
    missing = xp.isnan(numbers)
    offsets = xp.where(missing, 0.0, numbers - column["median"])
    if column["knee"]:
        offsets = xp.arcsinh(offsets / column["knee"])
    # The network learns nothing about a column that is constant in train, so it must stay constant.
    scale = 1 / column["deviation"] if column["deviation"] else 0.0
    parts = [xp.clip((offsets - column["mean"]) * scale, -FURTHEST, FURTHEST)]
    for cycle in column["cycles"]:
        angle = 2 * np.pi * (numbers % CYCLE_DAYS[cycle]) / CYCLE_DAYS[cycle]
        parts += [xp.where(missing, 0.0, 2**0.5 * wave(angle)) for wave in (xp.sin, xp.cos)]
    if column["flag"]:
        parts.append(xp.where(missing, 1.0, 0.0))
    return parts
