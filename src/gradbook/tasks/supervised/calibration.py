"""What is chosen on dev: a temperature for the probabilities, and a threshold for the answers."""

from collections.abc import Callable

import numpy as np

from gradbook.analysis.scores import log_sigmoid, log_softmax

TEMPERATURE_RANGE = (0.05, 50.0)


def softmax_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """The T that makes softmax(logits / T) likeliest (Guo et al., ICML 2017).

    As in Platt scaling, each of n labels is doubted by 1 / (n + 2). Otherwise a small dev set with no
    mistake in it would drive T to zero and every probability to one.
    """
    doubt, rows = 1 / (len(truth) + 2), np.arange(len(truth))
    others = logits.copy()
    others[rows, truth] = -np.inf
    runner_up = others.argmax(axis=1)

    def loss(temperature: float) -> float:
        logs = log_softmax(logits / temperature)
        return -np.mean((1 - doubt) * logs[rows, truth] + doubt * logs[rows, runner_up])

    return _best_temperature(loss)


def sigmoid_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """The same for independent yes-or-no labels, given as flat arrays."""
    doubt, margins = 1 / (len(truth) + 2), np.where(truth == 1, logits, -logits)

    def loss(temperature: float) -> float:
        scaled = margins / temperature
        return -np.mean((1 - doubt) * log_sigmoid(scaled) + doubt * log_sigmoid(-scaled))

    return _best_temperature(loss)


def _best_temperature(loss: Callable[[float], float]) -> float:
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(lambda log: loss(np.exp(log)), bounds=np.log(TEMPERATURE_RANGE), method="bounded")
    return round(float(np.exp(best.x)), 4)


def choose_threshold(
    probabilities: np.ndarray, positive: np.ndarray, min_recall: float | None, min_precision: float | None
) -> tuple[float, bool]:
    """The t for which `probabilities >= t` meets the one goal given at least cost, and whether any does.

    A precision out of reach gets the most precise threshold. t lies midway between two examples, so that
    rounding on another machine flips neither.
    """
    order = np.argsort(-probabilities, kind="stable")
    ranked = probabilities[order]
    cuts = np.flatnonzero(np.append(ranked[1:] < ranked[:-1], True))  # ties stay on one side
    hits = np.cumsum(positive[order])[cuts]
    if min_recall is not None:
        chosen, met = np.argmax(hits / hits[-1] >= min_recall), True
    else:
        assert min_precision is not None
        precision = hits / (cuts + 1)
        met = bool(precision.max() >= min_precision)
        chosen = np.argmax(np.where(precision >= min(min_precision, precision.max()), hits, -1))
    last, following = np.append(ranked, 0.0)[cuts[chosen] : cuts[chosen] + 2]
    middle = (last + following) / 2
    return float(middle if middle > following else last), met
