"""The losses of a generative adversarial network, on the discriminator's logits.

A logit t stands for D = σ(t), the probability that an image is real. Where an example has several, as
under a patch discriminator, its loss is their mean.
"""

from typing import Any

import keras
from keras import ops

from gradbook.nn.losses.basic import match_shape

GAMES = ("non_saturating", "minimax")


def _per_example(values: Any) -> Any:
    axes = tuple(range(1, len(values.shape)))
    return ops.mean(values, axis=axes) if axes else values


@keras.saving.register_keras_serializable("gradbook")
class DiscriminatorLoss(keras.losses.Loss):
    """Called with the logits of real images, then those of as many generated ones.

        L = -log D(x) - log(1 - D(G(z)))

    A discriminator that can only guess has L = log 4. `label_smoothing=s` lowers the target of real
    images to 1 - s, and leaves that of generated ones at 0, where Keras's cross-entropy moves both.

    >>> round(float(DiscriminatorLoss()(ops.zeros((2, 1)), ops.zeros((2, 1)))), 3)
    1.386

    References: Goodfellow et al., NeurIPS 2014; Salimans et al., NeurIPS 2016.
    """

    def __init__(
        self,
        label_smoothing: float = 0.0,
        reduction: str | None = "sum_over_batch_size",
        name: str = "discriminator_loss",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        if not 0 <= label_smoothing < 1:
            raise ValueError(f"`label_smoothing` must be at least 0 and below 1, but is {label_smoothing}.")
        self.label_smoothing = label_smoothing

    def call(self, y_true: Any, y_pred: Any) -> Any:
        fake = ops.cast(y_pred, self.dtype)
        real = match_shape(ops.cast(y_true, self.dtype), fake)
        return _per_example(ops.softplus(-real) + self.label_smoothing * real + ops.softplus(fake))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"label_smoothing": self.label_smoothing}


@keras.saving.register_keras_serializable("gradbook")
class GeneratorLoss(keras.losses.Loss):
    """Called with anything, which it ignores, then the logits of generated images.

        "non_saturating"    L = -log D(G(z))         ∂L/∂t = D - 1
        "minimax"           L = log(1 - D(G(z)))     ∂L/∂t = -D

    Both push the same way. But while the samples are poor, D is near 0, and so is the minimax gradient.

    >>> round(float(GeneratorLoss()(0.0, ops.zeros((2, 1)))), 3)
    0.693

    Reference: Goodfellow et al., NeurIPS 2014.
    """

    def __init__(
        self,
        game: str = "non_saturating",
        reduction: str | None = "sum_over_batch_size",
        name: str = "generator_loss",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        if game not in GAMES:
            raise ValueError(f"`game` must be one of {GAMES}, but is {game!r}.")
        self.game = game

    def call(self, y_true: Any, y_pred: Any) -> Any:
        fake = ops.cast(y_pred, self.dtype)
        return _per_example(-ops.softplus(fake) if self.game == "minimax" else ops.softplus(-fake))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"game": self.game}
