"""What a task adds to the diagnosis: its baselines, its own findings, and how its errors are shown.

The ladder, the comparison with baselines and the health of training need nothing but this interface.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.analysis.breakdown import Breakdown
    from gradbook.analysis.findings import Finding
    from gradbook.analysis.ladder import Ladder, Measure, Rung
    from gradbook.analysis.remedies import Remedies
    from gradbook.analysis.stored import Stored
    from gradbook.data.prepared import Arrays, Prepared
    from gradbook.tasks.task import Task

CASES_SHOWN = 12  # of each list, on the report's page


@dataclass(frozen=True)
class Case:
    """One example on which the label and the model disagree, in the user's own words."""

    split: str
    row: int
    target: str
    label: str
    prediction: str
    confidence: float | None  # the probability of the prediction, where there is one


class Diagnostics(ABC):
    @property
    @abstractmethod
    def measure(self) -> Measure:
        """The error that the ladder shows."""

    @property
    @abstractmethod
    def remedies(self) -> Remedies: ...

    @property
    @abstractmethod
    def people_are_near_perfect(self) -> bool:
        """Whether zero is a fair guess at the human error, as it is for seeing, hearing and reading."""

    @abstractmethod
    def study(self, prepared: Prepared) -> Stored:
        """The `baseline` stage. It must not depend on any setting of the network or its training."""

    @abstractmethod
    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        """Each baseline's predictions on dev, the simplest first."""

    @abstractmethod
    def second_ladder(self, prepared: Prepared, study: Stored) -> tuple[Rung, Rung] | None:
        """A simple model's error on train, out of fold, and on dev: a train-dev as large as train."""

    @abstractmethod
    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        """Faults in the data."""

    @abstractmethod
    def breakdowns(self, dev: Arrays, rows: pd.DataFrame, predictions: Arrays) -> list[Breakdown]: ...

    @abstractmethod
    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case]:
        """Every dev example that counts as an error, the most confident first."""

    @abstractmethod
    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        """Examples whose label is likely to be wrong, the likeliest first. Never from test."""

    @abstractmethod
    def adopt(self, other: Task, predictions: Arrays) -> Arrays:
        """The predictions of a model that was fitted on other data, in terms of this task's classes."""
