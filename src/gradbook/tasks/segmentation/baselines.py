"""What can be had without a network: the commonest class, the commonest at each place, and a tree."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from sklearn.tree import DecisionTreeClassifier

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.masks import IGNORED
from gradbook.data.prepared import Arrays, count_rows
from gradbook.tasks.segmentation.preprocessing import unpadded
from gradbook.tasks.segmentation.scores import add_pixels, empty_sums

SEEN_IMAGES = 200
SEEN_PIXELS = 100_000
BAND = 64  # rows that are scored at a time


def baseline_sums(train: Arrays, dev: Arrays, classes: int) -> dict[str, Arrays]:
    """Each baseline's sums on dev, as `scores` takes them."""
    features, labels = _some_pixels(train)
    models = {
        "commonest": _tree(features, labels, classes, slice(2), smallest_leaf=len(labels)),
        "place": _tree(features, labels, classes, slice(2), smallest_leaf=200),
        "colour": _tree(features, labels, classes, slice(None), smallest_leaf=20),
    }
    sums = {name: empty_sums(count_rows(dev), classes) for name in models}
    for row, (image, mask) in enumerate(zip(unpadded(dev, "image"), unpadded(dev, "mask"), strict=True)):
        described = _describe(image)
        for top in range(0, len(mask), BAND):
            pixels = described[top : top + BAND].reshape(-1, described.shape[-1])
            for name, model in models.items():
                add_pixels(sums[name], row, model(pixels), mask[top : top + BAND].ravel())
    return dict(sums)


def _describe(image: np.ndarray) -> np.ndarray:
    """For each pixel: its place, its colour, and the mean colour and contrast around it."""
    place = np.stack(np.meshgrid(*(np.linspace(0, 1, side) for side in image.shape[:2]), indexing="ij"), -1)
    colour = image.astype(np.float32)
    around = ndimage.uniform_filter(colour, (5, 5, 1))
    contrast = ndimage.uniform_filter(np.abs(colour - around).mean(axis=2, keepdims=True), (5, 5, 1))
    return np.concatenate([place, colour, around, contrast], axis=-1, dtype=np.float32)


def _some_pixels(train: Arrays) -> tuple[np.ndarray, np.ndarray]:
    images, masks = list(unpadded(train, "image")), list(unpadded(train, "mask"))
    rows, rng = fixed_sample(len(images), SEEN_IMAGES), np.random.default_rng(0)
    features, labels = [], []
    for row in rows:
        counted = np.flatnonzero(masks[row] != IGNORED)
        drawn = rng.choice(counted, min(len(counted), SEEN_PIXELS // len(rows)), replace=False)
        places = np.unravel_index(drawn, masks[row].shape)
        features.append(_describe(images[row])[places])
        labels.append(masks[row][places])
    return np.concatenate(features), np.concatenate(labels)


def _tree(
    features: np.ndarray, labels: np.ndarray, classes: int, columns: slice, smallest_leaf: int
) -> Callable[[np.ndarray], np.ndarray]:
    """From features to logits, by the counts in each leaf."""
    tree = DecisionTreeClassifier(min_samples_leaf=smallest_leaf, random_state=0)
    leaves = tree.fit(features[:, columns], labels).apply(features[:, columns])
    counts = np.full((tree.tree_.node_count, classes), 1 / classes, np.float32)
    np.add.at(counts, (leaves, labels), 1)
    logits = np.log(counts)
    return lambda pixels: logits[tree.apply(pixels[:, columns])]
