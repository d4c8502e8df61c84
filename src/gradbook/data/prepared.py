"""The layout of data/prepared: a folder of .npy arrays per split, and prepared.json."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gradbook.errors import GradbookError

FORMAT_VERSION = 1
SPLITS = ("train", "train_dev", "dev", "test")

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

        Each split has its `examples` (a count), `origin` (a phrase) and `fingerprint`.
        """
        return json.loads((self.folder / "prepared.json").read_bytes())

    @property
    def splits(self) -> list[str]:
        """Those that hold examples."""
        return [name for name in SPLITS if self.summary["splits"].get(name, {}).get("examples")]

    def arrays(self, split: str) -> dict[str, np.ndarray]:
        """Memory-mapped, by the names of the preprocessing's features and targets."""
        return {
            path.stem: np.load(path, mmap_mode="r") for path in sorted((self.folder / split).glob("*.npy"))
        }
