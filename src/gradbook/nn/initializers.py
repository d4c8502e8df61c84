"""Initial weights whose variance keeps signals from growing or fading with depth."""

import math
import random
from collections.abc import Sequence
from typing import Any, ClassVar

import keras
import numpy as np
from keras import ops

_DISTRIBUTIONS = ("normal", "uniform", "truncated_normal", "untruncated_normal")
_TRUNCATED_DEVIATION = 0.87962566103423978  # of a standard normal cut off at ±2


class _FanScaled(keras.initializers.VarianceScaling):
    """Draws with mean 0 and variance `scale` / fan.

    Every call is a new draw, where a Keras initializer repeats itself and so gives two layers the
    same kernel. `seed` fixes the sequence of draws; without one, `keras.utils.set_random_seed` does.
    NumPy makes the draws, so a seed gives the same weights on every backend.

    "normal" is the whole bell curve, as in the papers and PyTorch. Keras's HeNormal and its kin cut
    it off at two deviations, which is "truncated_normal" here. The variance is the same.
    """

    rule: ClassVar[tuple[float, str]]

    def __init__(
        self,
        distribution: str = "normal",
        seed: Any = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        if distribution not in _DISTRIBUTIONS:
            raise ValueError(f"`distribution` must be one of {_DISTRIBUTIONS}, but is {distribution!r}.")
        super().__init__(*self.rule, seed=seed, input_axes=input_axes, output_axes=output_axes)
        self.distribution = distribution
        if seed is None:  # Keras has picked one, which EinsumDense would hand to every copy it makes
            self.seed: Any = None
        self._calls = 0

    def __call__(self, shape: Sequence[int], dtype: str | None = None) -> Any:
        shape = tuple(shape)
        fan_in, fan_out = self._fans(shape)
        deviation = math.sqrt(
            self.scale / max(1, fan_in if self.mode == "fan_in" else (fan_in + fan_out) / 2)
        )
        generator = self._generator()
        if self.distribution == "uniform":
            draws = (generator.random(shape, np.float32) - 0.5) * math.sqrt(12)
        else:
            draws = generator.standard_normal(shape, np.float32)
        if self.distribution == "truncated_normal":
            while (outside := np.abs(draws) > 2).any():
                draws[outside] = generator.standard_normal(outside.sum(), np.float32)
            deviation /= _TRUNCATED_DEVIATION
        draws *= deviation
        return ops.cast(ops.convert_to_tensor(draws), dtype or keras.config.floatx())

    def _generator(self) -> np.random.Generator:
        if isinstance(self.seed, keras.random.SeedGenerator):
            return np.random.default_rng(ops.convert_to_numpy(self.seed.next()).astype("uint32"))
        if self.seed is None:
            return np.random.default_rng(random.getrandbits(64))
        self._calls += 1
        return np.random.default_rng([self.seed % 2**64, self._calls])

    def _fans(self, shape: tuple[int, ...]) -> tuple[int, int]:
        if self.input_axes is not None and self.output_axes is not None:
            return math.prod(shape[a] for a in self.input_axes), math.prod(shape[a] for a in self.output_axes)
        if len(shape) < 2:
            return math.prod(shape), math.prod(shape)
        window = math.prod(shape[:-2])  # a kernel is (*window, inputs, outputs)
        return window * shape[-2], window * shape[-1]

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key not in ("scale", "mode")}


@keras.saving.register_keras_serializable("gradbook")
class LeCun(_FanScaled):
    """Variance 1 / fan_in, which a linear or SELU layer passes on unchanged.

    Reference: LeCun et al., Efficient BackProp, 1998.
    """

    rule = (1.0, "fan_in")


@keras.saving.register_keras_serializable("gradbook")
class Xavier(_FanScaled):
    """Variance 2 / (fan_in + fan_out), for tanh and sigmoid. Keras calls it Glorot.

    Reference: Glorot and Bengio, AISTATS 2010.
    """

    rule = (1.0, "fan_avg")


@keras.saving.register_keras_serializable("gradbook")
class He(_FanScaled):
    """Variance 2 / fan_in, for ReLU, which zeroes half of its inputs. PyTorch calls it Kaiming.

    Reference: He et al., ICCV 2015.
    """

    rule = (2.0, "fan_in")
