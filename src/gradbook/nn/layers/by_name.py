"""Normalizations and activations from the names that blocks and params.yaml give them."""

from collections.abc import Sequence
from typing import Any

import keras

from gradbook.nn.layers.batch_norm import BatchNorm
from gradbook.nn.layers.example_norms import GroupNorm, InstanceNorm, LayerNorm
from gradbook.nn.layers.prelu import PReLU

NORMALIZATIONS = ("batch", "layer", "instance", "group")


def normalization_layer(
    name: str, shape: Sequence[Any], freeze_statistics: bool = False, **options: Any
) -> keras.Layer:
    """For inputs of `shape`, with channels last."""
    if name == "batch":
        return BatchNorm(epsilon=1e-5, synchronized=True, freeze_statistics=freeze_statistics, **options)
    if name == "group":
        channels = shape[-1]
        groups = max(n for n in range(1, 9) if channels % n == 0 and n <= max(channels // 4, 1))
        return GroupNorm(groups, **options)
    # A vector has no positions for instance norm to average over.
    return InstanceNorm(**options) if name == "instance" and len(shape) > 2 else LayerNorm(**options)


def activation_layer(name: str, shape: Sequence[Any], **options: Any) -> keras.Layer:
    """Any of Keras's activations, or "prelu" with one slope per channel."""
    if name == "prelu":
        return PReLU(shared_axes=list(range(1, len(shape) - 1)) or None, **options)
    return keras.layers.Activation(name, **options)
