"""Refusing the keys of `model` that the chosen architecture, or a frozen network, would ignore."""

from collections.abc import Collection, Sequence

from gradbook.errors import GradbookError
from gradbook.features.pretrained_text import EncoderText, WordText
from gradbook.features.schema import Feature
from gradbook.networks.catalog import (
    ARCHITECTURES,
    SEQUENCE_ENCODERS,
    SHAPING_KEYS,
    attention_heads,
    choose_architectures,
    user_architecture,
)
from gradbook.params import Params
from gradbook.tasks.keys import refusal


def check_network(params: Params, features: Sequence[Feature]) -> None:
    unused = params.model.changed(*SHAPING_KEYS)
    if params.model.normalization in (None, "none"):
        unused.remove("normalization")  # true of every network that ignores the key
    has_own_scale = params.model.pretrained and any(feature.kind == "image" for feature in features)
    if not params.model.standardize and (has_own_scale or not any(feature.mean for feature in features)):
        raise refusal("model.standardize", "it is for images and clips that are learnt from scratch")
    if code := user_architecture(params.model):
        unused += params.model.changed("pretrained", "freeze_statistics")
        if unused:
            raise refusal(
                f"model.{unused[0]}",
                f"{code.name} builds the network",
                [f"an argument of your own: `architecture: {{name: {code.name}, {unused[0]}: ...}}`"],
            )
        return
    names = choose_architectures(params.model, features).values()
    heeded = dict.fromkeys(key for name in names for key in ARCHITECTURES[name].keys)
    if any(isinstance(feature, WordText) for feature in features):
        heeded["fine_tune"] = None
    if ignored := [key for key in unused if key not in heeded]:
        sizes = [f"model.{key}" for key in heeded if key in ("channels", "units", "embedding")]
        raise refusal(
            f"model.{ignored[0]}",
            f"{' with '.join(names)} has no use for it",
            sizes or ["model.architecture"],
        )
    check_sequence_keys(params, features, names)
    check_transfer(params, "normalization" in heeded)


def check_transfer(params: Params, may_normalize: bool) -> None:
    model = params.model
    if not model.pretrained:
        if model.freeze_statistics and not (may_normalize and model.normalization == "batch"):
            raise refusal("model.freeze_statistics", "the network has no batch norm")
    elif not model.fine_tune and (model.freeze_statistics is False or model.changed("fine_tune_rate")):
        key = "freeze_statistics" if model.freeze_statistics is False else "fine_tune_rate"
        raise refusal(f"model.{key}", "the pretrained network is frozen", ["model.fine_tune"])


def check_sequence_keys(params: Params, features: Sequence[Feature], names: Collection[str]) -> None:
    """Of the sequence encoders among `names`, and of the pretrained texts among `features`."""
    model = params.model
    if "transformer" in names:
        attention_heads(model)
    if isinstance(model.depth, list) and not set(names).isdisjoint(SEQUENCE_ENCODERS):
        raise GradbookError("params.yaml: model.depth counts the layers of this encoder. Give one number.")
    for feature in features:
        if isinstance(feature, EncoderText | WordText) and model.freeze_statistics is not None:
            raise refusal("model.freeze_statistics", "what is pretrained has no batch norm")
        if isinstance(feature, EncoderText) and params.data.changed("vocabulary"):
            raise refusal("data.vocabulary", "the pretrained encoder has its own")
