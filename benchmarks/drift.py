"""How often `drift` raises an alarm on samples of a project's test set: as they are, and changed.

    python benchmarks/drift.py PROJECT

A table's samples have 500 rows, with one column of numbers moved by its deviation. Those of images have 50,
darkened to 70%. No label is read.
"""

import logging
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gradbook
from gradbook.data.prepared import Prepared

UNCHANGED, CHANGED = 100, 5  # samples


def main(project: Path) -> None:
    logging.disable(logging.WARNING)
    model, prepared = gradbook.load(project / "models"), Prepared(project / "data" / "prepared")
    inputs, random = model.bundle.task.preprocessing.inputs, np.random.default_rng(0)
    if "image" in inputs.values():
        pool, size = prepared.arrays("test")["image"], 50
        changes = {"darkened": lambda images: (0.7 * images).astype("uint8")}
    else:
        pool, size = prepared.rows("test")[list(inputs)], 500
        changes = {
            f"{name} {sign:+}": lambda rows, name=name, sign=sign: rows.assign(
                **{name: rows[name] + sign * pool[name].std()}
            )
            for name, kind in inputs.items()
            for sign in (1, -1)
            if kind == "number"
        }

    def alarms(change: Callable, samples: int) -> str:
        drawn = (pool.take(random.choice(len(pool), size, replace=False), axis=0) for _ in range(samples))
        return f"{sum(model.drift(change(sample)).drifted for sample in drawn)} of {samples}"

    print(f"unchanged, from {len(pool):,} examples: {alarms(lambda sample: sample, UNCHANGED)}")
    for name, change in changes.items():
        print(f"{name}: {alarms(change, CHANGED)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
