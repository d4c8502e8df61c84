"""The keys that shape a U-Net, for the tasks that use one."""

from gradbook.analysis.remedies import Remedies
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.tasks.keys import PARTS, dotted, refusal
from gradbook.tasks.network_keys import check_transfer

TRANSFER = ("fine_tune", "fine_tune_rate", "trim")
UNET_KEYS = PARTS | dotted(
    "model", ("architecture", "channels", "depth", "pretrained", "freeze_statistics", *TRANSFER)
)
PRETRAINED_STAGES = range(2, 6)


def unet_remedies(params: Params, side: int) -> Remedies:
    return Remedies(params, ["image"], [key.removeprefix("model.") for key in UNET_KEYS], image_side=side)


def validate_unet(params: Params) -> None:
    model = params.model
    if model.architecture not in ("auto", "unet"):
        raise GradbookError(
            f"params.yaml: model.architecture must be unet or auto for {params.task}. "
            "Shape it with model.channels, model.depth and model.pretrained."
        )
    if not model.pretrained and (unused := model.changed(*TRANSFER)):
        raise refusal(f"model.{unused[0]}", "nothing is pretrained", ["model.pretrained"])
    if model.pretrained and model.channels and len(model.channels) not in PRETRAINED_STAGES:
        raise GradbookError(
            "params.yaml: beside a pretrained ResNet, model.channels needs 2 to 5 widths: one for each of "
            "the strides 2, 4, 8, 16 and 32 that the U-Net is to reach."
        )
    check_transfer(params, may_normalize=True)
