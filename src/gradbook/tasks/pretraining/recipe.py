"""The settings that `init` writes for pretraining."""

import math

from gradbook.tasks.task import Settings

VIEW_KEYS = ("shift", "flip", "crop", "rotation", "colour", "tint", "cutout")  # of `augment`
IMAGES_SEEN = 400_000  # over all epochs: a few minutes on a CPU


def recipe(shape: tuple[int, ...], examples: int) -> Settings:
    """Colour images are taken for photographs. Grey ones may be writing, which a mirror would spoil."""
    photographs = {"augment.crop": 0.5, "augment.flip": True, "augment.colour": 0.3, "augment.tint": 0.3}
    drawings = {"augment.crop": 0.3, "augment.shift": min(shape[:2]) // 9, "augment.rotation": 20.0}
    return {
        **(photographs if shape[2] == 3 else drawings),
        "model.architecture": "quicknet",
        "model.units": [],  # its maps serve a classifier better than a dense layer's summary of them
        "model.dropout": 0.0,
        "train.epochs": min(max(round(IMAGES_SEEN / examples), 2), 100),
        "train.batch_size": min(max(2 ** round(math.log2(2 * examples**0.5)), 16), 128),
        "train.learning_rate": 0.008,
        "train.weight_decay": 0.05,
        "train.schedule": "linear",
        "train.patience": None,  # so that labels do not even choose the epoch
    }
