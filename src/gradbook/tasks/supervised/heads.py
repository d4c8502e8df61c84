"""What each kind of target makes of the network's output: answers, scores and the user's own words."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from gradbook.analysis.scores import (
    Counts,
    log_sigmoid,
    log_softmax,
    mean,
    mean_of_defined,
    r2,
    roc_auc,
)
from gradbook.data.prepared import Arrays
from gradbook.errors import GradbookError
from gradbook.features.schema import Target
from gradbook.params.model import ModelParams
from gradbook.tasks.supervised import calibration

logger = logging.getLogger(__name__)

RowScore = Callable[[np.ndarray | slice], float]


class Head(ABC):
    reported: ClassVar[tuple[str, ...]]  # always scored
    optional: ClassVar[tuple[str, ...]] = ()  # scored when `evaluate.metric` names it
    default_metric: ClassVar[str]

    def __init__(self, target: Target) -> None:
        self.target = target
        self.name = target.name
        self.logits = f"{target.name}_logits"
        self.probabilities = f"{target.name}_probabilities"
        self.units = len(target.classes) or 1

    def known(self, truth: np.ndarray) -> np.ndarray:
        """Which values are not missing."""
        return truth >= 0

    def position(self, name: str | int | None) -> int | None:
        """Of the class that params.yaml calls `name`, if this target has it."""
        classes = self.target.classes
        if isinstance(name, bool):  # YAML has forgotten how it was spelt
            name = next((other for other in classes if other.lower() == str(name).lower()), None)
        return classes.index(str(name)) if name is not None and str(name) in classes else None

    def positive(self, model: ModelParams) -> int | None:
        """The class that precision and recall are about. None means the mean over all."""
        return self.position(model.positive_class)

    @abstractmethod
    def decide(self, truth: np.ndarray, logits: np.ndarray, model: ModelParams) -> dict[str, Any]: ...

    @abstractmethod
    def predict(self, logits: np.ndarray, decision: dict[str, Any]) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def scorer(self, name: str, truth: np.ndarray, predictions: Arrays, model: ModelParams) -> RowScore:
        """The score of any rows. What is known of each row alone is worked out once, for all resamples."""

    @abstractmethod
    def decode(self, predictions: Arrays, separator: str) -> dict[str, np.ndarray]:
        """The columns that users see. The first is `prediction`. `separator` joins labels."""

    def _thresholds(
        self, indices: list[int], truth: np.ndarray, probabilities: np.ndarray, model: ModelParams
    ) -> dict[str, float]:
        """By class name. `truth` is (rows, classes) of 1, 0, or -1 for missing."""
        thresholds = {}
        for index in indices if model.has_threshold else []:
            name, known = self.target.classes[index], truth[:, index] >= 0
            positive = truth[known, index] == 1
            if not positive.any():
                raise GradbookError(
                    f'No threshold can be chosen for "{name}", because dev has no example of it. '
                    "Raise split.dev, or remove model.min_recall and model.min_precision."
                )
            thresholds[name], met = calibration.choose_threshold(
                probabilities[known, index], positive, model.min_recall, model.min_precision
            )
            if not met:
                logger.warning(
                    f'No threshold gives "{name}" a precision of {model.min_precision} on dev. '
                    "The most precise one is used."
                )
        return thresholds

    def _mean_scorer(self, each: np.ndarray, truth: np.ndarray) -> RowScore:
        known = self.known(truth)
        if known.all():
            return lambda rows: mean(each[rows])
        return lambda rows: mean(each[rows][known[rows]])

    def _count_scorer(
        self, name: str, truth: np.ndarray, answers: np.ndarray, model: ModelParams
    ) -> RowScore:
        positive = self.positive(model) if name in ("precision", "recall", "f1") else None

        def score(rows: np.ndarray | slice) -> float:
            counts = Counts.of(truth[rows], answers[rows], self.units)
            return getattr(
                counts if positive is None else counts.only(positive), name.removeprefix("macro_")
            )()

        return score

    def _probability_columns(self, predictions: Arrays) -> dict[str, np.ndarray]:
        names = (f"probability_{name}" for name in self.target.classes)
        return dict(zip(names, predictions[self.probabilities].T, strict=True))


class ClassHead(Head):
    """One class of several, through a softmax. Two classes get two logits."""

    reported = ("loss", "accuracy", "precision", "recall", "macro_f1", "roc_auc")
    optional = ("f1", "balanced_accuracy", "matthews", "cohen_kappa")
    default_metric = "accuracy"

    def positive(self, model: ModelParams) -> int | None:
        named = super().positive(model)
        return 1 if named is None and self.units == 2 else named

    def decide(self, truth: np.ndarray, logits: np.ndarray, model: ModelParams) -> dict[str, Any]:
        logits, truth = logits[truth >= 0], truth[truth >= 0]
        decision = {"temperature": calibration.softmax_temperature(logits, truth) if len(truth) else 1.0}
        index = self.positive(model) if model.positive_class is None else self.position(model.positive_class)
        probabilities = self.predict(logits, decision)[self.probabilities]
        one_hot = (truth[:, None] == np.arange(self.units)).astype(np.int8)
        indices = [] if index is None else [index]
        return {**decision, "thresholds": self._thresholds(indices, one_hot, probabilities, model)}

    def predict(self, logits: np.ndarray, decision: dict[str, Any]) -> dict[str, np.ndarray]:
        probabilities = np.exp(log_softmax(logits.astype(np.float64) / decision.get("temperature", 1.0)))
        ranking = logits.copy()
        for name, threshold in decision.get("thresholds", {}).items():
            index = self.target.classes.index(name)
            ranking[:, index] = np.where(probabilities[:, index] >= threshold, np.inf, -np.inf)
        answers = ranking.argmax(axis=1).astype(np.int32)
        return {self.name: answers, self.probabilities: probabilities, self.logits: logits}

    def scorer(self, name: str, truth: np.ndarray, predictions: Arrays, model: ModelParams) -> RowScore:
        if name == "loss":
            return self._mean_scorer(
                -log_softmax(predictions[self.logits])[np.arange(len(truth)), truth], truth
            )
        if name == "accuracy":
            return self._mean_scorer(truth == predictions[self.name], truth)
        if name != "roc_auc":
            return self._count_scorer(name, truth, predictions[self.name], model)
        columns, positive = predictions[self.probabilities].T, self.positive(model)

        def area(index: int, rows: np.ndarray | slice) -> float:
            scores, true = columns[index][rows], truth[rows]
            return roc_auc(scores[true == index], scores[(true != index) & (true >= 0)])

        indices = range(self.units) if positive is None else [positive]
        return lambda rows: mean_of_defined([area(index, rows) for index in indices])

    def decode(self, predictions: Arrays, separator: str) -> dict[str, np.ndarray]:
        answers = _typed(self.target.classes)[predictions[self.name]]
        return {"prediction": answers, **self._probability_columns(predictions)}


class LabelsHead(Head):
    """Any number of labels, each through its own sigmoid. `accuracy` counts single labels, not rows."""

    reported = ClassHead.reported
    default_metric = "macro_f1"

    def decide(self, truth: np.ndarray, logits: np.ndarray, model: ModelParams) -> dict[str, Any]:
        known = truth >= 0
        temperature = calibration.sigmoid_temperature(logits[known], truth[known]) if known.any() else 1.0
        probabilities = self.predict(logits, {"temperature": temperature})[self.probabilities]
        indices = [i for i in range(self.units) if model.positive_class is None or i == self.positive(model)]
        thresholds = self._thresholds(indices, truth, probabilities, model)
        return {"temperature": temperature, "thresholds": thresholds}

    def predict(self, logits: np.ndarray, decision: dict[str, Any]) -> dict[str, np.ndarray]:
        probabilities = np.exp(log_sigmoid(logits.astype(np.float64) / decision.get("temperature", 1.0)))
        thresholds = [decision.get("thresholds", {}).get(name, 0.5) for name in self.target.classes]
        answers = (probabilities >= thresholds).astype(np.int8)
        return {self.name: answers, self.probabilities: probabilities, self.logits: logits}

    def scorer(self, name: str, truth: np.ndarray, predictions: Arrays, model: ModelParams) -> RowScore:
        if name == "loss":
            logits = predictions[self.logits]
            return self._mean_scorer(-log_sigmoid(np.where(truth == 1, logits, -logits)), truth)
        if name == "accuracy":
            return self._mean_scorer(truth == predictions[self.name], truth)
        if name != "roc_auc":
            return self._count_scorer(name, truth, predictions[self.name], model)

        def score(rows: np.ndarray | slice) -> float:
            columns = zip(predictions[self.probabilities][rows].T, truth[rows].T, strict=True)
            return mean_of_defined(
                [roc_auc(scores[true == 1], scores[true == 0]) for scores, true in columns]
            )

        return score

    def decode(self, predictions: Arrays, separator: str) -> dict[str, np.ndarray]:
        classes = np.array(self.target.classes, dtype=object)
        answers = [separator.join(classes[row == 1]) for row in predictions[self.name]]
        return {"prediction": np.array(answers, dtype=object), **self._probability_columns(predictions)}


class NumberHead(Head):
    """A number. The network predicts it standardized, and `loss` is the squared error on that scale."""

    reported = ("loss", "rmse", "mae", "r2")
    default_metric = "rmse"

    def known(self, truth: np.ndarray) -> np.ndarray:
        return ~np.isnan(truth)

    def decide(self, truth: np.ndarray, logits: np.ndarray, model: ModelParams) -> dict[str, Any]:
        return {}

    def predict(self, logits: np.ndarray, decision: dict[str, Any]) -> dict[str, np.ndarray]:
        answers = logits[:, 0].astype(np.float64) * self.target.deviation + self.target.mean
        return {self.name: answers, self.logits: logits}

    def scorer(self, name: str, truth: np.ndarray, predictions: Arrays, model: ModelParams) -> RowScore:
        answers = predictions[self.name]
        if name == "r2":
            return lambda rows: r2(truth[rows], answers[rows])
        if name == "mae":
            return self._mean_scorer(np.abs(answers - truth), truth)
        squared = self._mean_scorer((answers - truth) ** 2, truth)
        return lambda rows: (
            squared(rows) ** 0.5 if name == "rmse" else squared(rows) / self.target.deviation**2
        )

    def decode(self, predictions: Arrays, separator: str) -> dict[str, np.ndarray]:
        return {"prediction": predictions[self.name]}


def _typed(classes: tuple[str, ...]) -> np.ndarray:
    """Labels as pandas would read them, where that keeps their spelling, so that they equal the user's."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes):
        return np.array([int(name) for name in classes])
    if set(classes) == {"False", "True"}:
        return np.array([name == "True" for name in classes])
    return np.array(classes, dtype=object)


def head_for(target: Target) -> Head:
    if target.kind == "number":
        return NumberHead(target)
    return ClassHead(target) if target.kind == "class" else LabelsHead(target)
