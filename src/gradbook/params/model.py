"""The `augment` and `model` sections."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from gradbook.params.section import Section, key
from gradbook.params.user_code import UserCode


class AugmentParams(Section):
    shift: int = key(0, "move images by up to this many pixels", ge=0)
    flip: bool = key(False, "mirror images left to right; wrong for digits and text")
    crop: float = key(0.0, "zoom into a random window, up to this share smaller", ge=0, lt=1, rare=True)
    rotation: float = key(0.0, "turn images by up to this many degrees", ge=0, le=180, rare=True)
    colour: float = key(0.0, "vary brightness and contrast by up to this share", ge=0, le=1, rare=True)
    cutout: int = key(0, "blank a square of this many pixels a side", ge=0, rare=True)


class ModelParams(Section):
    architecture: str | UserCode = key("convnet", "mlp, convnet, or module:name")
    channels: list[PositiveInt] | None = key(
        None, "width of each convolution; null suits the input", rare=True
    )
    units: list[PositiveInt] | None = key(None, "width of each dense layer; null suits the input", rare=True)
    activation: Literal["relu", "leaky_relu", "prelu", "gelu", "silu", "tanh", "sigmoid", "linear"] = key(
        "relu", "relu, leaky_relu, prelu, gelu, silu, tanh, sigmoid or linear", rare=True
    )
    dropout: Annotated[float, Field(ge=0, lt=1)] = key(0.1, "share of hidden units dropped while training")
    dropout_kind: Literal["inverted", "original", "spatial"] = key(
        "inverted", "inverted, original (scales at test time) or spatial (whole channels)", rare=True
    )
    normalization: Literal["batch", "layer", "instance", "group", "none"] | None = key(
        "batch", "batch, layer, instance, group or none"
    )
    initializer: Literal["he", "xavier", "lecun", "he_uniform", "xavier_uniform", "lecun_uniform"] = key(
        "he", "he, xavier or lecun; add _uniform for the uniform form"
    )
    pretrained: None = key(None, "weights to start from; only null for now")
