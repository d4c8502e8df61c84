"""Layers. Each takes the arguments of the Keras layer that it stands in for."""

from gradbook.nn.layers.augmentation import RandomBrightness, RandomContrast, RandomCutout
from gradbook.nn.layers.batch_norm import BatchNorm
from gradbook.nn.layers.blocks import InceptionBlock, ResidualBlock
from gradbook.nn.layers.columns import ColumnEmbedding, MemberScale, PiecewiseLinear
from gradbook.nn.layers.dropout import Dropout
from gradbook.nn.layers.example_norms import GroupNorm, InstanceNorm, LayerNorm
from gradbook.nn.layers.geometry import RandomCrop, RandomFlip, RandomResizedCrop, RandomRotation, RandomShift
from gradbook.nn.layers.mixup import Mixup
from gradbook.nn.layers.ngram_bag import NgramBag
from gradbook.nn.layers.power_norm import SignedRoot
from gradbook.nn.layers.prelu import PReLU
from gradbook.nn.layers.standardize import Standardize

__all__ = [
    "BatchNorm",
    "ColumnEmbedding",
    "Dropout",
    "GroupNorm",
    "InceptionBlock",
    "InstanceNorm",
    "LayerNorm",
    "MemberScale",
    "Mixup",
    "NgramBag",
    "PReLU",
    "PiecewiseLinear",
    "RandomBrightness",
    "RandomContrast",
    "RandomCrop",
    "RandomCutout",
    "RandomFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShift",
    "ResidualBlock",
    "SignedRoot",
    "Standardize",
]
