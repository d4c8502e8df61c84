"""Losses for numbers and classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.masks import masked

ClassWeight = Mapping[int, float] | Sequence[float] | None


def match_shape(targets: Any, outputs: Any) -> Any:
    """Give the targets the outputs' shape. Only a last axis of size 1 may come or go."""
    have, need = tuple(targets.shape), tuple(outputs.shape)
    for shape in (have, (*have, 1), have[:-1] if have[-1:] == (1,) else have):
        if len(shape) == len(need) and all(
            a == b or None in (a, b) for a, b in zip(shape, need, strict=True)
        ):
            if None not in have + need:
                return targets if have == need else ops.reshape(targets, need)
            # Sizes that are unknown now are checked by a reshape, which cannot broadcast. The extra
            # axis keeps TensorFlow from removing it as one that changes nothing.
            return ops.squeeze(ops.reshape(targets, (*ops.shape(outputs), 1)), -1)
    raise ValueError(
        f"The targets have shape {have}, but the outputs call for {need}. Broadcasting would pair the "
        "wrong values: reshape the targets, or change the size of the last layer."
    )


class _Loss(keras.losses.Loss):
    _options: tuple[str, ...] = ()

    def _tensors(self, y_true: Any, y_pred: Any) -> tuple[Any, Any]:
        """Both in the loss's dtype and one shape, with an axis of outputs for `call` to reduce."""
        y_true, y_pred = ops.cast(y_true, self.dtype), ops.cast(y_pred, self.dtype)
        if len(y_pred.shape) == 1:
            y_pred = y_pred[:, None]
        return match_shape(y_true, y_pred), y_pred

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in self._options}


@keras.saving.register_keras_serializable("gradbook")
class MeanSquaredError(_Loss):
    """The mean of (ŷ - y)² over an example's outputs: no factor of 1/2, as in Keras and PyTorch."""

    def __init__(
        self,
        reduction: str | None = "sum_over_batch_size",
        name: str = "mean_squared_error",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, y_pred = self._tensors(y_true, y_pred)
        return ops.mean(ops.square(y_pred - y_true), axis=-1)


@keras.saving.register_keras_serializable("gradbook")
class MeanAbsoluteError(_Loss):
    """The mean of |ŷ - y| over an example's outputs. PyTorch calls it L1Loss."""

    def __init__(
        self,
        reduction: str | None = "sum_over_batch_size",
        name: str = "mean_absolute_error",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, y_pred = self._tensors(y_true, y_pred)
        return ops.mean(ops.abs(y_pred - y_true), axis=-1)


@keras.saving.register_keras_serializable("gradbook")
class Huber(_Loss):
    """e²/2 while the error e is within δ, and δ·(|e| - δ/2) beyond, as in Keras and PyTorch."""

    _options = ("delta",)

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = "sum_over_batch_size",
        name: str = "huber_loss",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        if not delta > 0:
            raise ValueError(f"`delta` must be above 0, but is {delta}.")
        self.delta = delta

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, y_pred = self._tensors(y_true, y_pred)
        error = y_pred - y_true
        slope = ops.stop_gradient(ops.clip(error, -self.delta, self.delta))  # this is the whole gradient
        return ops.mean(slope * (error - 0.5 * slope), axis=-1)


class _Crossentropy(_Loss):
    _options: tuple[str, ...] = ("from_logits", "label_smoothing", "axis", "class_weight")
    _default_name: str

    def __init__(
        self,
        from_logits: bool = True,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = "sum_over_batch_size",
        name: str | None = None,
        dtype: Any = None,
        *,
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__(name or self._default_name, reduction, dtype)
        if not 0 <= label_smoothing <= 1:
            raise ValueError(f"`label_smoothing` must be between 0 and 1, but is {label_smoothing}.")
        self.from_logits = from_logits
        self.label_smoothing = label_smoothing
        self.axis = axis
        self.class_weight: Any = None
        if class_weight is not None:
            is_dict = isinstance(class_weight, Mapping)
            pairs = class_weight.items() if isinstance(class_weight, Mapping) else enumerate(class_weight)
            weights = {str(int(label)): float(weight) for label, weight in pairs}  # JSON's keys are text
            if not all(weight >= 0 for weight in weights.values()):
                raise ValueError(f"Class weights must be 0 or more, but are {class_weight}.")
            self.class_weight = weights if is_dict else list(weights.values())

    def _weights(self, classes: int) -> Any:
        given = self.class_weight
        if isinstance(given, dict) and all(0 <= int(label) < classes for label in given):
            given = [given.get(str(label), 1.0) for label in range(classes)]
        if isinstance(given, dict) or len(given) != classes:
            raise ValueError(f"`class_weight` is {given}, but the classes are 0 to {classes - 1}.")
        return ops.convert_to_tensor(np.array(given), self.dtype)

    def _logits(self, y_pred: Any) -> Any:
        """Logits with the classes last."""
        if self.from_logits:  # on TensorFlow, Keras's own kernel would look behind a softmax in the same way
            y_pred = getattr(y_pred, "_keras_logits", y_pred)
        y_pred = ops.cast(y_pred, self.dtype)
        if self.axis % len(y_pred.shape) != len(y_pred.shape) - 1:
            y_pred = ops.moveaxis(y_pred, self.axis, -1)
        if y_pred.shape[-1] == 1:
            raise ValueError("A softmax over one output is always 1. Use BinaryCrossentropy, or two outputs.")
        epsilon = keras.config.epsilon()
        return y_pred if self.from_logits else ops.log(ops.clip(y_pred, epsilon, 1 - epsilon))


@keras.saving.register_keras_serializable("gradbook")
class BinaryCrossentropy(_Crossentropy):
    """The mean over an example's outputs of

        -y·log σ(z) - (1 - y)·log(1 - σ(z))  =  softplus(z) - y·z

    whose gradient is σ(z) - y. Smoothing by s turns y into (1 - s)·y + s/2. `class_weight` is for
    the classes 0 and 1; PyTorch's `pos_weight` is the second of them.
    """

    _default_name = "binary_crossentropy"

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, z = self._tensors(y_true, y_pred)
        smoothing = self.label_smoothing
        targets = y_true * (1 - smoothing) + smoothing / 2 if smoothing else y_true
        losses = ops.binary_crossentropy(targets, z, from_logits=self.from_logits)
        if self.class_weight is not None:
            weights = self._weights(2)
            losses = losses * (weights[0] + (weights[1] - weights[0]) * y_true)
        return ops.mean(losses, axis=self.axis)


@keras.saving.register_keras_serializable("gradbook")
class CategoricalCrossentropy(_Crossentropy):
    """-Σ y·log softmax(z), for one-hot or soft targets y. Its gradient is softmax(z) - y.

    Smoothing by s over K classes turns y into (1 - s)·y + s/K, as in Keras and PyTorch.
    """

    _default_name = "categorical_crossentropy"

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, y_pred = self._tensors(y_true, y_pred)
        logits = self._logits(y_pred)
        if self.axis != -1:
            y_true = ops.moveaxis(y_true, self.axis, -1)
        classes, smoothing = logits.shape[-1], self.label_smoothing
        targets = y_true * (1 - smoothing) + smoothing / classes if smoothing else y_true
        losses = ops.categorical_crossentropy(targets, logits, from_logits=True)
        return losses if self.class_weight is None else losses * ops.sum(y_true * self._weights(classes), -1)


@keras.saving.register_keras_serializable("gradbook")
class SparseCategoricalCrossentropy(_Crossentropy):
    """-log softmax(z)[y], for class numbers y: CategoricalCrossentropy without the one-hot vectors.

    Keras's has neither `label_smoothing` nor `class_weight`. Targets equal to `ignore_class`, which
    PyTorch calls `ignore_index`, cost 0 and are left out of the mean.

    >>> round(float(SparseCategoricalCrossentropy()([0], [[0.0, 1000.0]])))
    1000
    """

    _options = (*_Crossentropy._options, "ignore_class")
    _default_name = "sparse_categorical_crossentropy"

    def __init__(
        self,
        from_logits: bool = True,
        ignore_class: int | None = None,
        reduction: str | None = "sum_over_batch_size",
        axis: int = -1,
        name: str | None = None,
        dtype: Any = None,
        *,
        label_smoothing: float = 0.0,
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__(
            from_logits, label_smoothing, axis, reduction, name, dtype, class_weight=class_weight
        )
        self.ignore_class = ignore_class

    def call(self, y_true: Any, y_pred: Any) -> Any:
        logits = self._logits(y_pred)
        labels = match_shape(ops.cast(y_true, "int32"), logits[..., 0])
        if self.ignore_class is not None:
            keep = ops.not_equal(labels, self.ignore_class)
            labels = ops.where(keep, labels, 0)
        losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
        if smoothing := self.label_smoothing:
            losses = losses * (1 - smoothing) - ops.mean(ops.log_softmax(logits), axis=-1) * smoothing
        if self.class_weight is not None:
            losses = losses * ops.take(self._weights(logits.shape[-1]), labels)
        return losses if self.ignore_class is None else masked(losses, keep)
