"""What `drift` watches of a detector's answers."""

import numpy as np

from gradbook.analysis.average_precision import SCORE
from gradbook.analysis.drift import MOST_CATEGORIES, Signal
from gradbook.data.prepared import Arrays
from gradbook.features.boxes import CLASS, BoxPreprocessing
from gradbook.tasks.watching import Watched, input_signals


def watch_boxes(fitted: BoxPreprocessing, arrays: Arrays, predictions: Arrays) -> Watched:
    found = predictions["detections"]  # (images, detections, 6), where padding scores 0
    labels, scores = found[..., CLASS].astype(int), found[..., SCORE]
    least = np.take_along_axis(predictions["min_scores"], labels, axis=1)
    sure = scores >= least
    sides = np.sqrt((found[..., 2:4] - found[..., :2]).prod(axis=-1))
    values = {
        "predicted boxes": sure.sum(axis=1),
        "size of predicted boxes": np.ma.array(sides, mask=~sure).mean(axis=1).filled(np.nan),
        "best score of a box": scores.max(axis=1),
    }
    for label, name in enumerate(fitted.classes[:MOST_CATEGORIES] if len(fitted.classes) > 1 else ()):
        values[f"predicted boxes of {name}"] = (sure & (labels == label)).sum(axis=1)
    # A detection counts as a whole close call at its class's least score, and as none at 0 or 1.
    close_calls = np.minimum(scores / least, (1 - scores) / (1 - least)).sum(axis=1)
    signals = input_signals(fitted, arrays) | {name: Signal(each) for name, each in values.items()}
    return Watched(signals, close_calls / (1 + close_calls))
