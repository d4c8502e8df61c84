"""The Dice loss, under which a class of few pixels counts as much as one of many."""

from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.losses.basic import _Loss, match_shape


def dice_loss(truth: Any, probabilities: Any, smooth: float = 1.0) -> Any:
    """`Dice` of (pixels, classes) arrays, pooled over all replicas. A row of zeros in `truth` is ignored."""
    counted = ops.sum(truth, axis=-1, keepdims=True)
    sums = [ops.sum(each, axis=0) for each in (truth * probabilities, truth, counted * probabilities)]
    overlap, true, predicted = kernels.sum_across_replicas(sums)
    present = ops.cast(true > 0, true.dtype)
    dice = ops.divide_no_nan(2 * overlap + smooth, true + predicted + smooth)
    return ops.sum(present * (1 - dice)) / ops.maximum(ops.sum(present), 1.0)


@keras.saving.register_keras_serializable("gradbook")
class Dice(_Loss):
    """One minus the soft Dice coefficient, averaged over the classes that the batch holds.

        1 - mean over c of (2·Σ p·y + smooth) / (Σ p + Σ y + smooth)

    It takes class numbers of (batch, ...) and logits of (batch, ..., classes); a single logit stands for
    class 1 against class 0. The sums run over all pixels of the batch but those of `ignore_class`, so
    every example gets the batch's value. Keras's Dice takes probabilities and one-hot targets, and pools
    the classes, so that a large background drowns the rest.

    >>> round(float(Dice(smooth=0)(ops.array([[0, 1, 1, 1]]), ops.zeros((1, 4, 2)))), 3)
    0.533

    Reference: Milletari et al., 3DV 2016, who square the terms below the line.
    """

    _options = ("from_logits", "ignore_class", "smooth")

    def __init__(
        self,
        from_logits: bool = True,
        ignore_class: int | None = None,
        smooth: float = 1.0,
        reduction: str | None = "sum_over_batch_size",
        name: str = "dice",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.from_logits = from_logits
        self.ignore_class = ignore_class
        self.smooth = smooth

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_pred = ops.cast(y_pred, self.dtype)
        labels = ops.reshape(ops.cast(match_shape(y_true, y_pred[..., 0]), "int32"), (-1, 1))
        p = ops.reshape(y_pred, (-1, y_pred.shape[-1]))  # (pixels, classes)
        if p.shape[-1] == 1:
            p = ops.sigmoid(p) if self.from_logits else p
            p = ops.concatenate([1 - p, p], axis=-1)
        elif self.from_logits:
            p = ops.softmax(p)
        truth = labels == ops.arange(p.shape[-1], dtype="int32")
        if self.ignore_class is not None:
            truth = truth & (labels != self.ignore_class)
        value = dice_loss(ops.cast(truth, self.dtype), p, self.smooth)
        return ops.broadcast_to(value, ops.shape(y_pred)[:1])
