"""What `baseline` and `evaluate` leave for `report`: a folder with summary.json and named arrays."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Arrays, count_rows
from gradbook.errors import GradbookError

FORMAT_VERSION = 1
SAMPLE_VALUES = 50_000_000  # input values: all of MNIST, or 16,000 of CIFAR's pictures


@dataclass
class Stored:
    data: str  # the fingerprint of the prepared data that it was made from
    summary: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Arrays] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        header = {"format_version": FORMAT_VERSION, "data": self.data}
        text = json.dumps(header | self.summary, indent=1, ensure_ascii=False, allow_nan=False)
        (folder / "summary.json").write_text(text + "\n", encoding="utf-8")
        for group, arrays in self.arrays.items():
            (folder / group).mkdir()
            for name, array in arrays.items():
                np.save(folder / group / f"{name}.npy", array)

    @staticmethod
    def read(folder: Path, data: str, stage: str) -> "Stored":
        path = folder / "summary.json"
        summary = json.loads(path.read_bytes()) if path.is_file() else {}
        if (summary.pop("format_version", None), summary.pop("data", None)) != (FORMAT_VERSION, data):
            raise GradbookError(
                f"reports/{folder.name} is missing, or is of other data. "
                f"Run `dvc repro`, or `gradbook {stage}`."
            )
        arrays: dict[str, Arrays] = {
            group.name: {path.stem: np.load(path) for path in sorted(group.glob("*.npy"))}
            for group in sorted(folder.iterdir())
            if group.is_dir()
        }
        return Stored(data, summary, arrays)


def studied_rows(train: Arrays) -> np.ndarray:
    """The training rows that are scored and searched for wrong labels: all, unless there are very many."""
    values = sum(int(np.prod(array.shape[1:])) for array in train.values())
    return fixed_sample(count_rows(train), int(np.clip(SAMPLE_VALUES // values, 2000, 200_000)))
