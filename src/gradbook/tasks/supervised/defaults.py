"""The settings that `init` writes: rules of the kind and size of the data, never of its name.

Throughout, more examples get larger batches, fewer epochs and less regularization.
"""

from collections.abc import Sequence

from gradbook.data.pretrained import earlier_image
from gradbook.features.image import DEFAULT_SIDE
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.pretrained_text import EncoderText, WordText
from gradbook.features.schema import Feature, Target
from gradbook.networks.catalog import LARGE_TABLE, SEQUENCE_ENCODERS, USUAL, USUAL_ON_VECTORS, input_kind
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.tasks.recipes import batch_size_for, epochs_for, patience_for, pretrained_encoder_recipe
from gradbook.tasks.supervised.heads import head_for
from gradbook.tasks.supervised.validation import changes_images
from gradbook.tasks.task import Settings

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
    features: Sequence[Feature],
    targets: Sequence[Target],
    train_examples: int,
    given: Params = _NOTHING_GIVEN,
) -> Settings:
    """Values by dotted key. In a mix, the kind of input that is slowest to learn sets the recipe."""
    examples = max(train_examples, 1)
    by_kind = {input_kind(feature): feature for feature in features}
    kind = next(kind for kind in ("image", "audio", "text", "table") if kind in by_kind)
    text, named = by_kind.get("text"), UserCode.of(given.model.architecture).name
    if isinstance(text, EncoderText):
        recipe = pretrained_encoder_recipe(given, text, examples)
    elif isinstance(text, WordText):
        recipe = _text_encoder(named if named in SEQUENCE_ENCODERS else USUAL_ON_VECTORS, targets, examples)
    elif given.model.pretrained:
        recipe = _transfer(given, targets, examples)
    elif named in SEQUENCE_ENCODERS and kind == "text":
        recipe = _text_encoder(named, targets, examples)
    else:
        recipe = _RULES[kind](by_kind[kind], targets, examples)
        recipe |= _steadied(named) if named in SEQUENCE_ENCODERS else {}
    settings = {
        "model.architecture": USUAL[kind],
        "evaluate.metric": head_for(targets[0]).default_metric if len(targets) == 1 else "loss",
        **recipe,
    }
    return {"train.patience": patience_for(settings["train.epochs"], examples), **settings}


def _table(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    passes = 30 if _yes_or_no(targets) else 60
    return {
        "model.normalization": "none",
        "model.dropout": 0.1 if examples < 100_000 else 0.0,
        "train.epochs": epochs_for(passes, examples, power=1 / 3, most=min(passes, 40)),
        "train.batch_size": batch_size_for(1.5 * examples**0.5, most=1024),
        "train.learning_rate": 0.008 if examples < LARGE_TABLE else 0.004,
        "train.weight_decay": _rounded(600 / examples, 0.03, 1.0),
    }


def _text(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    return {
        **_smoothing(targets, 0.2),
        "model.normalization": "none",
        "model.dropout": 0.3,
        "train.epochs": epochs_for(11 if _yes_or_no(targets) else 22, examples, power=1 / 3, most=40),
        "train.batch_size": batch_size_for(1.5 * examples**0.5, most=1024),
        "train.learning_rate": 0.003 if _yes_or_no(targets) else 0.005,
    }


def _text_encoder(name: str, targets: Sequence[Target], examples: int) -> Settings:
    return {
        "model.architecture": name,
        **_smoothing(targets, 0.1),
        "model.normalization": "none",
        "model.dropout": 0.3 if name == "transformer" else 0.5,
        "train.epochs": epochs_for(10 if _yes_or_no(targets) else 16, examples, power=1 / 3, most=30),
        "train.batch_size": batch_size_for(0.6 * examples**0.5, most=256),
        "train.learning_rate": 0.003,
        **_steadied(name),
    }


def _steadied(name: str) -> Settings:
    """Gradients through many steps can explode, and a plain RNN or a Transformer also needs a lower rate."""
    if name in ("average", "convolution"):
        return {}
    slower = {"train.learning_rate": 0.001} if name in ("rnn", "birnn", "transformer") else {}
    return {"train.clip_norm": 1.0, **slower}


def _audio(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    augment = {"augment.noise": 0.1, "augment.speed": 0.15} if _only_classes(targets) else {}
    return {
        **augment,
        **_smoothing(targets, 0.1),
        "train.epochs": epochs_for(30, examples, power=1 / 2, most=60),
        "train.batch_size": batch_size_for(0.6 * examples**0.5, most=256),
        "train.learning_rate": 0.004,
        "train.weight_decay": 0.05,
    }


def _image(feature: Feature, targets: Sequence[Target], examples: int) -> Settings:
    batch_size = batch_size_for(0.6 * examples**0.5, most=256)
    return {
        "model.architecture": "quicknet",
        "augment.shift": min(feature.shape[:2]) // 14 if _only_classes(targets) else 0,
        **_smoothing(targets, 0.1),
        "train.epochs": epochs_for(40, examples, power=1 / 3, most=50),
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
        "train.epochs": epochs_for(passes, examples, power=1 / 2, most=2 * passes),
        "train.batch_size": batch_size_for(examples**0.5, most=64),
    }
    if model.fine_tune or earlier_image(model) or not all(target.kind == "class" for target in targets):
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


def _rounded(value: float, least: float, most: float) -> float:
    return float(f"{min(max(value, least), most):.1g}")
