"""Squared error for classes."""

from typing import Any

import keras
from keras import ops

from gradbook.nn.losses.basic import _Loss


@keras.saving.register_keras_serializable("gradbook")
class Brier(_Loss):
    """Σ (p - y)² over the classes, where p is the softmax of the logits and y is one-hot.

    With `multi_label`, p is each logit's sigmoid, and the sum becomes a mean. Unlike cross-entropy's,
    the gradient vanishes where the network is confidently wrong.

    Reference: Brier, Monthly Weather Review, 1950.
    """

    _options = ("multi_label", "label_smoothing")

    def __init__(
        self,
        multi_label: bool = False,
        label_smoothing: float = 0.0,
        reduction: str | None = "sum_over_batch_size",
        name: str = "brier",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.multi_label, self.label_smoothing = multi_label, label_smoothing

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, logits = self._tensors(y_true, y_pred)
        classes = 2 if self.multi_label else logits.shape[-1]
        y_true = (1 - self.label_smoothing) * y_true + self.label_smoothing / classes
        if self.multi_label:
            return ops.mean(ops.square(ops.sigmoid(logits) - y_true), axis=-1)
        return ops.sum(ops.square(ops.softmax(logits) - y_true), axis=-1)
