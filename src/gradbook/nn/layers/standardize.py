"""Standardizing inputs with statistics of the training set."""

from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype

_VALUES_PER_CHUNK = 2**22  # bounds the float64 copy that `adapt` makes


@keras.saving.register_keras_serializable("gradbook")
class Standardize(keras.Layer):
    """Shift and scale each feature along `axis` with fixed statistics.

        y = (x - mean) / √variance

    Give `mean` and `variance`, or call `adapt` on the training inputs. It takes integers too, and
    does its arithmetic in float32 before it casts to the compute dtype, where Keras's Normalization
    would first round a year such as 2019 to bfloat16's 2016. A feature that was constant in training
    is only shifted, as in scikit-learn; Keras multiplies it by ten million.

    >>> layer = Standardize(mean=100.0, variance=25.0)
    >>> ops.convert_to_numpy(layer(np.array([[90, 105]], "uint8"))).tolist()
    [[-2.0, 1.0]]
    """

    def __init__(
        self,
        axis: int | Sequence[int] | None = -1,
        mean: Any = None,
        variance: Any = None,
        invert: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.supports_masking = True
        self.axis = () if axis is None else tuple(np.atleast_1d(axis).astype(int).tolist())
        self.invert = invert
        if (mean is None) != (variance is None) or np.shape(mean) != np.shape(variance):
            raise ValueError("Give Standardize both `mean` and `variance`, in one shape, or neither.")
        self._given = None if mean is None else np.array([mean, variance], "float64")
        if self._given is not None and not (np.isfinite(self._given).all() and (self._given[1] >= 0).all()):
            raise ValueError("Standardize needs a finite `mean`, and a finite `variance` of 0 or more.")

    def build(self, input_shape: Sequence[int | None]) -> None:
        rank = len(input_shape)
        if any(not -rank <= axis < rank or input_shape[axis] is None for axis in self.axis):
            raise ValueError(f"`axis` is {self.axis}, but must name axes of known size in {input_shape}.")
        self._kept_axes = tuple(sorted(axis % rank for axis in self.axis))
        self._shape = tuple(input_shape[axis] if axis in self._kept_axes else 1 for axis in range(rank))
        features: Any = tuple(input_shape[axis] for axis in self._kept_axes)
        if self._given is None:
            fixed = {"trainable": False, "autocast": False}
            self.mean = self.add_weight(features, "zeros", name="mean", **fixed)
            self.variance = self.add_weight(features, "ones", name="variance", **fixed)
            self.count = self.add_weight((), "zeros", name="count", dtype="int", **fixed)
            return
        try:
            self.mean, self.variance = (np.broadcast_to(values, features) for values in self._given)
        except ValueError:
            raise ValueError(
                f"`mean` has shape {self._given.shape[1:]}, but along axis {self.axis} "
                f"the inputs have shape {features}."
            ) from None

    def adapt(self, data: Any) -> None:
        """Take the mean and variance from an array, or from an iterable of batches."""
        if self._given is not None:
            raise ValueError("This layer was given its `mean` and `variance`. Leave them out to adapt it.")
        count, mean, squares = 0, np.float64(0), np.float64(0)
        for batch in _batches(data):
            if not self.built:
                self.build(batch.shape)
            axes = tuple(axis for axis in range(batch.ndim) if axis not in self._kept_axes)
            added = int(np.prod([batch.shape[axis] for axis in axes]))
            gap = batch.mean(axes) - mean
            # Chan's update, which never subtracts two large sums.
            squares = squares + batch.var(axes) * added + gap**2 * count * added / (count + added)
            mean = mean + gap * added / (count + added)
            count += added
        if count == 0 or not np.isfinite(squares).all():
            raise ValueError("`adapt` needs at least one example, and no NaN or infinite values.")
        self.mean.assign(mean)
        self.variance.assign(squares / count)
        self.count.assign(min(count, 2**31 - 1))

    def call(self, inputs: Any) -> Any:
        dtype = statistics_dtype(self.compute_dtype)
        numbers = ops if self._given is None else np  # given statistics fold into two constants
        mean = numbers.reshape(self.mean, self._shape)
        deviation = numbers.sqrt(numbers.reshape(self.variance, self._shape))
        # Rounding leaves a constant feature a deviation of about 1e-16 of its value.
        deviation = numbers.where(deviation > 1e-12 * numbers.abs(mean), deviation, 1.0)
        x, mean = ops.cast(inputs, dtype), ops.convert_to_tensor(mean, dtype)
        scale = ops.convert_to_tensor(deviation if self.invert else 1 / deviation, dtype)
        return ops.cast(x * scale + mean if self.invert else (x - mean) * scale, self.compute_dtype)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        mean, variance = (None, None) if self._given is None else self._given.tolist()
        own = {"axis": list(self.axis), "mean": mean, "variance": variance, "invert": self.invert}
        return super().get_config() | own


def _batches(data: Any) -> Iterator[np.ndarray]:
    if hasattr(data, "shape"):
        rows = max(1, _VALUES_PER_CHUNK // max(1, int(np.prod(data.shape[1:]))))
        data = [data[start : start + rows] for start in range(0, data.shape[0], rows)]
    for batch in data:
        inputs = batch[0] if isinstance(batch, tuple) else batch  # (inputs, targets)
        array = np.asarray(ops.convert_to_numpy(inputs) if ops.is_tensor(inputs) else inputs, "float64")
        if array.size:
            yield array
