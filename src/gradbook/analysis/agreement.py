"""How far two labellers agree, which bounds how well any model can seem to do on their labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradbook.analysis.average_precision import SCORE, match_boxes, overlaps_of
from gradbook.analysis.label_noise import wilson_interval
from gradbook.analysis.resampling import resampled_rows
from gradbook.features.boxes import CLASS


@dataclass(frozen=True)
class ClassAgreement:
    agreement: float
    agreement_interval: tuple[float, float]
    kappa: float | None  # None when both gave one class throughout
    kappa_interval: tuple[float, float] | None
    disagreements: list[tuple[str, str, int]]  # commonest first


@dataclass(frozen=True)
class NumberAgreement:
    mae: float
    rmse: float
    offset: float  # how much higher the second is, on average


@dataclass(frozen=True)
class BoxAgreement:
    boxes: tuple[int, int]  # that each drew
    unpaired: tuple[int, int]  # of those, where the other drew none
    agreement: float  # the share of all boxes whose partner has the same class
    agreement_interval: tuple[float, float]
    mean_iou: float | None  # of the pairs
    map50: float  # the mean of each one's, as a detector that is judged by the other
    disagreements: list[tuple[str, str, int]]  # of class, commonest first


def class_agreement(first: np.ndarray, second: np.ndarray) -> ClassAgreement:
    a, b = np.unique(np.r_[first, second], return_inverse=True)[1].reshape(2, -1)
    same = a == b
    kappa, interval = cohen_kappa(a, b), None
    if not np.isnan(kappa):
        low, high = np.nanquantile(
            [cohen_kappa(a[rows], b[rows]) for rows in resampled_rows(len(a))], [0.025, 0.975]
        )
        interval = float(low), float(high)
    pairs = Counter(zip(first[~same].tolist(), second[~same].tolist(), strict=True))
    return ClassAgreement(
        float(same.mean()),
        wilson_interval(int(same.sum()), len(same)),
        None if np.isnan(kappa) else kappa,
        interval,
        [(*pair, count) for pair, count in pairs.most_common(5)],
    )


def cohen_kappa(a: np.ndarray, b: np.ndarray) -> float:
    """(observed - chance) / (1 - chance), where chance is what labelling independently would agree on."""
    classes = max(a.max(), b.max()) + 1
    chance = np.bincount(a, minlength=classes) @ np.bincount(b, minlength=classes) / len(a) ** 2
    return float(((a == b).mean() - chance) / (1 - chance)) if chance < 1 else np.nan


def number_agreement(first: np.ndarray, second: np.ndarray) -> NumberAgreement:
    differences = second - first
    return NumberAgreement(
        float(np.abs(differences).mean()), float(np.sqrt(np.mean(differences**2))), float(differences.mean())
    )


def box_agreement(first: np.ndarray, second: np.ndarray, classes: Sequence[str]) -> BoxAgreement:
    """Each side is (images, boxes, 6), padded as `match_boxes` takes it, and has a box somewhere.

    Boxes pair one to one, at an IoU of 0.5 or more, and within their class where they can.
    """
    from scipy.optimize import linear_sum_assignment

    counts = np.stack([(side[..., CLASS] >= 0).sum(axis=1) for side in (first, second)], axis=1)
    agreed, overlaps, confusions = np.zeros(len(first)), [], Counter[tuple[str, str]]()
    for image, (a, b) in enumerate(zip(first, second, strict=True)):
        a, b = a[a[:, CLASS] >= 0], b[b[:, CLASS] >= 0]
        iou, same = overlaps_of(a, b), a[:, None, CLASS] == b[:, CLASS]
        for i, j in zip(*linear_sum_assignment((iou >= 0.5) * (iou + 2 * same), maximize=True), strict=True):
            if iou[i, j] >= 0.5:
                overlaps.append(iou[i, j])
                agreed[image] += 2 * same[i, j]
                if not same[i, j]:
                    confusions[classes[int(a[i, CLASS])], classes[int(b[j, CLASS])]] += 1

    def as_detector(side: np.ndarray, judge: np.ndarray) -> float:
        found = side.copy()
        found[..., SCORE] = np.random.default_rng(0).random(side.shape[:2])  # a labeller ranks no box
        return match_boxes(judge, found, len(classes)).mean_precision()

    # Boxes of one image err together, so whole images are resampled.
    shares = [
        agreed[rows].sum() / total for rows in resampled_rows(len(first)) if (total := counts[rows].sum())
    ]
    low, high = np.quantile(shares, [0.025, 0.975]).tolist()
    by_first, by_second = counts.sum(axis=0).tolist()
    return BoxAgreement(
        (by_first, by_second),
        (by_first - len(overlaps), by_second - len(overlaps)),
        float(agreed.sum() / counts.sum()),
        (low, high),
        float(np.mean(overlaps)) if overlaps else None,
        (as_detector(first, second) + as_detector(second, first)) / 2,
        [(*pair, count) for pair, count in confusions.most_common(5)],
    )
