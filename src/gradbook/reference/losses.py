"""Losses from logits, averaged over examples, and their gradients.

With its matching output function, each loss has the same gradient per example: prediction
minus target. That holds for sigmoid with binary cross-entropy, softmax with cross-entropy, and
the identity with half the squared error.

Class weights multiply each example's loss by the weight of its true class, and the sum is
divided by the number of examples, as in Keras. PyTorch divides by the sum of the weights.
"""

import numpy as np

from gradbook.reference.activations import log_softmax, sigmoid, softmax
from gradbook.reference.arrays import Array, Labels, require_shape


def one_hot(labels: Labels, classes: int) -> Array:
    """Turn labels of shape (...) into rows of shape (..., classes).

    >>> one_hot(np.array([2]), classes=3)
    array([[0., 0., 1.]])
    """
    if np.any((labels < 0) | (labels >= classes)):
        raise ValueError(f"Labels must run from 0 to {classes - 1}, not {labels.min()} to {labels.max()}.")
    return np.eye(classes)[labels]


def smooth_labels(targets: Array, smoothing: float, classes: int) -> Array:
    """t ← (1 - s) t + s / classes: a mixture of the label and the uniform distribution.

    >>> smooth_labels(np.array([0.0, 1.0]), smoothing=0.1, classes=2)
    array([0.05, 0.95])
    """
    return (1 - smoothing) * targets + smoothing / classes


def cross_entropy(
    logits: Array,  # (..., classes)
    labels: Labels,  # (...)
    label_smoothing: float = 0.0,
    class_weights: Array | None = None,  # (classes,)
) -> float:
    """L = mean of -w_label Σ_k t_k log softmax(z)_k.

    >>> cross_entropy(np.array([[1000.0, -1000.0]]), np.array([1]))
    2000.0
    """
    targets, weights = _categorical_targets(logits, labels, label_smoothing, class_weights)
    return float(np.mean(-weights * (targets * log_softmax(logits)).sum(axis=-1)))


def cross_entropy_gradient(
    logits: Array, labels: Labels, label_smoothing: float = 0.0, class_weights: Array | None = None
) -> Array:
    """dz = w_label (softmax(z) - t) / n, because ∂log p_k/∂z_j = [k = j] - p_j and Σ t = 1.

    >>> cross_entropy_gradient(np.zeros((1, 2)), np.array([1]))
    array([[ 0.5, -0.5]])
    """
    targets, weights = _categorical_targets(logits, labels, label_smoothing, class_weights)
    return weights[..., None] * (softmax(logits) - targets) / labels.size


def binary_cross_entropy(
    logits: Array,
    targets: Array,  # the shape of logits, in [0, 1]
    label_smoothing: float = 0.0,
    class_weights: Array | None = None,  # (2,): for targets 0 and 1
) -> float:
    """L = mean of -w [t log σ(z) + (1 - t) log(1 - σ(z))], which is w [log(1 + exp(z)) - t z].

    >>> binary_cross_entropy(np.array([-1000.0]), np.array([1.0]))
    1000.0
    """
    targets, weights = _binary_targets(logits, targets, label_smoothing, class_weights)
    return float(np.mean(weights * (np.logaddexp(0.0, logits) - targets * logits)))


def binary_cross_entropy_gradient(
    logits: Array, targets: Array, label_smoothing: float = 0.0, class_weights: Array | None = None
) -> Array:
    """dz = w (σ(z) - t) / n, because the derivative of log(1 + exp(z)) is σ(z).

    >>> binary_cross_entropy_gradient(np.zeros(1), np.ones(1))
    array([-0.5])
    """
    targets, weights = _binary_targets(logits, targets, label_smoothing, class_weights)
    return weights * (sigmoid(logits) - targets) / logits.size


def half_squared_error(predictions: Array, targets: Array) -> float:
    """L = mean of (ŷ - y)² / 2 over all entries: half of Keras's mean squared error.

    >>> half_squared_error(np.array([3.0]), np.array([1.0]))
    2.0
    """
    require_shape("targets", targets, predictions.shape)
    return float(np.mean((predictions - targets) ** 2) / 2)


def half_squared_error_gradient(predictions: Array, targets: Array) -> Array:
    """dŷ = (ŷ - y) / n.

    >>> half_squared_error_gradient(np.array([3.0]), np.array([1.0]))
    array([2.])
    """
    require_shape("targets", targets, predictions.shape)
    return (predictions - targets) / predictions.size


def _categorical_targets(
    logits: Array, labels: Labels, smoothing: float, class_weights: Array | None
) -> tuple[Array, Array]:
    require_shape("labels", labels, logits.shape[:-1])
    classes = logits.shape[-1]
    targets = one_hot(labels, classes)
    weights = np.ones(labels.shape) if class_weights is None else targets @ class_weights
    return smooth_labels(targets, smoothing, classes), weights


def _binary_targets(
    logits: Array, targets: Array, smoothing: float, class_weights: Array | None
) -> tuple[Array, Array]:
    require_shape("targets", targets, logits.shape)
    negative, positive = (1.0, 1.0) if class_weights is None else class_weights
    return smooth_labels(targets, smoothing, 2), negative * (1 - targets) + positive * targets
