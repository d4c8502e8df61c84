"""The settings that `init` writes: rules of the kind and size of the data, never of its name.

Throughout, more examples get larger batches, fewer epochs and less regularization.
"""

import math
from collections.abc import Sequence

from gradbook.data.pretrained import earlier_image
from gradbook.features.image import DEFAULT_SIDE
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Feature, Target
from gradbook.networks.catalog import LARGE_TABLE, USUAL, input_kind
from gradbook.params import Params
from gradbook.tasks.supervised.heads import head_for
from gradbook.tasks.supervised.validation import changes_images
from gradbook.tasks.task import Settings

TRUSTED_DEV = 1000  # with fewer training examples, dev is too small to pick an epoch by
FEW_PHOTOS = 5000  # up to here a frozen network is far ahead of one from scratch, and takes minutes at most
USUAL_PRETRAINED = "timm/resnet50.a1_in1k"
_NOTHING_GIVEN = Params()


def suggest_pretrained(given: Params, preprocessing: Preprocessing, train_examples: int) -> str | None:
    """For a few photos in colour, unless the user has begun to describe a network of their own."""
    own = {"pretrained", "architecture", "channels", "depth", "whitening"} & given.model.model_fields_set
    shapes = [feature.shape for feature in preprocessing.features if feature.kind == "image"]
    # Large images have been shrunk to about DEFAULT_SIDE² by now, and small ones left as they are.
    photos = shapes and all(c == 3 and h * w > 0.8 * DEFAULT_SIDE**2 for h, w, c in shapes)
    suits = photos and _only_classes(preprocessing.targets) and train_examples <= FEW_PHOTOS
    return USUAL_PRETRAINED if suits and not own else None


def suggest(
    task: str,
    features: Sequence[Feature],
    targets: Sequence[Target],
    train_examples: int,
    given: Params = _NOTHING_GIVEN,
) -> Settings:
    """Values by dotted key. In a mix, the kind of input that is slowest to learn sets the recipe."""
    examples = max(train_examples, 1)
    by_kind = {input_kind(feature): feature for feature in features}
    kind = next(kind for kind in ("image", "audio", "text", "table") if kind in by_kind)
    settings = {
        "model.architecture": USUAL[kind],
        "evaluate.metric": head_for(targets[0]).default_metric if len(targets) == 1 else "loss",
        **(
            _transfer(given, targets, examples)
            if given.model.pretrained
            else _RULES[kind](by_kind[kind], targets, examples)
        ),
    }
    # The last epochs, at a low rate, are usually the best, so only a long decline stops training.
    patience = max(5, round(0.75 * settings["train.epochs"]))
    return {"train.patience": patience if examples >= TRUSTED_DEV else None, **settings}


def _table(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    passes = 30 if _yes_or_no(targets) else 60
    return {
        "model.normalization": "none",
        "model.dropout": 0.1 if examples < 100_000 else 0.0,
        "train.epochs": _epochs(passes, examples, power=1 / 3, most=min(passes, 40)),
        "train.batch_size": _batch_size(1.5 * examples**0.5, most=1024),
        "train.learning_rate": 0.008 if examples < LARGE_TABLE else 0.004,
        "train.weight_decay": _rounded(600 / examples, 0.03, 1.0),
    }


def _text(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    return {
        **_smoothing(targets, 0.2),
        "model.normalization": "none",
        "model.dropout": 0.3,
        "train.epochs": _epochs(11 if _yes_or_no(targets) else 22, examples, power=1 / 3, most=40),
        "train.batch_size": _batch_size(1.5 * examples**0.5, most=1024),
        "train.learning_rate": 0.003 if _yes_or_no(targets) else 0.005,
    }


def _audio(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    augment = {"augment.noise": 0.1, "augment.speed": 0.15} if _only_classes(targets) else {}
    return {
        **augment,
        **_smoothing(targets, 0.1),
        "train.epochs": _epochs(30, examples, power=1 / 2, most=60),
        "train.batch_size": _batch_size(0.6 * examples**0.5, most=256),
        "train.learning_rate": 0.004,
        "train.weight_decay": 0.05,
    }


def _image(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    batch_size = _batch_size(0.6 * examples**0.5, most=256)
    return {
        "model.architecture": "quicknet",
        "augment.shift": min(feature.shape[:2]) // 14 if _only_classes(targets) else 0,
        **_smoothing(targets, 0.1),
        "train.epochs": _epochs(40, examples, power=1 / 3, most=50),
        "train.batch_size": batch_size,
        "train.learning_rate": round(0.001 * batch_size**0.5, 3),
        "train.weight_decay": 0.1,
        "train.schedule": "linear",
    }


def _transfer(given: Params, targets: Sequence[Target], examples: int) -> Settings:
    """An epoch on stored features costs almost nothing; one that runs the backbone costs much."""
    model = given.model
    passes = 4 if model.fine_tune or changes_images(given) else 15
    settings = {
        "model.architecture": "auto",
        "model.fine_tune": 0,
        "model.dropout": 0.0,
        **({} if earlier_image(model) else {"model.trim": True}),
        **_smoothing(targets, 0.2),
        "train.epochs": _epochs(passes, examples, power=1 / 2, most=2 * passes),
        "train.batch_size": _batch_size(examples**0.5, most=64),
    }
    if model.fine_tune or not all(target.kind == "class" for target in targets):
        return settings
    # Adam would give rare features as much say as common ones, which a few hundred photos cannot afford.
    return settings | {
        "model.root_features": True,
        "train.optimizer": "nesterov",
        "train.learning_rate": 0.07,
    }


_RULES = {"image": _image, "audio": _audio, "text": _text, "table": _table}


def _only_classes(targets: Sequence[Target]) -> bool:
    """A number may be a position, a duration or a loudness, which augmentation would change."""
    return all(target.classes for target in targets)


def _yes_or_no(targets: Sequence[Target]) -> bool:
    """Such outcomes tend to be noisy, and are overfitted sooner than numbers or many classes."""
    return all(len(target.classes) == 2 for target in targets)


def _smoothing(targets: Sequence[Target], share: float) -> Settings:
    return {"train.label_smoothing": share} if all(target.kind == "class" for target in targets) else {}


def _epochs(at_a_thousand: float, examples: int, power: float, most: int) -> int:
    return min(max(round(at_a_thousand * (1000 / examples) ** power), 2), most)


def _batch_size(wanted: float, most: int) -> int:
    return min(max(2 ** round(math.log2(wanted)), 16), most)


def _rounded(value: float, least: float, most: float) -> float:
    return float(f"{min(max(value, least), most):.1g}")
