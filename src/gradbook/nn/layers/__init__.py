"""Layers. Each takes the arguments of the Keras layer that it stands in for."""

from gradbook.nn.layers.attention import AdditiveAttention
from gradbook.nn.layers.augmentation import RandomBrightness, RandomContrast, RandomCutout
from gradbook.nn.layers.batch_norm import BatchNorm
from gradbook.nn.layers.blocks import InceptionBlock, ResidualBlock
from gradbook.nn.layers.boxes import DecodeBoxes, RandomBoxWarp
from gradbook.nn.layers.columns import ColumnEmbedding, MemberScale, PiecewiseLinear
from gradbook.nn.layers.corruption import Corruption
from gradbook.nn.layers.distortion import RandomDistortion, RandomTurns
from gradbook.nn.layers.dropout import Dropout
from gradbook.nn.layers.example_norms import GroupNorm, InstanceNorm, LayerNorm
from gradbook.nn.layers.geometry import RandomCrop, RandomFlip, RandomResizedCrop, RandomRotation, RandomShift
from gradbook.nn.layers.mixup import Mixup
from gradbook.nn.layers.ngram_bag import NgramBag
from gradbook.nn.layers.noise import LatentNoise
from gradbook.nn.layers.padding import MaskedPooling, PickSteps, RealSteps, ZeroPadded
from gradbook.nn.layers.power_norm import SignedRoot
from gradbook.nn.layers.prelu import PReLU
from gradbook.nn.layers.recent_tokens import NgramEmbedding, TokenShift
from gradbook.nn.layers.recurrent import RecurrentStack
from gradbook.nn.layers.siamese import PairClassifier, UnitNorm
from gradbook.nn.layers.skips import CropLike
from gradbook.nn.layers.standardize import Standardize
from gradbook.nn.layers.tint import RandomTint
from gradbook.nn.layers.token_embeddings import PositionEmbedding, TiedEmbedding
from gradbook.nn.layers.transformer import TransformerBlock

__all__ = [
    "AdditiveAttention",
    "BatchNorm",
    "ColumnEmbedding",
    "Corruption",
    "CropLike",
    "DecodeBoxes",
    "Dropout",
    "GroupNorm",
    "InceptionBlock",
    "InstanceNorm",
    "LatentNoise",
    "LayerNorm",
    "MaskedPooling",
    "MemberScale",
    "Mixup",
    "NgramBag",
    "NgramEmbedding",
    "PReLU",
    "PairClassifier",
    "PickSteps",
    "PiecewiseLinear",
    "PositionEmbedding",
    "RandomBoxWarp",
    "RandomBrightness",
    "RandomContrast",
    "RandomCrop",
    "RandomCutout",
    "RandomDistortion",
    "RandomFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShift",
    "RandomTint",
    "RandomTurns",
    "RealSteps",
    "RecurrentStack",
    "ResidualBlock",
    "SignedRoot",
    "Standardize",
    "TiedEmbedding",
    "TokenShift",
    "TransformerBlock",
    "UnitNorm",
    "ZeroPadded",
]
