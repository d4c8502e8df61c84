"""The settings that `init` writes: rules of the kind and size of the data."""

from collections.abc import Sequence
from typing import Any

from gradbook.features.schema import Feature, Target


def suggest(
    task: str, features: Sequence[Feature], targets: Sequence[Target], train_examples: int
) -> dict[str, Any]:
    return {}
