"""Refusing the keys that this loss and network would ignore."""

from collections.abc import Sequence

from gradbook.errors import GradbookError, suggestion
from gradbook.features.schema import Feature
from gradbook.networks.catalog import SHAPING_KEYS
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.user_code import UserCode
from gradbook.tasks.keys import PARTS, SPLITTING, dotted, refusal
from gradbook.tasks.network_keys import check_network

LOSSES = {
    "triplet": ("mining", "margin"),
    "contrastive": ("margin",),
    "pair_classifier": (),
}  # and their keys
KEYS = (
    SPLITTING
    | PARTS
    | dotted("data", "image_size image_channels manual_dir media target label_map")
    | dotted("data", "sheet encoding delimiter header decimal date_order missing columns")
    | dotted("augment", "shift flip crop rotation colour cutout distortion turned_identities")
    | dotted("model", [*SHAPING_KEYS, "architecture", "pretrained", "freeze_statistics"])
    | dotted("train", "loss mining margin images_per_identity")
)


def loss_code(params: Params) -> UserCode:
    return UserCode.of(params.train.loss or "triplet")


def check_keys(params: Params, features: Sequence[Feature]) -> None:
    check_network(with_changes(params, {"model.embedding": None}), features)  # every network ends in one
    train, code = params.train, loss_code(params)
    if not code.module and code.name not in LOSSES:
        raise GradbookError(
            f'params.yaml: train.loss is "{code.name}", which is no loss for verification. '
            f"{suggestion(code.name, [*LOSSES, 'module:name'])}"
        )
    heeded = LOSSES.get(code.name, ())
    for key in [] if code.module else code.arguments:
        raise refusal(f"train.loss.{key}", f"{code.name} takes no arguments", [f"train.{k}" for k in heeded])
    for key in train.changed(*sorted({"mining", "margin"} - {*heeded})):
        raise refusal(f"train.{key}", f"{code.name} has no use for it")
    if train.batch_size < 2 * train.images_per_identity:
        raise GradbookError(
            f"params.yaml: a batch needs two identities of {train.images_per_identity} images each. Raise "
            f"train.batch_size to {2 * train.images_per_identity}, or lower train.images_per_identity."
        )
    if params.augment.flip and params.augment.turned_identities:
        raise GradbookError(
            "params.yaml: under augment.flip a mirror image is the same identity, and under "
            "augment.turned_identities it is another. Keep one of them."
        )
