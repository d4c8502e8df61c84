"""When a classifier learns from rows that have no label, and how `init` then changes its recipe."""

import math

from gradbook.data.pretrained import earlier_image
from gradbook.features.by_column import ByColumn
from gradbook.params import Params
from gradbook.tasks.keys import refusal
from gradbook.tasks.task import Settings

UNLABELLED_PER_LABEL = 4
STEPS = 3000  # labels spread to the unlabelled rows only a little in each
MOST_PASSES = 20  # over the unlabelled rows, where they are few


def pseudo_label_recipe(recipe: Settings, preprocessing: ByColumn, params: Params, labelled: int) -> Settings:
    """What to change in `recipe`, which is for the labelled rows alone."""
    spare = preprocessing.settings.get("unlabelled", 0)
    if not spare:
        return {}
    settings: Settings = {"train.pseudo_labels": UNLABELLED_PER_LABEL}
    shapes = {feature.kind: feature.shape for feature in preprocessing.features}
    if spare < labelled or shapes.keys().isdisjoint(("image", "audio")):
        return settings
    model = params.model
    if model.pretrained and not (model.fine_tune and "image" in shapes and earlier_image(model)):
        return settings  # augmentation would run a frozen or a large network at every step
    # The gain comes from answering alike under augmentation, which takes more of it and more steps.
    epochs = min(STEPS * recipe["train.batch_size"], MOST_PASSES * spare / UNLABELLED_PER_LABEL) / labelled
    settings |= {"train.epochs": max(math.ceil(epochs), recipe["train.epochs"]), "train.patience": None}
    if "image" in shapes and all(target.classes for target in preprocessing.targets):
        settings |= {"augment.shift": min(shapes["image"][:2]) // 14, "augment.rotation": 15.0}
    return settings | ({"model.fine_tune_rate": 0.3} if model.pretrained else {})


def check_pseudo_labels(params: Params, preprocessing: ByColumn) -> None:
    if params.train.pseudo_labels and not preprocessing.settings.get("unlabelled"):
        raise refusal("train.pseudo_labels", "no training row lacks a label")
    if not params.train.pseudo_labels and params.train.changed("pseudo_confidence"):
        raise refusal("train.pseudo_confidence", "there are no pseudo-labels", ["train.pseudo_labels"])
