"""An augmentation of colour that leaves brightness alone."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.layers.augmentation import _ValueAugmentation

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.5959, -0.2746, -0.3213], [0.2115, -0.5227, 0.3112]])


@keras.saving.register_keras_serializable("gradbook")
class RandomTint(_ValueAugmentation):
    """Turn an RGB image's hue, and fade it towards grey. In YIQ, with Y unchanged:

        I + iQ  →  s·exp(iπu)·(I + iQ),   u ~ Uniform(-factor, factor),   s = max(0, 1 - 4·factor·v)

    with v ~ Uniform(0, 1), so above a `factor` of 1/4 some images lose all colour. Without this, two crops
    of one photograph can be matched by their colours alone. Keras has a layer for each of hue,
    saturation and grey.
    """

    draws = 2

    def transform(self, images: Any, uniform: Any) -> Any:
        if images.shape[-1] != 3:
            raise ValueError(f"RandomTint takes RGB images, but these have {images.shape[-1]} channel(s).")
        factor = float(np.abs(self.factor).max())
        angle = math.pi * factor * (2 * uniform[:, 0] - 1)
        kept = ops.relu(1 - 4 * factor * uniform[:, 1])
        weights = ops.stack([ops.ones_like(kept), kept * ops.cos(angle), kept * ops.sin(angle)], axis=1)
        in_yiq = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, -1], [0, 1, 0]]])
        in_rgb = (np.linalg.inv(_TO_YIQ) @ in_yiq @ _TO_YIQ).astype("float32")
        matrices = ops.einsum("bk,koi->bio", weights, in_rgb)  # (batch, 3, 3)
        _, height, width, _ = ops.shape(images)
        pixels = ops.reshape(ops.cast(images, "float32"), (-1, height * width, 3))
        return self._finish(ops.reshape(ops.matmul(pixels, matrices), (-1, height, width, 3)), images)
