"""Joining an enlarged map with the one that skipped the way down."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("gradbook")
class CropLike(keras.Layer):
    """Cut the bottom and right off the first of two batches of images, down to the size of the second.

    Halving 45 rows gives 23, and doubling those gives 46. Cutting the last one off again is what lets
    a U-Net take images of any size, also sizes that are unknown when it is built.

    >>> CropLike()([ops.ones((1, 46, 60, 8)), ops.ones((1, 45, 60, 3))]).shape == (1, 45, 60, 8)
    True
    """

    def call(self, inputs: Sequence[Any]) -> Any:
        images, like = inputs
        _, height, width, _ = ops.shape(like)
        if None not in like.shape[1:3] and tuple(images.shape[1:3]) == (height, width):
            return images
        return images[:, :height, :width]

    def compute_output_shape(self, input_shape: Sequence[Sequence[int | None]]) -> tuple[int | None, ...]:
        images, like = input_shape
        return (images[0], *like[1:3], images[3])
