"""A deep-learning course made runnable."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from gradbook.shipping.predictor import Predictor
    from gradbook.tasks.word_embedding.space import WordVectors

__all__ = ["load", "load_vectors"]


def load(folder: str | PathLike[str] = "models") -> Predictor:
    """The trained model in a project's `models` folder, ready to `predict` on raw inputs."""
    from pathlib import Path

    from gradbook.shipping.predictor import Predictor

    return Predictor(Path(folder))


def load_vectors(path: str | PathLike[str] = "models") -> WordVectors:
    """Word vectors from a project's `models` folder, or from a text file of word2vec's or GloVe's."""
    from gradbook.tasks.word_embedding.space import WordVectors

    return WordVectors.read(path)
