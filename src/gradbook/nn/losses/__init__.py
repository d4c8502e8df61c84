"""Losses that take logits and refuse to broadcast.

`loss.call(y_true, y_pred)` gives one value per example, or per step of a sequence, in the loss's
own dtype. Calling the loss reduces them as Keras does, masks and sample weights included.

Keras's cross-entropies default to probabilities, which round to 0 or 1 and lose the gradient.
These default to `from_logits=True`, as PyTorch's do, so the network must end without a softmax.

`class_weight` is a list, or a dict in which a missing class weighs 1. It multiplies an example's
loss by the weight of its true class, as `Model.fit` does. PyTorch also divides by the weights' sum.
"""

from gradbook.nn.losses.adversarial import DiscriminatorLoss, GeneratorLoss
from gradbook.nn.losses.basic import (
    BinaryCrossentropy,
    CategoricalCrossentropy,
    Huber,
    MeanAbsoluteError,
    MeanSquaredError,
    SparseCategoricalCrossentropy,
    match_shape,
)
from gradbook.nn.losses.brier import Brier
from gradbook.nn.losses.dice import Dice
from gradbook.nn.losses.metric_learning import ContrastiveLoss, TripletLoss
from gradbook.nn.losses.tokens import masked_crossentropy, masked_sum, token_crossentropy
from gradbook.nn.losses.views import NTXent
from gradbook.nn.losses.yolo import YoloLoss

__all__ = [
    "BinaryCrossentropy",
    "Brier",
    "CategoricalCrossentropy",
    "ContrastiveLoss",
    "Dice",
    "DiscriminatorLoss",
    "GeneratorLoss",
    "Huber",
    "MeanAbsoluteError",
    "MeanSquaredError",
    "NTXent",
    "SparseCategoricalCrossentropy",
    "TripletLoss",
    "YoloLoss",
    "masked_crossentropy",
    "masked_sum",
    "match_shape",
    "token_crossentropy",
]
