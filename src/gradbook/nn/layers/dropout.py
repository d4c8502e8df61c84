"""Dropout: inverted, original and spatial."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels


@keras.saving.register_keras_serializable("gradbook")
class Dropout(keras.layers.Dropout):
    """Zero each unit with probability `rate` while training. With m ~ Bernoulli(1 - rate):

                          training              evaluation
        inverted=True     m·x / (1 - rate)      x
        inverted=False    m·x                   (1 - rate)·x

    Either way a unit's expected value is the same in both modes. Keras and PyTorch have only the
    inverted form. Like them, `rate` is the share dropped; to give the share kept, as the paper
    does, pass `keep` instead. `spatial=True` drops whole channels, as Keras's SpatialDropout does.

    >>> ops.convert_to_numpy(Dropout(keep=0.75, inverted=False)(ops.ones((1, 2)))).tolist()
    [[0.75, 0.75]]

    Reference: Srivastava et al., JMLR 2014.
    """

    def __init__(
        self,
        rate: float | None = None,
        noise_shape: Sequence[int | None] | None = None,
        seed: int | None = None,
        *,
        keep: float | None = None,
        inverted: bool = True,
        spatial: bool = False,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        if (rate is None) == (keep is None):
            raise ValueError("Give Dropout either `rate`, the share dropped, or `keep`, the share kept.")
        if spatial and noise_shape is not None:
            raise ValueError("`spatial=True` sets the mask's shape, so leave `noise_shape` out.")
        super().__init__(rate if keep is None else 1 - keep, noise_shape, seed, **kwargs)
        self.inverted = inverted
        self.spatial = spatial
        self.data_format = data_format or keras.config.image_data_format()

    def call(self, inputs: Any, training: bool = False) -> Any:
        if self.rate == 0:
            return inputs
        if not training:
            return inputs if self.inverted else inputs * (1 - self.rate)
        if self.rate == 1:
            return ops.zeros_like(inputs)
        shape = self._mask_shape(len(inputs.shape))
        return kernels.dropout(inputs, self.rate, shape, self.seed_generator, self.inverted)

    def _mask_shape(self, rank: int) -> tuple[int | None, ...] | None:
        if self.spatial:
            space = (1,) * (rank - 2)
            return (None, None, *space) if self.data_format == "channels_first" else (None, *space, None)
        if self.noise_shape is None:
            return None
        return (1,) * (rank - len(self.noise_shape)) + tuple(self.noise_shape)

    def get_config(self) -> dict[str, Any]:
        own = {"inverted": self.inverted, "spatial": self.spatial, "data_format": self.data_format}
        return super().get_config() | own
