"""What a denoising autoencoder learns to undo."""

from typing import Any

import keras
from keras import ops

from gradbook.nn.layers.augmentation import cast_back
from gradbook.nn.replicas import draw_rows


@keras.saving.register_keras_serializable("gradbook")
class Corruption(keras.Layer):
    """While training, add noise to each value, and zero some.

        y = m·(x + ε),   ε ~ N(0, noise²),   m ~ Bernoulli(1 - masking)

    Unlike dropout, it does not scale up what is left. Bytes stay bytes, rounded and clipped.

    Reference: Vincent et al., ICML 2008.
    """

    def __init__(
        self, noise: float = 0.0, masking: float = 0.0, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not (noise >= 0 and 0 <= masking < 1):
            raise ValueError(
                f"`noise` must be 0 or more and `masking` in [0, 1), but are {noise} and {masking}."
            )
        self.autocast = False
        self.noise, self.masking, self.seed = noise, masking, seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        batch, *shape = ops.shape(inputs)

        def draw(distribution: Any) -> Any:
            return draw_rows(
                lambda rows: distribution((rows, *shape), dtype="float32", seed=self.seed_generator), batch
            )

        x = ops.cast(inputs, "float32")
        if self.noise:
            x = x + self.noise * draw(keras.random.normal)
        if self.masking:
            x = x * ops.cast(draw(keras.random.uniform) >= self.masking, "float32")
        return cast_back(x, inputs)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        return keras.KerasTensor(inputs.shape, inputs.dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"noise": self.noise, "masking": self.masking, "seed": self.seed}
