"""The settings that `init` writes for verification."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gradbook.features.image import DEFAULT_SIDE
from gradbook.tasks.supervised.defaults import USUAL_PRETRAINED
from gradbook.tasks.supervised.validation import changes_images

if TYPE_CHECKING:
    from gradbook.features.schema import Feature
    from gradbook.params import Params
    from gradbook.tasks.task import Settings

FROM_SCRATCH = 500  # drawings or small images that are enough to beat a network trained on photos
MOST_PHOTOS = 20_000  # up to here, running a frozen network over them takes minutes rather than hours
GLYPH_SIDE = 32


def suggest_shares(identities: int, params: Params) -> Settings:
    """Shares of the identities. Dev comes first, since the threshold is chosen on it."""
    share = 0.3 if identities < 20 else 0.2 if identities < 100 else 0.1
    return {
        "split.dev": share,
        "split.test": min(share, 0.2) if identities >= 10 else 0.0,
        "split.train_dev": 0.05 if identities >= 400 and not params.split.folds else 0.0,
    }


def suggest_pretrained(params: Params, image: Feature, examples: int) -> str | None:
    if {"architecture", "channels", "depth", "whitening"} & params.model.model_fields_set:
        return None
    is_small = math.prod(image.shape[:2]) < 0.8 * DEFAULT_SIDE**2
    enough = FROM_SCRATCH if is_small or _is_drawing(image) else MOST_PHOTOS
    return USUAL_PRETRAINED if examples < enough else None


def suggest(params: Params, image: Feature, examples: int, identities: int) -> Settings:
    batch_size = 4 * min(max(identities, 2), 16 if params.model.pretrained else 32)
    batch_size = max(batch_size, 2 * params.train.images_per_identity)
    recipe = _transfer(params) if params.model.pretrained else _from_scratch(params, image, examples)
    epochs = math.ceil(recipe.pop("steps") * batch_size / examples)
    return {
        "model.dropout": 0.0,
        "train.epochs": min(max(epochs, 4), 80),
        "train.batch_size": batch_size,
        "train.schedule": "linear",
        "train.patience": None,  # dev has too few identities to pick an epoch by
        "evaluate.metric": "roc_auc",
        **recipe,
    }


def changes_pixels(params: Params) -> bool:
    return changes_images(params) or bool(params.augment.distortion or params.augment.turned_identities)


def _from_scratch(params: Params, image: Feature, examples: int) -> Settings:
    settings: Settings = {
        "steps": max(1400, examples // 6),
        "augment.distortion": 0.2 if _is_drawing(image) else 0.1,
        "train.learning_rate": 0.004,
        "train.weight_decay": 0.05,
    }
    side = max(image.shape[:2])
    if _is_drawing(image):
        settings["augment.turned_identities"] = True
        # A character is as plain at half the size, and learns four times as fast. A signature is wider.
        if image.shape[0] == image.shape[1] > GLYPH_SIDE and params.data.image_size is None:
            settings["data.image_size"] = side = GLYPH_SIDE
    if params.model.architecture == "auto":
        stages = max(math.ceil(math.log2(side / 2)), 2)
        channels = [min(32 * 2**stage, 128) for stage in range(stages)]
        settings |= {"model.architecture": "convnet", "model.channels": channels, "model.units": []}
    return settings


def _transfer(params: Params) -> Settings:
    """The head starts as the identity, which weight decay would erase and Adam would drown in noise."""
    settings: Settings = {"steps": 200, "model.root_features": True, "train.weight_decay": 0.0}
    if str(params.model.pretrained).startswith("timm/"):
        settings["model.trim"] = True
    if params.model.fine_tune:
        return settings | {"steps": 100, "train.learning_rate": 0.0003}
    # The triplet loss lets go once the margin is met. The others keep pulling, and would overfit.
    rate = 0.05 if params.train.loss in (None, "triplet") else 0.005
    return settings | {"train.optimizer": "nesterov", "train.learning_rate": rate}


def _is_drawing(image: Feature) -> bool:
    """Grey, with nearly the variance that its mean would have if every pixel were black or white."""
    return len(image.mean) == 1 and image.variance[0] > 0.5 * image.mean[0] * (255 - image.mean[0])
