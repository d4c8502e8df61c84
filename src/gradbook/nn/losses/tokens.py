"""Losses over padded sequences, as a sum and a count.

A mean per batch weighs a token by how few others share its batch, so it changes with the batching.
Sums and counts add up over batches and replicas, and their ratio does not change.
"""

from typing import Any

import keras
from keras import ops

from gradbook.nn.kernels.portable import statistics_dtype

Tensor = Any


def masked_sum(losses: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of the losses where `mask` is true, whatever lies elsewhere, and their count."""
    losses, mask = ops.cast(losses, statistics_dtype(losses.dtype)), ops.cast(mask, "bool")
    return ops.sum(ops.where(mask, losses, 0)), ops.sum(ops.cast(mask, losses.dtype))


def masked_crossentropy(
    labels: Tensor, logits: Tensor, mask: Tensor, label_smoothing: float = 0.0
) -> tuple[Tensor, Tensor]:
    """The sum of `token_crossentropy` over real tokens, and their count. Padding may have any label.

    >>> total, count = masked_crossentropy(ops.array([[0, -1]]), ops.zeros((1, 2, 4)), ops.array([[1, 0]]))
    >>> round(float(total), 3), float(count)
    (1.386, 1.0)
    """
    labels = ops.where(ops.cast(mask, "bool"), ops.cast(labels, "int32"), 0)
    return masked_sum(token_crossentropy(labels, logits, label_smoothing), mask)


def token_crossentropy(labels: Tensor, logits: Tensor, label_smoothing: float = 0.0) -> Tensor:
    """The loss of each token, for labels (...) and logits (..., K). With smoothing s:

        L = log Σ exp(z) - (1 - s)·z[y] - s·mean(z),     ∂L/∂z = softmax(z) - (1 - s)·onehot(y) - s/K

    The gradient is written out, since a vocabulary's logits are the largest tensor of a step and
    automatic differentiation passes over them three times as often.
    """
    classes, narrow = logits.shape[-1], keras.backend.standardize_dtype(logits.dtype)
    wide, smoothing = statistics_dtype(narrow), label_smoothing
    flat_labels = ops.reshape(ops.cast(labels, "int32"), (-1,))
    true = ops.arange(ops.shape(flat_labels)[0]) * classes + flat_labels  # where z[y] is in the flat logits

    @ops.custom_gradient
    def losses(z: Tensor) -> tuple[Tensor, Any]:
        z = ops.cast(z, wide)  # (tokens, classes)
        p = ops.softmax(z)
        # Softmax is one fused kernel, and its largest entry, which cannot underflow, gives back its sum.
        result = ops.max(z, -1) - ops.log(ops.max(p, -1)) - (1 - smoothing) * ops.take(z, true)
        if smoothing:
            result = result - smoothing * ops.mean(z, -1)
        p_true = ops.take(p, true)

        def gradient(*args: Any, upstream: Tensor = None) -> Tensor:
            weight = args[0] if upstream is None else upstream
            others = (p - smoothing / classes if smoothing else p) * ops.expand_dims(weight, -1)
            own = (p_true - (1 - smoothing + smoothing / classes)) * weight
            flat = ops.reshape(ops.cast(others, narrow), (-1,))
            flat = ops.scatter_update(flat, ops.expand_dims(true, -1), ops.cast(own, narrow))
            return ops.reshape(flat, (-1, classes))

        return result, gradient

    return ops.reshape(losses(ops.reshape(logits, (-1, classes))), ops.shape(labels))
