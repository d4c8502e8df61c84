"""Keras parts that compute the textbook's formulas, on TensorFlow, JAX and PyTorch.

Importing this package registers every part with Keras, so `.keras` files that use them load.
It needs only Keras and NumPy, and changes no setting.
"""

from gradbook.nn import (
    anchors,
    boxes,
    callbacks,
    decoding,
    initializers,
    layers,
    losses,
    metrics,
    optimizers,
    regularizers,
    replicas,
    schedules,
    testing,
)

__all__ = [
    "anchors",
    "boxes",
    "callbacks",
    "decoding",
    "initializers",
    "layers",
    "losses",
    "metrics",
    "optimizers",
    "regularizers",
    "replicas",
    "schedules",
    "testing",
]
