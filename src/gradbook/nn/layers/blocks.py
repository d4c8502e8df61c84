"""The blocks of ResNet and Inception, for images with channels last."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn.initializers import He
from gradbook.nn.layers.augmentation import check_choice
from gradbook.nn.layers.by_name import NORMALIZATIONS, activation_layer, normalization_layer

Shape = tuple[Any, ...]


class _Chain(keras.Layer):
    """Layers in a row. Unlike `keras.Sequential`, it is no model, so it builds no graph of its own."""

    def __init__(self, steps: Sequence[keras.Layer], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.steps = list(steps)

    def build(self, input_shape: Shape) -> None:
        for step in self.steps:
            if not step.built:
                step.build(input_shape)
            input_shape = step.compute_output_shape(input_shape)

    def call(self, x: Any, training: bool | None = None) -> Any:
        for step in self.steps:
            x = step(x, training=training)
        return x


class _Block(keras.Layer):
    """Convolutions that share one normalization, activation and initializer."""

    def __init__(
        self,
        normalization: str | None = "batch",
        activation: str = "relu",
        freeze_statistics: bool = False,
        kernel_initializer: Any = None,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice("normalization", normalization, (*NORMALIZATIONS, None))
        self.input_spec = keras.InputSpec(ndim=4)
        self.normalization = normalization
        self.activation = activation
        self.freeze_statistics = freeze_statistics
        self.kernel_initializer = keras.initializers.get(kernel_initializer or He())
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    @property
    def _inherited(self) -> dict[str, Any]:
        return {"dtype": self.dtype_policy, "trainable": self.trainable}

    def _conv(self, channels: int, size: int, strides: int = 1, activate: bool = True) -> list[keras.Layer]:
        steps: list[keras.Layer] = []
        # With a stride, "same" pads one side more than the other, which PyTorch's weights do not expect.
        if strides > 1 and size > 1:
            steps.append(keras.layers.ZeroPadding2D(size // 2, "channels_last", **self._inherited))
        # A copy for each, since one instance of a Keras initializer repeats its draw.
        initializer = self.kernel_initializer.from_config(self.kernel_initializer.get_config())
        steps.append(
            keras.layers.Conv2D(
                channels,
                size,
                strides,
                "same" if strides == 1 else "valid",
                "channels_last",
                use_bias=not self.normalization,
                kernel_initializer=initializer,
                kernel_regularizer=self.kernel_regularizer,
                **self._inherited,
            )
        )
        if self.normalization:
            shape = (None, None, None, channels)
            steps.append(
                normalization_layer(self.normalization, shape, self.freeze_statistics, **self._inherited)
            )
        return [*steps, self._activation()] if activate else steps

    def _activation(self) -> keras.Layer:
        return activation_layer(self.activation, (None,) * 4, **self._inherited)

    def _chain(self, steps: Sequence[keras.Layer], input_shape: Shape) -> _Chain:
        chain = _Chain(steps, **self._inherited)
        chain.build(input_shape)
        return chain

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "normalization": self.normalization,
            "activation": self.activation,
            "freeze_statistics": self.freeze_statistics,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }


@keras.saving.register_keras_serializable("gradbook")
class ResidualBlock(_Block):
    """Two 3×3 convolutions that learn what to add to their input.

        y = activation(F(x) + x)

    Where `filters` or `strides` change the shape, x goes through a 1×1 projection. With `bottleneck=n`,
    F is 1×1 down to n channels, 3×3, and 1×1 up to `filters`; the stride is on the 3×3, as in PyTorch,
    where the paper has it on the first 1×1. `skip=False` leaves activation(F(x)), the paper's plain
    network. `normalization` is "batch", "layer", "instance", "group" or None.

    >>> ResidualBlock(8, strides=2)(ops.ones((1, 6, 6, 4))).shape == (1, 3, 3, 8)
    True

    Reference: He et al., CVPR 2016.
    """

    def __init__(
        self, filters: int, strides: int = 1, bottleneck: int | None = None, skip: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if min(filters, strides, 1 if bottleneck is None else bottleneck) < 1:
            raise ValueError(
                f"`filters`, `strides` and `bottleneck` must be 1 or more, but are {filters}, {strides} "
                f"and {bottleneck}."
            )
        self.filters = filters
        self.strides = strides
        self.bottleneck = bottleneck
        self.skip = skip

    def build(self, input_shape: Shape) -> None:
        if self.bottleneck:
            steps = self._conv(self.bottleneck, 1) + self._conv(self.bottleneck, 3, self.strides)
        else:
            steps = self._conv(self.filters, 3, self.strides)
        steps += self._conv(self.filters, 1 if self.bottleneck else 3, activate=False)
        self.residual = self._chain(steps, input_shape)
        projects = self.skip and (self.strides > 1 or input_shape[-1] != self.filters)
        projection = self._conv(self.filters, 1, self.strides, activate=False) if projects else []
        self.shortcut = self._chain(projection, input_shape)
        self.ending = self._chain([self._activation()], self.compute_output_shape(input_shape))

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        y = self.residual(inputs, training=training)
        return self.ending(y + self.shortcut(inputs, training=training) if self.skip else y)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        sides = (side and -(-side // self.strides) for side in input_shape[1:3])
        return (input_shape[0], *sides, self.filters)

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "strides", "bottleneck", "skip")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("gradbook")
class InceptionBlock(_Block):
    """Four views of the input, side by side along the channels.

        1×1   |   1×1, 3×3   |   1×1, 5×5   |   3×3 max pooling, 1×1

    `filters` gives the four outputs' widths. `bottlenecks` gives those of the 1×1 convolutions before
    the 3×3 and the 5×5, which are what keeps the block cheap; by default, half of what each feeds.
    PyTorch's GoogLeNet has a 3×3 in place of the 5×5. The other arguments are ResidualBlock's.

    >>> block = InceptionBlock((64, 128, 32, 32), bottlenecks=(96, 16), normalization=None)
    >>> block.build((None, 28, 28, 192))
    >>> block.count_params()
    163696

    Reference: Szegedy et al., CVPR 2015.
    """

    def __init__(
        self, filters: Sequence[int], bottlenecks: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters = tuple(filters)
        self.bottlenecks = tuple(bottlenecks or (max(width // 2, 1) for width in self.filters[1:3]))
        if (len(self.filters), len(self.bottlenecks)) != (4, 2) or min(*self.filters, *self.bottlenecks) < 1:
            raise ValueError(
                f"`filters` takes four widths and `bottlenecks` two, each 1 or more, but they are {filters} "
                f"and {bottlenecks}."
            )

    def build(self, input_shape: Shape) -> None:
        one, three, five, pooled = self.filters
        pool = keras.layers.MaxPool2D(3, 1, "same", "channels_last", **self._inherited)
        branches = (
            self._conv(one, 1),
            self._conv(self.bottlenecks[0], 1) + self._conv(three, 3),
            self._conv(self.bottlenecks[1], 1) + self._conv(five, 5),
            [pool, *self._conv(pooled, 1)],
        )
        self.branches = [self._chain(steps, input_shape) for steps in branches]

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        return ops.concatenate([branch(inputs, training=training) for branch in self.branches], axis=-1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], sum(self.filters))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "bottlenecks": self.bottlenecks}
