"""New examples against the summary of dev that is stored with the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gradbook.analysis.drift import Shift, Signal, find_shifts
from gradbook.data.examples import Examples
from gradbook.data.hashing import hash_examples
from gradbook.errors import GradbookError
from gradbook.shipping.bundle import Bundle
from gradbook.shipping.signals import DevSummary, observe

FEWEST_EXAMPLES = 20


@dataclass(frozen=True)
class Drift:
    examples: int
    dev_examples: int
    shifts: list[Shift]  # of every signal, those that drifted first
    to_label: pd.DataFrame  # `input`, `doubt` and `novelty` of each distinct example, the most useful first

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
    return Drift(len(examples), summary.examples, find_shifts(summary.histograms, signals), table.iloc[order])
