"""Batches in which every example has others of its identity to be compared with."""

import numpy as np

from gradbook.training.sampling import EpochPlan


class IdentityBatches:
    """P identities by K images each, in a random order (Hermans, Beyer and Leibe, 2017).

    Identities are drawn in proportion to their images and deal those in turn, so an epoch shows each image
    about once. One with fewer than K repeats them, which gives every batch one shape.
    """

    accumulates = False

    def __init__(self, identities: np.ndarray, batch_size: int, images_each: int) -> None:
        _, self._identities, self._sizes = np.unique(identities, return_inverse=True, return_counts=True)
        self._each = min(images_each, int(self._sizes.max()))
        self._chosen = min(batch_size // self._each, len(self._sizes))

    def steps(self, epoch: int) -> int:
        return max(round(len(self._identities) / (self._chosen * self._each)), 1)

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        rng, sizes = np.random.default_rng([seed, epoch]), self._sizes
        decks = np.lexsort((rng.random(len(self._identities)), self._identities))
        starts, dealt, shares = np.cumsum(sizes) - sizes, np.zeros_like(sizes), sizes / sizes.sum()
        batches = []
        for _ in range(self.steps(epoch)):
            chosen = rng.choice(len(sizes), (self._chosen, 1), replace=False, p=shares)
            places = starts[chosen] + (dealt[chosen] + np.arange(self._each)) % sizes[chosen]  # (P, K)
            dealt[chosen] += self._each
            batches.append(rng.permutation(decks[places].ravel()))
        return EpochPlan(np.concatenate(batches), np.arange(len(batches) + 1) * self._chosen * self._each)
