"""The attacker inside a training step."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import keras
from keras import ops

from gradbook.explain.attacks import step_size
from gradbook.explain.taps import Tensor
from gradbook.nn import kernels
from gradbook.nn.layers.augmentation import cast_back
from gradbook.nn.replicas import draw_rows

WHITE = 255.0


class Adversary(keras.Layer):
    """Replaces a random `share` of each batch of byte images by `steps` of PGD within `epsilon`.

    The start is random even for one step. From the image itself, a network learns to bend its gradient
    and to read the label from the perturbation: it then beats FGSM, and nothing else.

    It is a layer only so that the trainer seeds and saves its generator. It traces on any backend, and
    draws the same for any number of replicas.

    References: Madry et al., ICLR 2018; Wong, Rice and Kolter, ICLR 2020.
    """

    def __init__(self, epsilon: float, steps: int, share: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon, self.steps, self.share = epsilon, steps, share
        self.seed_generator = keras.random.SeedGenerator()

    def perturb(
        self, images: Mapping[str, Tensor], loss: Callable[[dict[str, Tensor]], Tensor]
    ) -> dict[str, Tensor]:
        """`loss` is summed over float images, and must run the network in evaluation mode.

        Batch norm then neither mixes the examples' gradients nor tracks the attack's trial images.
        """
        radius, step = WHITE * self.epsilon, WHITE * step_size(self.epsilon, self.steps)
        clean = [ops.cast(batch, "float32") for batch in images.values()]
        rows = ops.shape(clean[0])[0]
        bounds = [(ops.maximum(x - radius, 0.0), ops.minimum(x + radius, WHITE)) for x in clean]

        def moved(start: list[Tensor], moves: list[Tensor]) -> list[Tensor]:
            return [
                ops.stop_gradient(ops.minimum(ops.maximum(x + move, lowest), highest))
                for x, move, (lowest, highest) in zip(start, moves, bounds, strict=True)
            ]

        found = moved(clean, [radius * (2 * self._uniform(rows, x.shape[1:]) - 1) for x in clean])
        for _ in range(self.steps):
            slopes = kernels.gradients(lambda values: loss(dict(zip(images, values, strict=True))), found)
            found = moved(found, [step * ops.sign(slope) for slope in slopes])
        chosen = self._uniform(rows, (1, 1, 1)) < self.share
        return {
            name: ops.where(chosen, cast_back(attacked, batch), batch)
            for (name, batch), attacked in zip(images.items(), found, strict=True)
        }

    def _uniform(self, rows: Tensor, shape: Any) -> Tensor:
        draw = functools.partial(keras.random.uniform, dtype="float32", seed=self.seed_generator)
        return draw_rows(lambda count: draw((count, *shape)), rows)
