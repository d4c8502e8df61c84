"""Blending examples in pairs."""

from typing import Any

import keras
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype
from gradbook.nn.layers.augmentation import cast_back
from gradbook.nn.replicas import draw_rows, next_rows


@keras.saving.register_keras_serializable("gradbook")
class Mixup(keras.Layer):
    """While training, blend each example with the next one in its batch, which should be shuffled.

        y_i = λ_i·x_i + (1 - λ_i)·x_(i+1),   λ_i = max(u, 1 - u),   u ~ Beta(alpha, alpha)

    It takes an array, or a dict of arrays that are all blended alike, such as "images" and one-hot
    "labels". Taking the larger share keeps each example closest to its own label. To keep labels as
    ids, call `shares` and `blend`, and weigh the losses against the labels and their `next_rows`.

    Reference: Zhang et al., ICLR 2018.
    """

    def __init__(self, alpha: float = 0.2, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not alpha > 0:
            raise ValueError(f"`alpha` must be above 0, but is {alpha}.")
        self.autocast = False
        self.alpha = float(alpha)
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def shares(self, rows: Any) -> Any:
        """Draw λ, of shape (rows,)."""

        def draw(count: Any) -> Any:
            # The log-odds of u. A small alpha would underflow, so Gamma(α) is drawn as Gamma(α + 1)·v^(1/α).
            gammas = keras.random.gamma((count, 2), self.alpha + 1, "float32", self.seed_generator)
            uniform = keras.random.uniform((count, 2), dtype="float32", seed=self.seed_generator)
            logs = ops.log(gammas) + ops.log1p(-uniform) / self.alpha
            return logs[:, 0] - logs[:, 1]

        return ops.sigmoid(ops.abs(draw_rows(draw, rows)))

    @staticmethod
    def blend(array: Any, shares: Any) -> Any:
        x = ops.cast(array, statistics_dtype(array.dtype))
        own = ops.reshape(ops.cast(shares, x.dtype), (-1, *[1] * (len(x.shape) - 1)))
        return cast_back(own * x + (1 - own) * next_rows(x), array)

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        arrays = keras.tree.flatten(inputs)
        if any(len(each.shape) <= 2 and keras.backend.is_int_dtype(each.dtype) for each in arrays):
            raise ValueError("A blend of two class ids is no class. Give Mixup one-hot labels, as floats.")
        shares = self.shares(ops.shape(arrays[0])[0])
        return keras.tree.map_structure(lambda array: self.blend(array, shares), inputs)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        return keras.tree.map_structure(lambda x: keras.KerasTensor(x.shape, x.dtype), inputs)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"alpha": self.alpha, "seed": self.seed}
