"""The blocks that architectures are made of, as params.yaml configures them."""

from collections.abc import Sequence
from typing import Any

import keras

from gradbook.features.schema import Feature
from gradbook.nn import initializers, layers, regularizers
from gradbook.nn.layers.by_name import activation_layer, normalization_layer
from gradbook.params import Params

Tensor = Any

_INITIALIZERS = {"he": initializers.He, "xavier": initializers.Xavier, "lecun": initializers.LeCun}
_INCREASING = ("relu", "leaky_relu", "tanh", "sigmoid", "linear")


class Parts:
    def __init__(self, params: Params, examples: int) -> None:
        self.params = params
        self.model = params.model
        self._examples = examples
        self._normalization = None if self.model.normalization == "none" else self.model.normalization

    def standardize(self, x: Tensor, feature: Feature) -> Tensor:
        """An image or a clip as floats, by the mean and variance of train. Other inputs stay as they are."""
        if not feature.mean:
            return x
        if not self.model.standardize:
            return keras.layers.Rescaling(1.0)(x)
        return layers.Standardize(mean=feature.mean, variance=feature.variance)(x)

    def dense(self, x: Tensor, units: int) -> Tensor:
        x = keras.layers.Dense(units, use_bias=not self._normalization, **self.kernel_options())(x)
        return self.activate(self.normalize(x))

    def conv(
        self,
        x: Tensor,
        channels: int,
        size: int = 3,
        stride: int = 1,
        pool: bool = False,
        padding: str = "same",
    ) -> Tensor:
        """A convolution over (batch, length, channels) or (batch, height, width, channels)."""
        is_image = len(x.shape) == 4
        convolution = keras.layers.Conv2D if is_image else keras.layers.Conv1D
        x = convolution(
            channels, size, stride, padding, use_bias=not self._normalization, **self.kernel_options()
        )(x)
        x = self.normalize(x)
        if not pool:
            return self.activate(x)
        halve = (keras.layers.MaxPool2D if is_image else keras.layers.MaxPool1D)(2, padding="same")
        # An increasing function commutes with max, and after pooling it has less to do.
        return self.activate(halve(x)) if self.model.activation in _INCREASING else halve(self.activate(x))

    def normalize(self, x: Tensor) -> Tensor:
        if not self._normalization:
            return x
        return normalization_layer(self._normalization, x.shape, self._freezes_statistics)(x)

    def activate(self, x: Tensor) -> Tensor:
        return activation_layer(self.model.activation, x.shape)(x)

    def classifier(self, x: Tensor, usual_units: Sequence[int]) -> Tensor:
        """The dense layers of `model.units`, each with dropout, on all the values of `x`."""
        x = keras.layers.Flatten()(x) if len(x.shape) > 2 else x
        for units in usual_units if self.model.units is None else self.model.units:
            x = self.dropout(self.dense(x, units))
        return x

    def pooled(self, x: Tensor) -> Tensor:
        """The mean of each channel, with dropout. Unless `model.units` says so, no dense layer follows."""
        return self.classifier(self.dropout(keras.layers.GlobalAveragePooling2D()(x)), ())

    def stages(self, usual_channels: Sequence[int], usual_depth: int) -> list[tuple[int, int]]:
        """The width and the depth of each stage."""
        channels, depth = self.model.channels or usual_channels, self.model.depth or usual_depth
        return list(zip(channels, depth if isinstance(depth, list) else [depth] * len(channels), strict=True))

    def block_options(self) -> dict[str, Any]:
        """For a residual or Inception block."""
        options = self.kernel_options()
        return {
            "normalization": self._normalization,
            "activation": self.model.activation,
            "freeze_statistics": self._freezes_statistics,
            "kernel_initializer": options["kernel_initializer"],
            "kernel_regularizer": options["kernel_regularizer"],
        }

    @property
    def _freezes_statistics(self) -> bool:
        """Beside a pretrained network the key is about that one, since new layers have no statistics yet."""
        return bool(self.model.freeze_statistics) and not self.model.pretrained

    def dropout(self, x: Tensor) -> Tensor:
        if not self.model.dropout:
            return x
        kind = self.model.dropout_kind
        return layers.Dropout(self.model.dropout, inverted=kind != "original", spatial=kind == "spatial")(x)

    def head(self, x: Tensor, units: int, name: str) -> Tensor:
        """Logits or numbers, always in float32."""
        return keras.layers.Dense(units, name=name, dtype="float32", **self.kernel_options(head=True))(x)

    def kernel_options(self, head: bool = False) -> dict[str, Any]:
        train = self.params.train
        l1 = 0.0 if train.proximal else train.l1
        penalty: Any = None
        if l1 and train.l2:
            penalty = keras.regularizers.L1L2(l1 / self._examples, train.l2 / self._examples)
        elif l1 or train.l2:
            penalty = (regularizers.L1 if l1 else regularizers.L2)(l1 or train.l2, self._examples)
        return {
            "kernel_initializer": self._initializer(head),
            "kernel_regularizer": penalty,
            "kernel_constraint": regularizers.MaxNorm(train.max_norm) if train.max_norm else None,
        }

    def _initializer(self, head: bool) -> Any:
        family, _, uniform = self.model.initializer.partition("_")
        # He's factor of two makes up for a ReLU that follows, and none follows the head.
        usual = _INITIALIZERS["lecun" if head and family == "he" else family](
            distribution=uniform or "normal"
        )
        if (factor := self.model.initializer_scale) == 1:
            return usual
        if not factor:
            return "zeros"
        return keras.initializers.VarianceScaling(
            usual.scale * factor**2, usual.mode, uniform or "untruncated_normal"
        )
