"""Translations without a network."""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Arrays, count_rows

BASELINES = {"mean": "the mean of the targets", "recoloured": "a tree that recolours each pixel"}
SEEN_IMAGES = 200
SEEN_PIXELS = 100_000


def baseline_images(train: Arrays, dev: Arrays) -> dict[str, np.ndarray]:
    """Each baseline's translations of dev's inputs."""
    rows = fixed_sample(count_rows(train), SEEN_IMAGES)
    inputs, targets = (_pixels(train[name][rows]) for name in ("image", "target"))
    seen = fixed_sample(len(inputs), SEEN_PIXELS)
    tree = DecisionTreeRegressor(min_samples_leaf=20, random_state=0).fit(inputs[seen], targets[seen])
    recoloured = [_bytes(tree.predict(_pixels(image))) for image in dev["image"]]
    return {
        "mean": np.broadcast_to(_bytes(train["target"][rows].mean(axis=0)), dev["target"].shape),
        "recoloured": np.reshape(recoloured, dev["target"].shape),
    }


def _pixels(images: np.ndarray) -> np.ndarray:
    return images.reshape(-1, images.shape[-1])


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(np.uint8)
