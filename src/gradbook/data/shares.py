"""The shares that `init` sets aside from training."""

from typing import Any

from gradbook.data.examples import Examples
from gradbook.data.hashing import hash_examples
from gradbook.data.splits import repeats_by_chance
from gradbook.params import Params

HELD_OUT_EXAMPLES = 10_000  # measure an error rate to half a point, so a larger dev set adds little


def split_settings(examples: Examples, params: Params) -> dict[str, Any]:
    keys: dict[str, Any] = split_shares(int(examples.place("split").isin(["", "train"]).sum()))
    if params.split.folds:
        keys["train_dev"] = 0.0  # every row is scored in some fold
    if params.data.production:
        keys["train_dev"] = keys["train_dev"] or 0.1  # it tells a mismatch between the sources from variance
        keys["production_train"] = params.split.production_train
    if params.split.stable and repeats_by_chance(examples, hash_examples(examples)[0]):
        keys["repeats"] = "natural"
    return {f"split.{name}": value for name, value in keys.items()}


def split_shares(examples: int) -> dict[str, float]:
    """Small data needs large shares to measure anything, and large data needs small ones."""
    if examples < 1000:
        return {"dev": 0.2, "test": 0.2, "train_dev": 0.0}
    if examples < 5000:
        return {"dev": 0.15, "test": 0.15, "train_dev": 0.05}
    share = float(f"{min(0.1, HELD_OUT_EXAMPLES / examples):.1g}")
    return {"dev": share, "test": share, "train_dev": share / 2}
