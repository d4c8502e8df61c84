"""The half of a task that needs Keras: its network, what training minimizes, and inference."""

from abc import ABC, abstractmethod

import keras
import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.training.objective import Objective


class Learner(ABC):
    @abstractmethod
    def network(self, train: Arrays) -> keras.Model:
        """A built model under the current dtype policy. It may look at `train`, to whiten a stem."""

    def precompute(self, model: keras.Model, arrays: Arrays, training: bool) -> Arrays:
        """`arrays`, with inputs replaced by whatever `model` makes of them alike in every epoch.

        `infer` takes the result in place of `arrays`, and so does `objective` if it was made for `training`.
        """
        return arrays

    @abstractmethod
    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        """The sampler and the updates that train `model`. Augmentation lives here, not in the model."""

    @abstractmethod
    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """Outputs in evaluation mode, one row per example: logits, boxes or decoded tokens."""
