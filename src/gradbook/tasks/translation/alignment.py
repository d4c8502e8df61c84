"""Finding pairs that are no translations of each other, from their lengths alone.

A translation's length follows its sentence's closely, in any pair of languages (Gale and Church, 1993).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

BLOCK_ROWS = 200
OFFSETS = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)
ODD = 5.0  # deviations from the expected length


def length_surprise(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """How many deviations each target's length lies from what its source's leads one to expect."""
    scaled = target / np.median(target / source)
    differences = (scaled - source) / np.sqrt((scaled + source) / 2)
    # Between natural languages the deviation is about 1; made-up data can have none at all.
    return np.abs(differences) / max(1.4826 * float(np.median(np.abs(differences))), 0.5)


def shifted_stretches(pairs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """In each file, the blocks of rows whose lengths follow those of a nearby row and not their own.

    `pairs` has each one's `file` and `row`, and the lengths `source` and `target`.
    """
    for file, rows in pairs.groupby("file"):
        rows = rows.set_index("row")[["source", "target"]].reindex(range(rows["row"].max() + 1))
        blocks = rows.index // BLOCK_ROWS

        def correlations(offset: int, rows: pd.DataFrame = rows, blocks: pd.Index = blocks) -> pd.Series:
            both = (
                pd.DataFrame({"x": rows["source"], "y": rows["target"].shift(-offset)})
                .set_index(blocks)
                .dropna()
            )
            x, y = (both[side] - both[side].groupby(level=0).transform("mean") for side in "xy")
            sums = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y}).groupby(level=0).sum(min_count=50)
            return sums["xy"] / np.sqrt(sums["xx"] * sums["yy"])

        nearby = pd.DataFrame({offset: correlations(offset) for offset in OFFSETS})
        shifted = nearby[nearby.max(axis=1).sub(correlations(0).clip(lower=0)).reindex(nearby.index) > 0.45]
        if len(shifted):
            yield {
                "file": file,
                "row": max(int(shifted.index[0]) * BLOCK_ROWS, 1),
                "offset": int(shifted.iloc[0].idxmax()),
                "rows": int(rows["source"][blocks.isin(shifted.index)].count()),
            }
