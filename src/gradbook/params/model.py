"""The `augment` and `model` sections."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from gradbook.params.encoders import TEXT_ENCODERS
from gradbook.params.families import FamilyAugment, FamilyModel
from gradbook.params.section import Section, key
from gradbook.params.user_code import UserCode


class SharedAugment(Section):
    shift: int = key(0, "move images by up to this many pixels", ge=0)
    flip: bool = key(False, "mirror images left to right; wrong for digits and text")
    crop: float = key(0.0, "cut up to this share off each side's length, and zoom in", ge=0, lt=1, rare=True)
    rotation: float = key(0.0, "turn images by up to this many degrees", ge=0, le=180, rare=True)
    colour: float = key(0.0, "vary brightness and contrast by up to this share", ge=0, le=1, rare=True)
    cutout: int = key(0, "blank a square of this many pixels a side", ge=0, rare=True)
    mixup: float = key(
        0.0, "blend pairs of images and labels by Beta(α, α); try 0.2", ge=0, le=100, rare=True
    )
    adversarial: float = key(
        0.0, "train on attacked images: ε, as a share of the pixels' range", ge=0, le=1, rare=True
    )
    adversarial_steps: int = key(5, "steps of that attack; one is quick, but may not hold", ge=1, rare=True)
    adversarial_share: float = key(1.0, "share of each batch that is attacked", gt=0, le=1, rare=True)
    noise: float = key(
        0.0,
        "noise to mix into audio, as a share of its loudness; or its deviation, for a denoising autoencoder",
        ge=0,
        le=1,
        rare=True,
    )
    speed: float = key(0.0, "play audio faster or slower by up to this share", ge=0, lt=1, rare=True)
    volume: float = key(
        0.0, "vary audio by up to this many dB; wrong where loudness is the label", ge=0, le=60, rare=True
    )

    @model_validator(mode="after")
    def _attack_is_on(self) -> Self:
        for name in ("adversarial_steps", "adversarial_share"):
            if not self.adversarial and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} would be ignored; set augment.adversarial too, or remove it")
        return self


class AugmentParams(FamilyAugment, SharedAugment):
    pass


class SharedModel(Section):
    architecture: str | UserCode = key(
        "auto",
        "auto, linear, mlp, convnet, quicknet, lenet5, alexnet, vgg, inception, resnet, tabm, ngrams, "
        "audionet, average, convolution, rnn, gru, lstm, birnn, bigru, bilstm, transformer, unet, "
        "attention, encoder_decoder, or module:name",
    )
    channels: list[PositiveInt] | None = key(
        None, "width of each convolution or stage; null suits the input", rare=True
    )
    depth: PositiveInt | list[PositiveInt] | None = key(
        None, "layers of a sequence network, or of each stage of vgg, inception or resnet", rare=True
    )
    skip_connections: bool = key(True, "false turns resnet into a plain network", rare=True)
    bottleneck: bool = key(False, "give resnet the three-layer blocks of ResNet-50", rare=True)
    whitening: bool = key(
        False, "start vgg, inception or resnet from whitened patches at half size", rare=True
    )
    units: list[PositiveInt] | None = key(None, "width of each dense layer; null suits the input", rare=True)
    members: PositiveInt | None = key(None, "networks in tabm's ensemble", rare=True)
    heads: PositiveInt | None = key(None, "attention heads in each Transformer block", rare=True)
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
    initializer_scale: float = key(
        1.0, "multiplies the first weights; 0 starts them all at zero", ge=0, rare=True
    )
    standardize: bool = key(True, "false feeds images and clips to the network as they are", rare=True)
    pretrained: str | None = key(
        None,
        "a timm ResNet or a BERT, by its Hugging Face name or as a folder; word vectors; or earlier models",
        min_length=1,
    )
    trim: bool = key(
        False, "leave off its last blocks, which are the most bound to its old classes", rare=True
    )
    root_features: bool = key(False, "give the head the square roots of its features", rare=True)
    fine_tune: NonNegativeInt | Literal["all"] = key(
        0, "how many of its last blocks or layers learn, or all; 0 freezes it", rare=True
    )
    fine_tune_rate: float = key(0.1, "their share of train.learning_rate", gt=0, rare=True)
    freeze_statistics: bool | None = key(
        None, "keep batch norm's running statistics as they are; null keeps pretrained ones", rare=True
    )
    average_flips: bool = key(False, "answer with the mean over each image and its mirror image", rare=True)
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

    @property
    def pretrained_folder(self) -> str | None:
        """`pretrained`, unless it is a name on the hub: timm's, a known encoder's, or one with a commit."""
        on_hub = re.fullmatch(r"timm/[\w.-]+|\w[\w.-]*/[\w.-]+@[0-9a-f]{40}", self.pretrained or "")
        return None if on_hub or self.pretrained in TEXT_ENCODERS else self.pretrained

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if isinstance(self.depth, list) and len(self.depth) != len(self.channels or ()):
            raise ValueError("a list in depth needs one entry for each in channels; or give one number")
        if self.pretrained_folder and Path(self.pretrained_folder).resolve() == Path("models").resolve():
            raise ValueError("training replaces models, so pretrained needs a copy: `cp -r models earlier`")
        return self

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if self.min_recall is not None and self.min_precision is not None:
            raise ValueError("one threshold cannot promise both min_recall and min_precision; keep one")
        return self


class ModelParams(FamilyModel, SharedModel):
    pass
