"""The layout of data/prepared: a folder of .npy arrays per split, and prepared.json."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.errors import GradbookError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
ROWS_FILE = "rows.parquet"
SPLITS = ("train", "train_dev", "dev", "test")
UNLABELLED = "unlabelled"  # one more folder, which is no split: only training reads it

Arrays = Mapping[str, np.ndarray]
"""Named arrays with one row per example."""


def count_rows(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def take_rows(arrays: Arrays, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
    return {name: array[rows] for name, array in arrays.items()}


class Prepared:
    """What `prepare` wrote."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "prepared.json").is_file():
            raise GradbookError("There is no prepared data yet. Run `dvc repro`, or `gradbook prepare`.")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`format_version`, `fingerprint` (of every array), `preprocessing`, `splits` and `notes`.

        Each split has its `examples` (a count), `origin` (a phrase) and `fingerprint`, which is of its
        raw rows and targets, so that another image size or one input fewer leaves it unchanged.
        `natural_repeats` is true where rows with equal inputs are to be expected on both sides.
        """
        summary = json.loads((self.folder / "prepared.json").read_bytes())
        if summary.get("format_version") != FORMAT_VERSION:
            raise GradbookError("Another version of gradbook prepared this data. Run `dvc repro`.")
        return summary

    @property
    def splits(self) -> list[str]:
        """Those that hold examples."""
        return [name for name in SPLITS if self.summary["splits"].get(name, {}).get("examples")]

    def arrays(self, split: str) -> dict[str, np.ndarray]:
        """Memory-mapped, by the names of the preprocessing's features and targets.

        `example_hash` is a hash of each row's raw inputs. Under `split.folds`, `fold` is the fold that
        scores the row, or -1 if none does.
        """
        return {
            path.stem: np.load(path, mmap_mode="r") for path in sorted((self.folder / split).glob("*.npy"))
        }

    def rows(self, split: str) -> pd.DataFrame:
        """Each example's `origin` and `source` (main or production), then its columns as they were read."""
        import pandas as pd

        return pd.read_parquet(self.folder / split / ROWS_FILE)
