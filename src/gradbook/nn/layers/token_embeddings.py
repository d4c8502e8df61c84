"""Vectors for tokens and for their positions."""

from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.initializers import LeCun
from gradbook.nn.layers.attention import position_angles

Tensor = Any


@keras.saving.register_keras_serializable("gradbook")
class TiedEmbedding(keras.Layer):
    """One table E that turns token ids into vectors and, with `reverse=True`, vectors into logits.

        x = √width · E[id]            z = h·Eᵀ

    E starts with variance 1 / width, so that both x and z start with variance 1.

    >>> table = TiedEmbedding(vocabulary=10, width=4)
    >>> tuple(table(table(ops.array([[1, 2, 3]])), reverse=True).shape)
    (1, 3, 10)

    Reference: Press and Wolf, EACL 2017.
    """

    def __init__(self, vocabulary: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary = vocabulary
        self.width = width

    def build(self, inputs_shape: Any = None) -> None:
        initializer = LeCun(input_axes=[1], output_axes=[0])
        self.embeddings = self.add_weight((self.vocabulary, self.width), initializer, name="embeddings")

    def call(self, inputs: Tensor, reverse: bool = False) -> Tensor:
        table = ops.convert_to_tensor(self.embeddings)
        if not reverse:
            return kernels.gather(table, ops.cast(inputs, "int32")) * self.width**0.5
        logits = ops.matmul(ops.reshape(inputs, (-1, self.width)), ops.transpose(table))
        return ops.reshape(logits, (*ops.shape(inputs)[:-1], self.vocabulary))

    def compute_output_spec(self, inputs: Any, reverse: bool = False) -> keras.KerasTensor:
        shape = (*inputs.shape[:-1], self.vocabulary) if reverse else (*inputs.shape, self.width)
        return keras.KerasTensor(shape, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary": self.vocabulary, "width": self.width}


@keras.saving.register_keras_serializable("gradbook")
class PositionEmbedding(keras.Layer):
    """Add a vector to each step of (batch, length, width) that says where it stands, counting from `start`.

    With `length`, the vectors of that many positions are learned. Without, there is no limit, and

        p[t, 2i] = sin(t / 10000^(2i/width)),   p[t, 2i + 1] = cos(t / 10000^(2i/width))

    >>> ops.convert_to_numpy(PositionEmbedding()(ops.zeros((1, 1, 4)))).tolist()
    [[[0.0, 1.0, 0.0, 1.0]]]

    Reference: Vaswani et al., NeurIPS 2017.
    """

    def __init__(self, length: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.length = length

    def build(self, inputs_shape: Any) -> None:
        if self.length is not None:
            initializer = LeCun(input_axes=[1], output_axes=[0])
            self.embeddings = self.add_weight((self.length, inputs_shape[-1]), initializer, name="embeddings")

    def call(self, inputs: Tensor, start: Any = 0) -> Tensor:
        width, positions = inputs.shape[-1], ops.arange(ops.shape(inputs)[1]) + start
        if self.length is not None:
            if (inputs.shape[1] or 0) > self.length:
                raise ValueError(f"The inputs have {inputs.shape[1]} steps, but `length` is {self.length}.")
            return inputs + kernels.gather(ops.convert_to_tensor(self.embeddings), positions)
        angles = position_angles(positions, width)
        waves = ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], -1), (-1, width + width % 2))
        return inputs + ops.cast(waves[:, :width], inputs.dtype)

    def compute_output_shape(self, inputs_shape: Any) -> Any:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"length": self.length}
