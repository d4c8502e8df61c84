"""Blending examples in pairs."""

from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.kernels.portable import statistics_dtype
from gradbook.nn.layers.augmentation import cast_back
from gradbook.nn.replicas import current_share, draw_rows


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


def next_rows(x: Any) -> Any:
    """For each of this replica's rows of `x`, the next one in the whole batch. The last gets the first."""
    share, rows = current_share(), ops.shape(x)[0]
    if share is None:
        return ops.concatenate([x[1:], x[:1]])
    first_row, global_batch = (ops.cast(n, "int32") for n in share)
    # Replicas exchange only their first rows, each in its own slot, so the shape is the same at every step.
    wide = ops.cast(x, "float64" if keras.backend.standardize_dtype(x.dtype) == "float64" else "float32")
    is_own = ops.equal(ops.arange(kernels.replica_count(), dtype="int32"), kernels.replica_index())
    slots = ops.reshape(is_own, (-1, *[1] * (len(x.shape) - 1)))
    firsts = ops.where(slots, ops.sum(wide[:1], axis=0, keepdims=True), 0)
    places = ops.where(ops.logical_and(is_own, rows > 0), first_row + 1, 0)  # from 1, so 0 is an empty share
    firsts, places = kernels.sum_across_replicas([firsts, ops.cast(places, wide.dtype)])
    follower = ops.argmax(ops.cast(ops.equal(places, (first_row + rows) % global_batch + 1), "int32"))
    return ops.cast(ops.concatenate([wide, ops.take(firsts, follower[None], axis=0)])[1:], x.dtype)
