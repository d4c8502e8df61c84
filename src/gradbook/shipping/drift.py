"""New examples against the summary of dev that is stored with the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gradbook.analysis.drift import Shift, Signal, find_shifts
from gradbook.data.examples import Examples
from gradbook.data.hashing import hash_examples
from gradbook.errors import GradbookError
from gradbook.shipping.bundle import Bundle
from gradbook.shipping.signals import DIRECTION, DIRECTIONS, DevSummary, observe

FEWEST_EXAMPLES = 20
SHIFTS_SHOWN = 10


@dataclass(frozen=True)
class Drift:
    examples: int
    dev_examples: int
    shifts: list[Shift]  # of every signal, those that drifted first
    # `input`, any `doubt` and `novelty` of each distinct example, the most useful first.
    to_label: pd.DataFrame

    def lines(self) -> Iterator[str]:
        """The signals that drifted. The embedding's directions mean nothing apart, so they share a line."""
        shifts = [shift for shift in self.shifts if shift.drifted]
        verdict = f"Drift in {len(shifts)} of" if shifts else "No drift in"
        sizes = f"{self.examples:,} examples against {self.dev_examples:,} of dev"
        yield f"{verdict} {len(self.shifts)} signals: {sizes}."
        named = [shift for shift in shifts if not shift.signal.startswith(DIRECTION)]
        for shift in named[:SHIFTS_SHOWN]:
            yield f"  {shift.signal}: {shift.change} ({shift.size:.0%} of the examples moved)"
        if directions := len(shifts) - len(named):
            yield f"  embedding: moved in {directions} of {DIRECTIONS} directions"

    @property
    def drifted(self) -> bool:
        return self.shifts[0].drifted


def measure_drift(bundle: Bundle, examples: Examples) -> Drift:
    task, summary = bundle.task, DevSummary.read(bundle.folder)
    if len(examples) < FEWEST_EXAMPLES:
        raise GradbookError(
            f"{len(examples)} examples are too few to show drift. Give {FEWEST_EXAMPLES} or more."
        )
    parts = [
        observe(task, bundle.learner, bundle.model, bundle.decisions, each)
        for each in task.encoded_chunks(examples)
    ]
    signals = {
        name: Signal(np.concatenate([part.signals[name].values for part in parts]), signal.names)
        for name, signal in parts[0].signals.items()
    }
    doubt = np.concatenate([part.doubt for part in parts])
    novelty = summary.novelty(np.concatenate([part.directions for part in parts]))
    # A label teaches most where the model is unsure, or where dev has nothing like the example.
    order = np.argsort(-(rankdata(doubt) + rankdata(novelty)), kind="stable")
    order = order[~pd.Series(hash_examples(examples)[0][order]).duplicated().to_numpy()]
    table = pd.DataFrame({"input": examples.origins(), "doubt": doubt.round(3), "novelty": novelty.round(2)})
    table = table.drop(columns=[name for name in ("doubt", "novelty") if not table[name].any()])
    return Drift(len(examples), summary.examples, find_shifts(summary.histograms, signals), table.iloc[order])
