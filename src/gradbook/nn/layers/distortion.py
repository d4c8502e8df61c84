"""Augmentations for drawings: small changes that keep what is drawn, and large ones that make it new."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.layers.geometry import _Warp

_DRAWS = 4096  # identities whose numbers differ by this share a draw, which does no harm


@keras.saving.register_keras_serializable("gradbook")
class RandomDistortion(_Warp):
    """Stretch, slant, turn and move each image in one warp, so that it is blurred only once.

        source = (I + A)·p + t,   each entry of A ~ Uniform(-factor, factor), of t half of that

    p runs from -1 to 1 across the image, and down it.

    Reference: Simard, Steinkraus and Platt, ICDAR 2003.
    """

    draws = 6

    def __init__(self, factor: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= factor < 0.5:
            raise ValueError(f"`factor` must be at least 0 and below 0.5, but is {factor}.")
        self.factor = factor

    def _matrix(self, uniform: Any, x: Any, y: Any) -> list[Any]:
        wide, slant, right, tilt, tall, down = (self.factor * (2 * uniform[:, at] - 1) for at in range(6))
        aspect = (x + 0.5) / (y + 0.5)
        slant, tilt = slant * aspect, tilt / aspect
        left, top = x * (right / 2 - wide) - slant * y, y * (down / 2 - tall) - tilt * x
        return [1 + wide, slant, left, tilt, 1 + tall, top]


@keras.saving.register_keras_serializable("gradbook")
class RandomTurns(keras.Layer):
    """Turn or mirror `[images, identities]` while training, with one draw for all images of an identity.

    A character on its side is another character, so this gives eight times the identities. Images that
    are not square are only mirrored, which gives four times.

    Reference: Santoro et al., ICML 2016.
    """

    def __init__(self, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(self, inputs: Sequence[Any], training: bool = False) -> Any:
        images, identities = inputs  # (batch, height, width, channels), (batch,)
        if not training:
            return images
        batch, forms = ops.shape(images)[0], 2
        if images.shape[1] == images.shape[2]:
            images, forms = ops.concatenate([images, ops.swapaxes(images, 1, 2)]), 3
        for axis in (1, 2):
            images = ops.concatenate([images, ops.flip(images, axis)])
        draws = keras.random.randint((_DRAWS,), 0, 2**forms, seed=self.seed_generator)
        chosen = ops.take(draws, ops.cast(identities, "int32") % _DRAWS)
        return kernels.gather(images, chosen * batch + ops.arange(batch, dtype="int32"))

    def compute_output_spec(self, inputs: Sequence[Any], training: bool = False) -> Any:
        return keras.KerasTensor(inputs[0].shape, inputs[0].dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"seed": self.seed}
