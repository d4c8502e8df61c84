"""What a task adds to the diagnosis: its baselines, its own findings, and how its errors are shown.

The ladder, the comparison with baselines and the health of training need nothing but this interface.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING

from gradbook.analysis.data_findings import shared_examples
from gradbook.analysis.stability import stability_findings

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from gradbook.analysis.breakdown import Breakdown
    from gradbook.analysis.findings import Finding
    from gradbook.analysis.ladder import Ladder, Measure, Rung
    from gradbook.analysis.remedies import Remedies
    from gradbook.analysis.stored import Stored
    from gradbook.data.prepared import Arrays, Prepared
    from gradbook.tasks.panels import Panel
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
    """`study` is what the `baseline` stage stored, and `evaluation` what `evaluate` did.

    `evaluation.arrays` has the first seed's predictions by split, test aside, and the learner's `exhibits`.
    Those of train are for `Task.scored_rows`.
    """

    baseline_names: Mapping[str, str] = MappingProxyType({})  # by group of arrays, each as in a sentence

    @property
    def measure(self) -> Measure | None:
        """The error that the ladder shows, or None where no example has a right answer."""
        return None

    @property
    @abstractmethod
    def remedies(self) -> Remedies: ...

    @property
    def people_are_near_perfect(self) -> bool:
        """Whether zero is a fair guess at the human error. Otherwise the best baseline stands in for it."""
        return False

    @property
    def dev_is_drawn_at_random(self) -> bool:
        """Whether a dev set that was carved is a random sample, and so like train by construction."""
        return True

    @abstractmethod
    def study(self, prepared: Prepared) -> Stored:
        """The `baseline` stage. It must not depend on any setting of the network or its training."""

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        """Each baseline's predictions on dev, by its name in a sentence. The first learns next to nothing."""
        return self._named(study)

    def evaluated_baselines(self, evaluation: Stored) -> Mapping[str, Arrays]:
        """More of them, from the learner's `exhibits`, where scoring one needs Keras."""
        return self._named(evaluation)

    def _named(self, stored: Stored) -> Mapping[str, Arrays]:
        return {
            words: stored.arrays[name] for name, words in self.baseline_names.items() if name in stored.arrays
        }

    def second_ladder(self, prepared: Prepared, study: Stored) -> tuple[Rung, Rung] | None:
        """A simple model's error on train, out of fold, and on dev: a train-dev as large as train."""
        return None

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        """Faults in the data or in the answers."""
        return shared_examples(prepared)

    def training_findings(self, history: Arrays, evaluation: Stored, underfits: bool) -> Iterator[Finding]:
        """Faults in training itself. `history` has the columns of history.csv."""
        return stability_findings(history["loss"], evaluation.summary["layers"], self.remedies, underfits)

    def breakdowns(self, dev: Arrays, rows: pd.DataFrame, predictions: Arrays) -> list[Breakdown]:
        return []

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        """The task's own sections of the report."""
        return []

    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case] | None:
        """Every dev example that counts as an error, the worst first. None where nothing can count as one."""
        return None

    def case_pictures(self, case: Case, arrays: Arrays, predictions: Arrays) -> list[np.ndarray] | None:
        """Pixels to show for a case in place of its inputs. The arrays are those of its split."""
        return None

    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        """Examples whose label is likely to be wrong, the likeliest first. Never from test."""
        return []

    def adopt(self, other: Task, predictions: Arrays) -> Arrays:
        """The predictions of a model that was fitted on other data, in terms of this task's classes."""
        raise NotImplementedError
