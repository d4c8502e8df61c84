"""How alike two sets of images are, from a judge's features of them, each of shape (images, features).

The Fréchet distance here is not the published FID, which takes 2,048 features of one Inception network
over 50,000 samples. Ours compare only with others from the same judge and as many images.
"""

import math
from collections.abc import Callable

import numpy as np

from gradbook.analysis.resampling import fixed_sample
from gradbook.errors import GradbookError

SCORES = ("frechet_distance", "precision", "recall")
NEIGHBOURS = 3
MOST_COMPARED = 2000  # images among which neighbours are sought, at a cost that grows with its square
SCARCE = 0.25  # of its real share, below which a class counts as lost
THUMBNAIL = 8
STEP = 2048


def frechet_distance(real: np.ndarray, generated: np.ndarray) -> float:
    """The squared distance between Gaussians that are fitted to the two sets. NaN if either has one image.

        ‖μ₁ - μ₂‖² + tr(Σ₁ + Σ₂ - 2·√(Σ₁Σ₂))

    Reference: Heusel et al., NeurIPS 2017.
    """
    if min(len(real), len(generated)) < 2:
        return math.nan
    (mean, covariance), (other_mean, other) = _moments(real), _moments(generated)
    # With Σ₁ = AAᵀ, Σ₁Σ₂ has the eigenvalues of AᵀΣ₂A, which is symmetric even where Σ₁ is singular.
    variances, directions = np.linalg.eigh(covariance)
    root = directions * np.sqrt(variances.clip(0))
    overlap = np.sqrt(np.linalg.eigvalsh(root.T @ other @ root).clip(0)).sum()
    return max(float(np.square(mean - other_mean).sum() + np.trace(covariance + other) - 2 * overlap), 0.0)


def among(points: np.ndarray, crowd: np.ndarray) -> np.ndarray:
    """1 for each point that is as near to some image of `crowd` as that one's third neighbour, else 0.

    Its mean is precision for samples among real images, and recall for real images among samples. Take
    means of this to resample either, since a repeated image would be its own neighbour. NaN if `crowd`
    is too small.

    Reference: Kynkäänniemi et al., NeurIPS 2019.
    """
    crowd = _thinned(crowd, MOST_COMPARED)
    if len(crowd) <= NEIGHBOURS:
        return np.full(len(points), np.nan)
    radii = _squares_to_neighbour(crowd, NEIGHBOURS)
    parts = [points[start : start + STEP] for start in range(0, len(points), STEP)]
    return np.concatenate([(_squared_distances(part, crowd) <= radii).any(axis=1) for part in parts]) * 1.0


def scorer(name: str, real: np.ndarray, generated: np.ndarray) -> Callable[[np.ndarray], float]:
    """One of `SCORES`, of any rows. `generated` may have an axis of several samples to a row."""
    width = real.shape[1]
    if name == "frechet_distance":
        return lambda rows: frechet_distance(real[rows], generated[rows].reshape(-1, width))
    flat = generated.reshape(-1, width)
    by_row = among(flat, real).reshape(len(real), -1) if name == "precision" else among(real, flat)
    return lambda rows: float(by_row[rows].mean())


def require_enough(dev_images: int) -> None:
    if dev_images <= NEIGHBOURS:
        raise GradbookError(
            f"Dev has {dev_images} images, but samples can be judged against no fewer than {NEIGHBOURS + 1}. "
            "Add images, or raise split.dev."
        )


def thumbnails(images: np.ndarray) -> np.ndarray:
    """Each image's sums over a coarse grid, as a vector. Speckle cancels out, and blur hardly shows."""
    for axis in (1, 2):
        starts = np.unique(np.arange(THUMBNAIL) * images.shape[axis] // THUMBNAIL)
        images = np.add.reduceat(images, starts, axis, np.float32)
    return images.reshape(len(images), -1)


def variety(real: np.ndarray, generated: np.ndarray) -> float:
    """The median distance from a sample to the next, as a share of that among as many real images.

    Give it `thumbnails`. To a judge all poor samples look alike, so recall is low for them however they vary.
    """
    real = np.unique(real, axis=0)
    count = min(len(real), len(generated), MOST_COMPARED // 2)
    if count < 2:
        return math.nan
    ours, theirs = (np.median(_squares_to_neighbour(_thinned(each, count), 1)) for each in (generated, real))
    return math.sqrt(ours / theirs) if theirs else math.nan


def class_shares(classes: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(np.ravel(classes), minlength=count) / np.size(classes)


def lost_classes(real_shares: np.ndarray, generated_shares: np.ndarray) -> np.ndarray:
    return np.flatnonzero(generated_shares < SCARCE * real_shares)


def class_coverage(real_classes: np.ndarray, generated_classes: np.ndarray) -> float:
    """The share of real images whose class is not lost among the samples."""
    count = max(real_classes.max(), generated_classes.max()) + 1
    real = class_shares(real_classes, count)
    return float(1 - real[lost_classes(real, class_shares(generated_classes, count))].sum())


def nearest(queries: np.ndarray, references: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the row of the nearest reference and the distance to it. Images count as vectors."""
    queries = np.reshape(queries, (len(queries), -1))
    rows, least = np.zeros(len(queries), int), np.full(len(queries), np.inf)
    step = int(np.clip(2**24 // queries.shape[1], 1, STEP))  # references may be larger than memory
    for start in range(0, len(references), step):
        squares = _squared_distances(queries, references[start : start + step].reshape(-1, queries.shape[1]))
        rows = np.where(squares.min(axis=1) < least, start + squares.argmin(axis=1), rows)
        least = np.minimum(least, squares.min(axis=1))
    return rows, np.sqrt(least)


def _moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    return mean, centred.T @ centred / (len(features) - 1)


def _squares_to_neighbour(points: np.ndarray, rank: int) -> np.ndarray:
    return np.partition(_squared_distances(points, points), rank, axis=1)[:, rank]


def _thinned(features: np.ndarray, most: int) -> np.ndarray:
    return features[fixed_sample(len(features), most)]


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = np.asarray(first, np.float64), np.asarray(second, np.float64)
    squares = -2 * first @ second.T
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)
