"""The half of a task that needs Keras: its network, what training minimizes, and inference."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import keras
import numpy as np

from gradbook.data.prepared import Arrays, Prepared
from gradbook.training.objective import Objective


@dataclass(frozen=True)
class Order:
    """What `gradbook sample` was asked for. The task fills in each None, and refuses what it cannot use."""

    count: int | None = None
    seed: int = 0
    class_name: str | None = None
    prompt: str | None = None
    temperature: float | None = None
    length: int | None = None


Fit = Callable[[str, "Learner", Arrays, int], keras.Model]
"""Trains a learner's network, under a name, on some arrays, for so many epochs. No param has a say in it."""


class Learner(ABC):
    companions: Mapping[str, keras.Model] = MappingProxyType({})  # set by the fitter, or from the bundle

    def make_companions(self, train: Arrays, fit: Fit) -> Mapping[str, keras.Model]:
        """Networks that `infer` needs beside the model, such as a judge. All seeds share them.

        They are made first, from the whole train split, and saved in models/ under their names.
        """
        return {}

    @abstractmethod
    def network(self, train: Arrays) -> keras.Model:
        """A built model under the current dtype policy. It may look at `train`, to whiten a stem."""

    def widened(self, train: Arrays, prepared: Prepared) -> Arrays:
        """`train`, with any further rows that only the trainer may see."""
        return train

    def precompute(self, model: keras.Model, arrays: Arrays, training: bool) -> Arrays:
        """`arrays`, with inputs replaced by whatever `model` makes of them alike in every epoch.

        `infer` takes the result in place of `arrays`, and so does `objective` if it was made for `training`.
        """
        return arrays

    @abstractmethod
    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        """The sampler and the updates that train `model`, one of them named `loss`.

        Augmentation lives here, not in the model.
        """

    @abstractmethod
    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """Finite outputs in evaluation mode, one row per example: logits, boxes or decoded tokens.

        `arrays` holds the targets except in `predict`, so a loss per row may be among the outputs.
        """

    def monitor(self, model: keras.Model, dev: Arrays) -> dict[str, np.ndarray]:
        """`infer` after each epoch, where a cheaper form will do. It must still give the metric."""
        return self.infer(model, dev)

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """`infer` without targets, for `drift`, which also watches an output `embedding`: (rows, width)."""
        return self.infer(model, arrays)

    def snapshot(self, model: keras.Model) -> Arrays:
        """Small arrays to keep from each epoch, for `exhibits`."""
        return {}

    def save_extras(self, model: keras.Model, folder: Path) -> None:
        """Write any more files that belong in models/."""
        return

    def probed(self, model: keras.Model) -> keras.Model | None:
        """The functional model whose layers the report measures under the first update's loss, if any."""
        return model

    def probed_rows(self, train: Arrays) -> Arrays:
        """What those layers are measured on, where the usual rows would be too large."""
        return train

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        """Groups of arrays that need the model, for the diagnosis. `snapshots` have a row per epoch."""
        return {}

    def sample(self, model: keras.Model, order: Order) -> list[str] | np.ndarray:
        """For a task that offers `sample`: texts, or bytes of (count, height, width, channels)."""
        raise NotImplementedError
