"""A deep-learning course made runnable."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from gradbook.shipping.predictor import Predictor

__all__ = ["load"]


def load(folder: str | PathLike[str] = "models") -> Predictor:
    """The trained model in a project's `models` folder, ready to `predict` on raw inputs."""
    from pathlib import Path

    from gradbook.shipping.predictor import Predictor

    return Predictor(Path(folder))
