"""The distance up to which two images are taken for one identity, chosen on dev."""

import numpy as np
from scipy import special

GRID = np.linspace(0, 2, 1001)  # every distance that unit embeddings can have
GALLERY_SIZES = 2 ** np.arange(17)


def choose_thresholds(same: np.ndarray, different: np.ndarray) -> list[float]:
    """For each of GALLERY_SIZES, the distance with the fewest errors if half of the visitors are strangers.

        errors(t) = FRR(t) + 1 - (1 - FAR(t))ⁿ

    A stranger has a chance to pass for each of n identities, so larger galleries get stricter thresholds.
    The first is for a single pair. Both rates are smoothed, since dev may have few pairs and no error.
    """
    if not (len(same) and len(different)):
        return [0.0] * len(GALLERY_SIZES)
    rejected, accepted = _share_below(-same, -GRID), _share_below(different, GRID)
    with np.errstate(divide="ignore"):
        mistaken = -np.expm1(GALLERY_SIZES[:, None] * np.log1p(-accepted))
    errors = rejected + mistaken
    # Where a stretch of distances is equally good, its middle.
    return [round(float(np.median(GRID[row == row.min()])), 3) for row in errors]


def threshold_for(thresholds: list[float], identities: int) -> float:
    return round(float(np.interp(np.log(identities), np.log(GALLERY_SIZES), thresholds)), 3)


def _share_below(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Under a Gaussian kernel of Silverman's width. Values are counted in bins first, for speed."""
    centres, counts = np.unique(values.round(3), return_counts=True)
    width = max(1.06 * values.std() * len(values) ** -0.2, 0.01)
    return np.minimum(
        (special.ndtr((limits[:, None] - centres) / width) * counts).sum(axis=1) / len(values), 1
    )
