"""Refusing the keys that this data and network would ignore."""

from collections.abc import Sequence

from gradbook.errors import GradbookError, suggestion
from gradbook.features.schema import Feature
from gradbook.networks.catalog import input_kind
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.tasks.keys import refusal
from gradbook.tasks.network_keys import check_network
from gradbook.tasks.supervised.heads import Head

AUGMENTS = {
    "image": ("shift", "flip", "crop", "rotation", "colour", "cutout", "mixup", "adversarial"),
    "audio": ("noise", "speed", "volume"),
}
CLASS_LOSSES = ("crossentropy", "focal", "brier")
NUMBER_LOSSES = ("mse", "mae", "huber")
PLAIN_LOSSES = ("crossentropy", "brier", "mse", "mae")  # they take no arguments
MOST_SMOOTHED_CLASSES = 200
LOSS_SPELLINGS = {
    "cross_entropy": "crossentropy",
    "binary_crossentropy": "crossentropy",
    "categorical_crossentropy": "crossentropy",
    "sparse_categorical_crossentropy": "crossentropy",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
}


def refuse_ignored_keys(params: Params, features: Sequence[Feature], heads: Sequence[Head]) -> None:
    _check_augment(params, features)
    check_network(params, features)
    _check_loss(params, heads)
    _check_classes(params, [head for head in heads if head.target.classes])


def changes_images(params: Params) -> bool:
    return bool(params.augment.changed(*AUGMENTS["image"]))


def loss_name(params: Params, head: Head) -> str:
    """`train.loss` where it suits this target, and otherwise the usual loss of its kind."""
    choices = CLASS_LOSSES if head.target.classes else NUMBER_LOSSES
    name = UserCode.of(params.train.loss or choices[0]).name
    name = LOSS_SPELLINGS.get(name, name)
    return name if name in choices or ":" in name else choices[0]


def _check_augment(params: Params, features: Sequence[Feature]) -> None:
    kinds = {input_kind(feature) for feature in features}
    usable = [f"augment.{name}" for kind in AUGMENTS if kind in kinds for name in AUGMENTS[kind]]
    for kind, names in AUGMENTS.items():
        if kind not in kinds and (unused := params.augment.changed(*names)):
            raise refusal(f"augment.{unused[0]}", f"the data has no {kind}", usable or ["model.dropout"])
    if params.model.average_flips and not params.augment.flip:
        raise GradbookError(
            "params.yaml: model.average_flips shows the network mirror images, so it must train on them too. "
            "Set augment.flip to true, or remove it."
        )
    if params.augment.mixup and kinds != {"image"}:
        raise GradbookError(
            "params.yaml: augment.mixup blends labels, so it must blend every input, and it can blend only "
            "images. Remove it."
        )


def _check_loss(params: Params, heads: Sequence[Head]) -> None:
    if params.train.loss is None:
        return
    code = UserCode.of(params.train.loss)
    if code.module:
        if params.train.label_smoothing and max(head.units for head in heads) > MOST_SMOOTHED_CLASSES:
            raise GradbookError(
                f"params.yaml: train.label_smoothing computes {code.name} once per class, which is too slow "
                f"beyond {MOST_SMOOTHED_CLASSES} classes. Set it to 0, and smooth inside your loss."
            )
        return
    choices = {
        name: None for head in heads for name in (CLASS_LOSSES if head.target.classes else NUMBER_LOSSES)
    }
    name = LOSS_SPELLINGS.get(code.name, code.name)
    if name in PLAIN_LOSSES and code.arguments:
        raise refusal(f"train.loss.{next(iter(code.arguments))}", f"{name} takes no arguments")
    if name not in choices:
        raise GradbookError(
            f'params.yaml: train.loss is "{code.name}", which is no loss for this {params.task}. '
            f"{suggestion(code.name, [*choices, 'module:name'])}"
        )


def _check_classes(params: Params, heads: Sequence[Head]) -> None:
    model, train = params.model, params.train
    if not heads:
        unused = [f"train.{key}" for key in train.changed("label_smoothing", "class_weight")]
        unused += [f"model.{key}" for key in model.changed("positive_class", "min_recall", "min_precision")]
        if unused:
            raise refusal(unused[0], "numbers have no classes", ["train.loss (mse, mae or huber)"])
        return

    classes = list(dict.fromkeys(name for head in heads for name in head.target.classes))
    named = (
        [("train.class_weight", name) for name in train.class_weight]
        if isinstance(train.class_weight, dict)
        else []
    )
    if model.positive_class is not None:
        named.append(("model.positive_class", model.positive_class))
    for key, name in named:
        if all(head.position(name) is None for head in heads):
            raise GradbookError(f'params.yaml: {key}: "{name}" is no class. {suggestion(str(name), classes)}')
    if isinstance(train.class_weight, dict) and min(train.class_weight.values(), default=0) < 0:
        raise GradbookError("params.yaml: train.class_weight: a weight must be 0 or more.")
    if model.has_threshold and model.positive_class is None:
        for head in heads:
            names = head.target.classes
            if head.target.kind == "class" and not (
                len(names) == 2 and names[1].lower() in ("1", "true", "yes")
            ):
                raise GradbookError(
                    "params.yaml: a threshold needs the class to catch. Set model.positive_class. "
                    f"{suggestion('', names)}"
                )
