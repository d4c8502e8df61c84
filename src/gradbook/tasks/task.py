"""The half of a task that needs no Keras: its data, decisions and scores.

Inputs, targets and predictions are all arrays with one row per example. Padded boxes and token
ids fit that as well as class probabilities do, so a stage can resample or slice any task's rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.features.preprocessing import Preprocessing
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

Decisions = dict[str, Any]
"""What is chosen on dev after training, such as thresholds and temperatures. Plain JSON."""


class Task(ABC):
    def __init__(self, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing

    @classmethod
    @abstractmethod
    def read(cls, params: Params) -> Examples:
        """The user's examples, not yet split or encoded."""

    @classmethod
    @abstractmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        """Fit the codecs on the training split alone."""

    @classmethod
    @abstractmethod
    def from_json(cls, preprocessing: dict[str, Any]) -> Self:
        """The inverse of `self.preprocessing.to_json()`."""

    @abstractmethod
    def validate(self, params: Params) -> None:
        """Refuse keys and values that this task, on this data, would ignore."""

    @abstractmethod
    def metric(self, params: Params) -> tuple[str, bool]:
        """The name of the one score to optimize, and whether higher is better."""

    @abstractmethod
    def decide(self, dev: Arrays, outputs: Arrays, params: Params) -> Decisions:
        """Choose on dev what turns the network's outputs into predictions."""

    @abstractmethod
    def predictions(self, outputs: Arrays, decisions: Decisions | None = None) -> dict[str, Any]:
        """Arrays of answers from `Learner.infer`'s outputs. None means before any choice on dev."""

    @abstractmethod
    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        """Every score that is defined on these rows, all finite."""

    @abstractmethod
    def metric_value(self, arrays: Arrays, predictions: Arrays, params: Params) -> float:
        """The one score alone, fast enough to compute on a thousand resamples. NaN if undefined."""

    @abstractmethod
    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """Predictions in the user's own labels and units."""

    @abstractmethod
    def learner(self, params: Params) -> Learner:
        """The Keras half. Import it inside this method, so that other stages start fast."""

    @abstractmethod
    def diagnostics(self, params: Params) -> Diagnostics:
        """The baselines, findings and pictures that apply to this task."""
