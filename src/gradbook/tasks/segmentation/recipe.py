"""What `init` writes, from the size of the images and the look of their masks."""

import math
from collections.abc import Sequence

import numpy as np

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.examples import Examples
from gradbook.data.masks import IGNORED
from gradbook.params import Params
from gradbook.tasks.segmentation.preprocessing import MAX_CANVAS, MaskPreprocessing, resize_mask
from gradbook.tasks.task import Settings

USUAL_PRETRAINED = "timm/resnet18.a1_in1k"
SIDES = (224, 320, 448, 640, 896, 1280)  # of a square of the same area
FAITHFUL = 0.95  # the mean IoU that shrinking must leave the masks
TRAINED_PIXELS = 300_000_000  # about five minutes of one core
BATCH_PIXELS = 100_000
FEW_IMAGES = 200


def suggest_size(examples: Examples) -> list[int] | None:
    """The smallest size that keeps the masks' detail. None leaves images as they are, for tiling."""
    sizes = _sizes(examples)
    usual = np.median(sizes, axis=0)
    side, masks = math.sqrt(usual.prod()), _some_masks(examples)

    def scaled(to: float) -> list[int]:
        return np.clip(np.round(usual * to / side / 8) * 8, 8, 4096).astype(int).tolist()

    for smaller in SIDES:
        if smaller < 0.8 * side and _detail_kept(masks, scaled(smaller)) >= FAITHFUL:
            return scaled(smaller)
    canvas = sizes.max(axis=0).prod()
    return scaled(side) if canvas > min(8 * side**2, MAX_CANVAS) else None


def suggest_training(preprocessing: MaskPreprocessing, params: Params, train: Examples) -> Settings:
    sizes = np.array([preprocessing.canvas]) if preprocessing.resizes else _sizes(train)
    tile = int(np.clip(32 * round(0.8 * math.sqrt(np.median(sizes.prod(axis=1))) / 32), 32, 256))
    tile = params.model.tile if "tile" in params.model.model_fields_set else tile
    area, tiles = np.minimum(preprocessing.canvas, tile).prod(), len(train) * tiles_per_image(sizes, tile)
    most_epochs = 60 if params.model.pretrained else 150
    settings: Settings = {
        "augment.flip": not _has_a_side(_some_masks(train)),
        "augment.colour": 0.15,
        "model.architecture": "auto",
        "model.tile": tile,
        "model.dropout": 0.0,
        "train.epochs": int(np.clip(round(TRAINED_PIXELS / area / tiles), 2, most_epochs)),
        "train.batch_size": int(np.clip(min(BATCH_PIXELS // area, tiles // 16), 4, 32)),
        "train.learning_rate": 0.02 if params.model.pretrained else 0.01,
        "train.schedule": "linear",
        "train.patience": None,  # the rate falls to zero, and the last epochs are the best
        "evaluate.metric": "mean_iou",
    }
    if len(train) < FEW_IMAGES:
        settings |= {"augment.crop": 0.25, "augment.rotation": 10.0}
    if not params.model.pretrained:
        return settings | {"model.depth": 2}
    settings |= {"model.fine_tune": "all", "model.freeze_statistics": False, "model.fine_tune_rate": 0.15}
    if "fine_tune" in params.model.model_fields_set and not params.model.fine_tune:
        del settings["model.freeze_statistics"], settings["model.fine_tune_rate"]
    return settings


def tiles_per_image(sizes: np.ndarray, tile: int) -> int:
    """So that an epoch holds about as many pixels as the images do."""
    return max(round(float(np.mean(sizes.prod(axis=1) / np.minimum(sizes, tile).prod(axis=1)))), 1)


def _sizes(examples: Examples) -> np.ndarray:
    return np.stack([examples.place("height"), examples.place("width")], axis=1)


def _some_masks(examples: Examples) -> list[np.ndarray]:
    paths = examples.place("partner")[examples.place("split") != "test"]
    return [examples.settings["coding"].read(path) for path in paths.iloc[fixed_sample(len(paths), 16)]]


def _detail_kept(masks: Sequence[np.ndarray], size: list[int]) -> float:
    """The mean IoU of the masks with what is left of them after shrinking to `size` and enlarging again."""
    both, either = np.zeros((2, IGNORED + 1))
    for mask in masks:
        counted = mask != IGNORED
        before, after = mask[counted], resize_mask(resize_mask(mask, tuple(size)), mask.shape)[counted]
        both += np.bincount(before[before == after], minlength=len(both))
        either += np.bincount(np.concatenate([before, after[before != after]]), minlength=len(both))
    present = np.flatnonzero(either[:IGNORED])
    return float(np.mean(both[present] / either[present])) if len(present) else 0.0


def _has_a_side(masks: Sequence[np.ndarray]) -> bool:
    """Whether some usual class keeps to one half, as a left lung does. Its mirror image is mislabelled."""
    halves = np.array(
        [
            [np.bincount(half.ravel(), minlength=256)[:IGNORED] for half in np.array_split(mask, 2, 1)]
            for mask in masks
        ]
    )  # (masks, 2, classes)
    is_usual = (halves.sum(axis=1) > 0).mean(axis=0) > 0.75
    return bool((is_usual & (halves.sum(axis=0).min(axis=0) < 0.05 * halves.sum(axis=(0, 1)))).any())
