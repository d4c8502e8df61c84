"""How far two labellers agree, which bounds how well any model can seem to do on their labels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gradbook.analysis.label_noise import wilson_interval
from gradbook.analysis.resampling import resampled_rows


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
