"""The blocks that architectures are made of, as params.yaml configures them."""

from typing import Any

import keras

from gradbook.nn import initializers, layers, regularizers
from gradbook.params import Params

Tensor = Any

_INITIALIZERS = {"he": initializers.He, "xavier": initializers.Xavier, "lecun": initializers.LeCun}
_INCREASING = ("relu", "leaky_relu", "tanh", "sigmoid", "linear")


class Parts:
    def __init__(self, params: Params, examples: int) -> None:
        self.params = params
        self.model = params.model
        self._examples = examples
        self._normalizes = self.model.normalization not in (None, "none")

    def dense(self, x: Tensor, units: int) -> Tensor:
        x = keras.layers.Dense(units, use_bias=not self._normalizes, **self.kernel_options())(x)
        return self.activate(self.normalize(x))

    def conv(self, x: Tensor, channels: int, size: int = 3, stride: int = 1, pool: bool = False) -> Tensor:
        """A convolution over (batch, length, channels) or (batch, height, width, channels)."""
        is_image = len(x.shape) == 4
        convolution = keras.layers.Conv2D if is_image else keras.layers.Conv1D
        x = convolution(
            channels, size, stride, "same", use_bias=not self._normalizes, **self.kernel_options()
        )(x)
        x = self.normalize(x)
        if not pool:
            return self.activate(x)
        halve = (keras.layers.MaxPool2D if is_image else keras.layers.MaxPool1D)(2, padding="same")
        # An increasing function commutes with max, and after pooling it has less to do.
        return self.activate(halve(x)) if self.model.activation in _INCREASING else halve(self.activate(x))

    def normalize(self, x: Tensor) -> Tensor:
        kind = self.model.normalization
        if kind == "batch":
            return layers.BatchNorm(epsilon=1e-5, synchronized=True)(x)
        if kind == "group":
            channels = x.shape[-1]
            groups = max(
                count for count in range(1, 9) if channels % count == 0 and count <= max(channels // 4, 1)
            )
            return layers.GroupNorm(groups)(x)
        if kind == "instance" and len(x.shape) > 2:
            return layers.InstanceNorm()(x)
        # A vector has no positions for instance norm to average over.
        return layers.LayerNorm()(x) if self._normalizes else x

    def activate(self, x: Tensor) -> Tensor:
        if self.model.activation == "prelu":
            return layers.PReLU(shared_axes=list(range(1, len(x.shape) - 1)) or None)(x)
        return keras.layers.Activation(self.model.activation)(x)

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
        family, _, uniform = self.model.initializer.partition("_")
        # He's factor of two makes up for a ReLU that follows, and none follows the head.
        initializer = _INITIALIZERS["lecun" if head and family == "he" else family]
        l1 = 0.0 if train.proximal else train.l1
        penalty: Any = None
        if l1 and train.l2:
            penalty = keras.regularizers.L1L2(l1 / self._examples, train.l2 / self._examples)
        elif l1 or train.l2:
            penalty = (regularizers.L1 if l1 else regularizers.L2)(l1 or train.l2, self._examples)
        return {
            "kernel_initializer": initializer(distribution=uniform or "normal"),
            "kernel_regularizer": penalty,
            "kernel_constraint": regularizers.MaxNorm(train.max_norm) if train.max_norm else None,
        }
