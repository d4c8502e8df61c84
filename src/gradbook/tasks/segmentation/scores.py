"""Scores pooled over pixels. Each image is reduced to a few sums per class, so resampling images is cheap."""

from collections.abc import Sequence

import numpy as np

from gradbook.data.masks import IGNORED
from gradbook.data.prepared import Arrays

SUMS = ("true", "predicted", "hits", "probability", "soft_hits", "crossentropy")


def empty_sums(images: int, classes: int) -> dict[str, np.ndarray]:
    return {name: np.zeros((images, classes)) for name in SUMS}


def add_pixels(sums: Arrays, image: int, logits: np.ndarray, mask: np.ndarray) -> None:
    """Add logits of (..., classes), whose true classes are `mask`, to that image's row."""
    counted, classes = mask != IGNORED, logits.shape[-1]
    truth = mask[counted]
    logits = np.ascontiguousarray(logits[counted].T)  # (classes, pixels), along which NumPy reduces fastest
    predicted, logits = logits.argmax(axis=0), logits - logits.max(axis=0)
    exponentials = np.exp(logits)
    totals = exponentials.sum(axis=0)
    surprise = np.log(totals) - logits[truth, np.arange(len(truth))]
    sums["predicted"][image] += np.bincount(predicted, minlength=classes)
    sums["probability"][image] += (exponentials / totals).sum(axis=1)
    by_truth = {
        "true": None,
        "hits": predicted == truth,
        "soft_hits": np.exp(-surprise),
        "crossentropy": surprise,
    }
    for name, weights in by_truth.items():
        sums[name][image] += np.bincount(truth, weights, minlength=classes)


def per_class(sums: Arrays) -> dict[str, np.ndarray]:
    """NaN where there is nothing to divide by."""
    true, predicted, hits = (sums[name].sum(axis=0) for name in ("true", "predicted", "hits"))
    with np.errstate(invalid="ignore"):
        return {
            "share": true / true.sum(),
            "iou": hits / (true + predicted - hits),
            "dice": 2 * hits / (true + predicted),
            "precision": hits / predicted,
            "recall": hits / true,
        }


def pooled_scores(sums: Arrays, names: Sequence[str], dice_weight: float) -> dict[str, float]:
    """The means are over the classes that are either present or predicted."""
    total = {name: sums[name].sum(axis=0) for name in SUMS}
    if not (pixels := total["true"].sum()):
        return {"loss": 0.0}
    soft_dice = (2 * total["soft_hits"] + 1) / (total["true"] + total["probability"] + 1)
    each = per_class(sums)
    scores = {
        "loss": total["crossentropy"].sum() / pixels
        + dice_weight * (1 - soft_dice[total["true"] > 0].mean()),
        "mean_iou": np.nanmean(each["iou"]),
        "dice": np.nanmean(each["dice"]),
        "accuracy": total["hits"].sum() / pixels,
    }
    scores |= {f"iou_{name}": iou for name, iou in zip(names, each["iou"], strict=True) if not np.isnan(iou)}
    return {name: float(value) for name, value in scores.items()}


def wrong_shares(sums: Arrays) -> np.ndarray:
    """Of each image's pixels."""
    true = sums["true"].sum(axis=1)
    return (true - sums["hits"].sum(axis=1)) / np.maximum(true, 1)
