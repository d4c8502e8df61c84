"""Principal component analysis, for x of shape (examples, features)."""

from dataclasses import dataclass

import numpy as np

from gradbook.reference.arrays import Array


@dataclass(frozen=True)
class PCA:
    mean: Array  # (features,)
    directions: Array  # (features, components): orthonormal columns, largest variance first
    variances: Array  # (components,)

    def encode(self, x: Array) -> Array:
        """Z = (X - μ) V, of shape (examples, components)."""
        return (x - self.mean) @ self.directions

    def decode(self, codes: Array) -> Array:
        """X̂ = Z Vᵀ + μ. What it loses is the variance along the directions left out."""
        return codes @ self.directions.T + self.mean


def fit_pca(x: Array, components: int) -> PCA:
    """The variance along a unit vector v is vᵀCv, which peaks at the covariance's top eigenvector.

    Each direction's sign is arbitrary.

    >>> pca = fit_pca(np.array([[-3.0, -4.0], [0.0, 0.0], [3.0, 4.0]]), components=1)
    >>> np.abs(pca.directions).ravel().round(6), pca.variances.round(6)
    (array([0.6, 0.8]), array([25.]))
    """
    if not 1 <= components <= x.shape[1]:
        raise ValueError(f"components must be from 1 to the {x.shape[1]} features, not {components}.")
    mean = x.mean(axis=0)
    covariance = (x - mean).T @ (x - mean) / (len(x) - 1)  # (features, features)
    variances, directions = np.linalg.eigh(covariance)  # smallest first
    return PCA(mean, directions[:, ::-1][:, :components], variances[::-1][:components])


def subspace_distance(a: Array, b: Array) -> float:
    """How far the column spaces of a and b are from each other, whatever their bases.

    It is the norm of the difference of their projections, which is the sine of the largest angle
    between them: 0 for the same space, and 1 if one has a direction at right angles to the other.

    >>> round(subspace_distance(np.array([[1.0], [0.0]]), np.array([[4.0], [3.0]])), 6)
    0.6
    """
    return float(np.linalg.norm(a @ np.linalg.pinv(a) - b @ np.linalg.pinv(b), ord=2))
