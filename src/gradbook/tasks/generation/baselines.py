"""Generators that learn no more than means and covariances, for a GAN to beat."""

import numpy as np

from gradbook.analysis.resampling import fixed_sample

BASELINES = {"mean_image": "the mean image", "gaussian": "a Gaussian over the pixels"}
FITTED = 500  # images of each class


def draw_baseline(
    name: str, images: np.ndarray, labels: np.ndarray, asked: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """An image for each class in `asked`, from those of `images` that have it as their label."""
    drawn = np.empty((len(asked), *images.shape[1:]), np.uint8)
    for label in np.unique(asked):
        rows = np.flatnonzero(labels == label) if label in labels else np.arange(len(labels))
        pixels = images[rows[fixed_sample(len(rows), FITTED)]].astype(np.float32)
        values = pixels.mean(axis=0)
        if name == "gaussian":  # a random blend of deviations has their covariance
            blend = random.standard_normal((np.sum(asked == label), len(pixels)), np.float32)
            values = values + np.tensordot(blend / len(pixels) ** 0.5, pixels - values, 1)
        drawn[asked == label] = np.rint(values.clip(0, 255))
    return drawn
