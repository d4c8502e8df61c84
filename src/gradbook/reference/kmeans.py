"""k-means, for x of shape (examples, features) and centres of shape (clusters, features)."""

from dataclasses import dataclass

import numpy as np

from gradbook.reference.arrays import Array, Labels


@dataclass(frozen=True)
class Clustering:
    centres: Array  # (clusters, features)
    assignments: Labels  # (examples,)
    inertia: float  # Σ ‖x - its centre‖²


def squared_distances(x: Array, centres: Array) -> Array:
    """‖x_i - c_k‖², of shape (examples, clusters).

    >>> squared_distances(np.array([[3.0, 4.0]]), np.array([[0.0, 0.0], [3.0, 3.0]]))
    array([[25.,  1.]])
    """
    return np.stack([np.sum((x - centre) ** 2, axis=1) for centre in centres], axis=1)


def choose_centres(x: Array, clusters: int, rng: np.random.Generator) -> Array:
    """k-means++: pick each next example with probability ∝ its squared distance from those chosen.

    >>> np.sort(choose_centres(np.array([[0.0], [0.0], [9.0]]), 2, np.random.default_rng(0)).ravel())
    array([0., 9.])

    Reference: Arthur and Vassilvitskii, SODA 2007.
    """
    distinct = len(np.unique(x, axis=0))
    if not 1 <= clusters <= distinct:
        raise ValueError(f"clusters must be from 1 to the {distinct} distinct examples, not {clusters}.")
    chosen = [rng.choice(len(x))]
    while len(chosen) < clusters:
        nearest = squared_distances(x, x[chosen]).min(axis=1)  # (examples,)
        chosen.append(rng.choice(len(x), p=nearest / nearest.sum()))
    return x[chosen]


def kmeans(x: Array, centres: Array, max_steps: int = 300) -> Clustering:
    """Lloyd's algorithm: give each example to its nearest centre, then move each centre to its mean.

    Neither half can raise the inertia, so it settles, but in a local minimum that depends on the
    starting `centres`. A centre with no examples stays where it is.

    >>> found = kmeans(np.array([[0.0], [2.0], [10.0], [12.0]]), centres=np.array([[0.0], [2.0]]))
    >>> found.centres.ravel(), found.assignments, found.inertia
    (array([ 1., 11.]), array([0, 0, 1, 1]), 4.0)
    """
    assignments = squared_distances(x, centres).argmin(axis=1)
    for _ in range(max_steps):
        members = [x[assignments == cluster] for cluster in range(len(centres))]
        centres = np.stack([own.mean(axis=0) if len(own) else centres[k] for k, own in enumerate(members)])
        previous, assignments = assignments, squared_distances(x, centres).argmin(axis=1)
        if np.array_equal(assignments, previous):
            break
    return Clustering(centres, assignments, float(np.sum((x - centres[assignments]) ** 2)))
