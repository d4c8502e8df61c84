"""Whether samples are training images over again."""

import numpy as np

from gradbook.analysis.samples import nearest

COPY = 1 / 3  # a sample of this closeness or less is a copy


def nearest_training_images(samples: np.ndarray, train: np.ndarray, dev: np.ndarray) -> dict[str, np.ndarray]:
    """For each sample, the row of the `nearest` training image in pixels, and its `closeness`.

    That is their distance, as a share of that from the training image to the nearest in dev. A plain image
    is near to many others, so the distance alone would make every thin stroke look like a copy.
    """
    rows, distances = nearest(samples, train)
    usual = nearest(train[rows], dev)[1]
    return {"nearest": rows, "closeness": distances / np.maximum(usual, 1.0)}
