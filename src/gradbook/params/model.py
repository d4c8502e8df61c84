"""The `augment` and `model` sections."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from gradbook.params.section import Section, key
from gradbook.params.user_code import UserCode


class AugmentParams(Section):
    shift: int = key(0, "move images by up to this many pixels", ge=0)
    flip: bool = key(False, "mirror images left to right; wrong for digits and text")
    rotation: float = key(0.0, "turn images by up to this many degrees", ge=0, le=180, rare=True)
    colour: float = key(0.0, "vary brightness and contrast by up to this share", ge=0, le=1, rare=True)
    cutout: int = key(0, "blank a square of this many pixels a side", ge=0, rare=True)
    noise: float = key(0.0, "mix noise into audio, up to this share of its loudness", ge=0, le=1, rare=True)
    speed: float = key(0.0, "play audio faster or slower by up to this share", ge=0, lt=1, rare=True)
    volume: float = key(
        0.0, "vary audio by up to this many dB; wrong where loudness is the label", ge=0, le=60, rare=True
    )


class ModelParams(Section):
    architecture: str | UserCode = key(
        "auto", "auto, linear, mlp, convnet, quicknet, tabm, ngrams, audionet, or module:name"
    )
    channels: list[PositiveInt] | None = key(
        None, "width of each convolution; null suits the input", rare=True
    )
    units: list[PositiveInt] | None = key(None, "width of each dense layer; null suits the input", rare=True)
    members: PositiveInt | None = key(None, "networks in tabm's ensemble", rare=True)
    embedding: PositiveInt | None = key(None, "width of each column's or subword's vector", rare=True)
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
    positive_class: str | bool | int | None = key(
        None, "the class to catch: precision, recall and the threshold are about it", rare=True
    )
    min_recall: float | None = key(
        None, "choose the threshold on dev that catches this share of it", gt=0, le=1, rare=True
    )
    min_precision: float | None = key(
        None, "choose the threshold on dev at which this share of alarms is right", gt=0, le=1, rare=True
    )

    @property
    def has_threshold(self) -> bool:
        return self.min_recall is not None or self.min_precision is not None

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if self.min_recall is not None and self.min_precision is not None:
            raise ValueError("one threshold cannot promise both min_recall and min_precision; keep one")
        return self
