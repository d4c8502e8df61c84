"""Normalization within each example, which is the same in training and evaluation."""

from typing import Any

import keras
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype


@keras.saving.register_keras_serializable("gradbook")
class LayerNorm(keras.layers.LayerNormalization):
    """Normalize each example, or each step of a sequence, over `axis`.

        y = γ·(x - μ) / √(σ² + ε) + β

    Keras's layer computes exactly this. PyTorch's does too, with ε = 1e-5 where ours is 1e-3.

    Reference: Ba, Kiros and Hinton, 2016.
    """


@keras.saving.register_keras_serializable("gradbook")
class GroupNorm(keras.layers.GroupNormalization):
    """Normalize each example over its positions and each of `groups` runs of channels.

        y = γ·(x - μ) / √(σ² + ε) + β,   with one γ and β per channel

    Masked positions stay out of μ and σ², so padding does not change a sequence's output; Keras
    counts them. PyTorch has no masks, puts channels first, and has ε = 1e-5 where ours is 1e-3.

    Reference: Wu and He, ECCV 2018.
    """

    def call(self, inputs: Any, mask: Any = None) -> Any:
        x = ops.cast(inputs, statistics_dtype(inputs.dtype))
        channels_last = self.axis % len(x.shape) == len(x.shape) - 1
        x = x if channels_last else ops.moveaxis(x, self.axis, -1)
        shape = ops.shape(x)
        channels, positions = shape[-1], 1
        for size in shape[1:-1]:
            positions = positions * size
        x = ops.reshape(x, (-1, positions, channels))
        if mask is not None:
            mask = ops.reshape(ops.cast(mask, "bool"), (-1, positions, 1))

        centred = x - self._group_mean(x, mask)
        scale = ops.rsqrt(self._group_mean(ops.square(centred), mask) + self.epsilon)
        y = centred * (scale * ops.cast(self.gamma, x.dtype) if self.scale else scale)
        y = ops.reshape(y + ops.cast(self.beta, x.dtype) if self.center else y, shape)
        return ops.cast(y if channels_last else ops.moveaxis(y, -1, self.axis), self.compute_dtype)

    def _group_mean(self, x: Any, mask: Any) -> Any:
        """(batch, positions, channels) to (batch, 1, channels), equal within each group."""
        if mask is None:
            mean = ops.mean(x, axis=1, keepdims=True)
        else:
            count = ops.sum(ops.cast(mask, x.dtype), axis=1, keepdims=True)
            mean = ops.sum(ops.where(mask, x, 0), axis=1, keepdims=True) / ops.maximum(count, 1)
        channels = x.shape[-1]
        width = channels // self.groups
        if width == 1:
            return mean
        groups = ops.mean(ops.reshape(mean, (-1, self.groups, width)), axis=-1, keepdims=True)
        return ops.reshape(ops.tile(groups, (1, 1, width)), (-1, 1, channels))


@keras.saving.register_keras_serializable("gradbook")
class InstanceNorm(GroupNorm):
    """Normalize each channel of each example over its positions: GroupNorm with a group per channel.

    Keras spells this `GroupNormalization(groups=-1)`. PyTorch's has no γ and β unless asked.

    Reference: Ulyanov, Vedaldi and Lempitsky, 2016.
    """

    def __init__(self, axis: int = -1, epsilon: float = 1e-3, *args: Any, **kwargs: Any) -> None:
        if kwargs.pop("groups", -1) != -1:
            raise ValueError("InstanceNorm has one group per channel. For fewer groups use GroupNorm.")
        super().__init__(-1, axis, epsilon, *args, **kwargs)

    def build(self, input_shape: Any) -> None:
        if len(input_shape) < 3:
            raise ValueError(
                f"InstanceNorm averages over positions, but inputs of shape {input_shape} have none, "
                "so every output would be β. Use LayerNorm or BatchNorm here."
            )
        super().build(input_shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"groups": -1}
