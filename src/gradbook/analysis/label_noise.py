"""Telling wrong labels from a hard task, and ranking the labels most likely to be wrong.

On clean data, a model's error falls towards zero as its confidence rises. With a share ρ of wrong
labels it levels off at ρ instead: the anchor points of Liu and Tao (TPAMI 2016).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from gradbook.features.schema import Target

SUREST = 0.2  # the share of examples that counts as the surest
NOTABLE = 0.06  # hard tasks with clean labels stay below this, and so do most public data sets


@dataclass(frozen=True)
class Opinion:
    """What one model makes of labels that it did not learn from."""

    judge: str
    truth: np.ndarray
    outputs: np.ndarray  # logits, or standardized numbers


@dataclass(frozen=True)
class Floor:
    """The errors among a model's surest answers."""

    judge: str
    wrong: int
    count: int
    share: float  # of labels that would have to be wrong to explain them
    low: float
    high: float
    levels_off: bool


def noise_floor(target: Target, opinions: Sequence[Opinion]) -> Floor | None:
    """The best-measured floor, if one model shows wrong labels and no other refutes it."""
    floors = []
    for question in range(len(target.classes) if target.kind == "labels" else 1):
        measured = [floor for opinion in opinions if (floor := _floor(target, opinion, question))]
        showing = [floor for floor in measured if floor.levels_off and floor.low > NOTABLE]
        ceiling = min((floor.high for floor in measured), default=0)
        floors += [floor for floor in showing if ceiling > max(NOTABLE, floor.low / 2)]
    return max(floors, key=lambda floor: (floor.count, -floor.share), default=None)


def _floor(target: Target, opinion: Opinion, question: int) -> Floor | None:
    truth, logits = _as_classes(target, opinion, question)
    if len(truth) < 100:
        return None
    logs = special.log_softmax(logits.astype(np.float64), axis=1)
    order = np.argsort(-logs.max(axis=1), kind="stable")
    truth, logs = truth[order], logs[order]
    rank = (logs > logs[np.arange(len(truth)), truth, None]).sum(axis=1)  # 0 where the model agrees
    wrong, classes = logs.argmax(axis=1) != truth, logs.shape[1]
    count = int(SUREST * len(truth))
    errors, floor, overall = int(wrong[:count].sum()), wrong[:count].mean(), wrong.mean()
    low, high = wilson_interval(errors, count)

    commonest = np.bincount(truth).max() / len(truth)
    if overall >= 0.93 * (1 - commonest):  # a model that knows nothing errs evenly too
        levels_off = False
    elif classes == 2:
        levels_off = _exceeds_a_hard_task(wrong, commonest)
    else:
        # A model's own mistakes are near misses, while a slip of the hand lands on any class.
        far_off = (rank[:count] >= classes - classes // 2).mean() * (classes - 1) / (classes // 2)
        is_flat = floor > 0.7 * overall and overall < (1 - commonest) / 2
        levels_off = is_flat or (far_off > 0.65 * floor and floor < (1 - commonest) / 2)
    scale = 2 if target.kind == "number" else 1  # a stray number lands on the right side half the time
    return Floor(opinion.judge, errors, count, scale * floor, scale * low, scale * high, bool(levels_off))


def _exceeds_a_hard_task(wrong: np.ndarray, commonest: float) -> bool:
    """Whether the surest answers err more than they would on clean labels, given the overall error.

    This is the score test of ρ = 0 in P(wrong) = ρ + (1 - 2ρ) doubt.
    """
    doubts = _doubts_of_a_hard_task(wrong.mean(), commonest, len(wrong)).clip(0.02)
    variances = doubts * (1 - doubts)
    weights = (1 - 2 * doubts) / variances
    weights -= np.average(weights, weights=variances)  # the overall error was fitted, so it is no evidence
    z = weights @ (wrong - doubts) / max(np.sqrt(weights**2 @ variances), 1e-9)
    tip = max(100, len(wrong) // 20)
    return bool(z > 2.33 and (wrong - doubts)[:tip].mean() > NOTABLE / 2)


def _doubts_of_a_hard_task(error: float, commonest: float, count: int) -> np.ndarray:
    """Each answer's chance of being wrong, surest first, if two Gaussian classes overlap to give `error`."""
    draws = special.ndtri((np.arange(500) + 0.5) / 500)
    distance = np.linspace(0.05, 6, 300)[:, None]
    log_odds = np.hstack([distance * (draws + side * distance / 2) for side in (1, -1)])
    weights = np.repeat([commonest, 1 - commonest], len(draws)) / len(draws)
    doubts = special.expit(-np.abs(log_odds + special.logit(commonest)))  # (distances, examples)
    doubts = doubts[np.abs(doubts @ weights - error).argmin()]
    order = np.argsort(doubts)
    return np.interp((np.arange(count) + 0.5) / count, np.cumsum(weights[order]), doubts[order])


def _as_classes(target: Target, opinion: Opinion, question: int) -> tuple[np.ndarray, np.ndarray]:
    """Known labels and logits. A number becomes "above the median or not"."""
    truth, outputs = opinion.truth, opinion.outputs
    if target.kind == "class":
        return truth[truth >= 0], outputs[truth >= 0]
    if target.kind == "labels":
        known = truth[:, question] >= 0
        truth, margins = truth[known, question], outputs[known, question]
    else:
        known = ~np.isnan(truth)
        if not known.any():
            return truth[known], outputs[known]
        above = truth[known] > np.median(truth[known])
        ranks = outputs[known, 0].argsort(kind="stable").argsort() / known.sum()
        truth, margins = above, ranks - (1 - above.mean())
    return truth.astype(np.intp), np.stack([np.zeros_like(margins), margins], axis=1)


def wilson_interval(hits: int, count: int, z: float = 1.96) -> tuple[float, float]:
    centre = (hits + z**2 / 2) / (count + z**2)
    margin = z * np.sqrt(hits * (count - hits) / count + z**2 / 4) / (count + z**2)
    return float(centre - margin), float(centre + margin)


def disbelief(target: Target, truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """How strongly the outputs speak against each label.

    For classes this is the log odds that the label is wrong; for a number, the standardized distance.
    """
    if target.kind == "number":
        distance = np.abs(outputs[:, 0] - (truth - target.mean) / target.deviation)
        return np.where(np.isnan(truth), -np.inf, distance)
    if target.kind == "labels":
        return np.where(truth >= 0, np.where(truth == 1, -outputs, outputs), -np.inf).max(axis=1)
    is_label = truth[:, None] == np.arange(outputs.shape[1])
    rival = special.logsumexp(np.where(is_label, -np.inf, outputs), axis=1)
    return np.where(truth >= 0, rival - outputs[np.arange(len(truth)), truth], -np.inf)


def joint_outputs(
    network: np.ndarray, second: np.ndarray, second_weight: float, overfit: float
) -> np.ndarray:
    """The further the network overfits, the more it just repeats the labels, and the less it counts."""
    trust = (1 - second_weight) * (1 - np.clip(overfit, 0, 1) / 2)
    return trust * network + (1 - trust) * second
