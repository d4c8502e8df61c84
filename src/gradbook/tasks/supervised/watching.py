"""What `drift` watches of predicted classes, labels and numbers."""

from collections.abc import Sequence

import numpy as np

from gradbook.analysis.drift import Signal
from gradbook.data.prepared import Arrays
from gradbook.features.schema import Target
from gradbook.tasks.watching import Watched


def watch_answers(targets: Sequence[Target], predictions: Arrays) -> Watched:
    signals, doubts = {}, []
    for target in targets:
        name, answers = f"predicted {target.column}", predictions[target.name]
        if target.kind == "number":
            signals[name] = Signal(answers)
            continue
        probabilities = predictions[f"{target.name}_probabilities"]
        if target.kind == "class":
            signals[name] = Signal(answers, target.classes)
            second, first = np.sort(probabilities, axis=1)[:, -2:].T
            doubts.append(1 - (first - second))
        else:
            signals |= {
                f"{name}: {label}": Signal(said, ("no", "yes"))
                for label, said in zip(target.classes, answers.T, strict=True)
            }
            doubts.append(1 - np.abs(2 * probabilities - 1).min(axis=1))
    return Watched(signals, np.max(doubts, axis=0) if doubts else None)
