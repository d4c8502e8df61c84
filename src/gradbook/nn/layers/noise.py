"""The random input of a generator."""

from typing import Any

import keras
from keras import ops

from gradbook.nn.replicas import draw_rows


@keras.saving.register_keras_serializable("gradbook")
class LatentNoise(keras.Layer):
    """For each example, `size` new draws from N(0, 1), in training and evaluation alike.

    The input's values are ignored: it only says how many examples there are.
    """

    def __init__(self, size: int, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size, self.seed = size, seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(self, inputs: Any) -> Any:
        def draw(rows: Any) -> Any:
            return keras.random.normal((rows, self.size), dtype="float32", seed=self.seed_generator)

        return ops.cast(draw_rows(draw, ops.shape(inputs)[0]), self.compute_dtype)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (input_shape[0], self.size)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size, "seed": self.seed}
