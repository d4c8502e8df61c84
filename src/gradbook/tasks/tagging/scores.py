"""Answers from logits, and scores from answers. Every score is a ratio of sums over words or spans."""

import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.tasks.tagging.spans import Spans

Tallies = dict[str, np.ndarray]


def answers_from(logits: np.ndarray, real: np.ndarray, truth: np.ndarray | None) -> dict[str, np.ndarray]:
    """`logits` has a row for each word at which `real`, (sentences, width), is true.

    Gives `tags` (-1 at padding), their `confidence`, and with `truth` each sentence's summed `loss`.
    """
    logs = logits - logits.max(axis=1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    answers: dict[str, np.ndarray] = {
        "tags": np.full(real.shape, -1, np.int16),
        "confidence": np.zeros(real.shape, np.float32),
    }
    answers["tags"][real], answers["confidence"][real] = logs.argmax(axis=1), np.exp(logs.max(axis=1))
    if truth is not None:
        tags = np.asarray(truth)[real]
        losses = np.where(tags >= 0, -logs[np.arange(len(tags)), tags], 0)
        answers["loss"] = np.bincount(np.nonzero(real)[0], losses, len(real))
    return answers


def tally(truth: np.ndarray, predictions: Arrays, spans: Spans | None) -> Tallies:
    """Each sentence's part in the scores."""
    truth, answers = np.asarray(truth), np.asarray(predictions["tags"])
    known = truth >= 0
    tallies = {
        "words": known.sum(axis=1),
        "right": (known & (truth == answers)).sum(axis=1),
        "loss": np.asarray(predictions["loss"]),
    }
    for name, found in zip(
        ("true", "predicted", "hits"), spans.compare(truth, answers) if spans else (), strict=False
    ):
        tallies[name] = np.bincount(found[:, 0], minlength=len(truth))
    return tallies


def scores_of(tallies: Tallies, rows: np.ndarray | slice = slice(None)) -> dict[str, float]:
    """Those that these sentences define."""
    sums = {name: float(values[rows].sum()) for name, values in tallies.items()}
    ratios = {"loss": (sums["loss"], sums["words"]), "accuracy": (sums["right"], sums["words"])}
    if "hits" in sums:
        ratios["span_f1"] = 2 * sums["hits"], sums["true"] + sums["predicted"]
        ratios["span_precision"] = sums["hits"], sums["predicted"]
        ratios["span_recall"] = sums["hits"], sums["true"]
    return {name: above / below for name, (above, below) in ratios.items() if below}
