"""What training minimizes for one target: a loss per example, weighted by class, missing labels masked."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.errors import GradbookError
from gradbook.nn import losses
from gradbook.params import Params
from gradbook.params.user_code import UserCode, call_with_options
from gradbook.tasks.supervised.heads import Head
from gradbook.tasks.supervised.validation import PLAIN_LOSSES, loss_name
from gradbook.training.objective import Tensor

KEY = "train.loss"
PairLoss = Callable[[Tensor, Tensor], Tensor]


class TargetLoss:
    """The summed loss of a batch. Only the steps that this data and these params need are traced."""

    def __init__(self, head: Head, train_truth: np.ndarray, params: Params, members: int = 1) -> None:
        self.head, self.members = head, members
        known = head.known(train_truth)
        if not known.any():
            raise GradbookError(f'No training example has a value of "{head.target.column}".')
        # Dividing by the share that is known, not by each batch's count, weighs every label alike.
        self.known_share = float(known.mean())
        self.masks = self.known_share < 1 or bool(params.train.pseudo_labels)
        self.weights = _class_weights(head, train_truth, params.train.class_weight)

        name = loss_name(params, head)
        code = UserCode.of(params.train.loss or name)
        self.by_label = head.target.kind == "labels" and (self.masks or self.weights is not None)
        if code.module:
            separable = self.masks or self.weights is not None
            self.loss = _user_loss(code, head, 1 if self.by_label else head.units, separable)
            if params.train.label_smoothing and head.target.classes:
                self.loss = _smoothed(self.loss, head, params.train.label_smoothing)
        else:
            options = {} if name in PLAIN_LOSSES else code.arguments  # they may be for another target's loss
            self.loss = _named_loss(name, head, params.train.label_smoothing, options)

    def __call__(self, truth: Tensor, logits: Tensor, shares: Tensor | None = None) -> Tensor:
        """`logits` is (batch, units), or (batch, members, units) where members learn apart.

        `shares` (batch,) says how much of each example has this truth, as under mixup.
        """
        head, share = self.head, 1 / (self.members * self.known_share)
        if head.target.kind == "number":
            truth = (truth - head.target.mean) / head.target.deviation
        if self.members > 1:
            row = tuple(truth.shape[1:])
            truth = ops.reshape(ops.stack([truth] * self.members, axis=1), (-1, *row))
            logits = ops.reshape(logits, (-1, head.units))
        if self.by_label:  # each label becomes an example of its own
            truth, logits, share = ops.reshape(truth, (-1,)), ops.reshape(logits, (-1, 1)), share / head.units

        weights = None
        if self.masks:
            known = ops.logical_not(ops.isnan(truth)) if head.target.kind == "number" else truth >= 0
            truth, weights = ops.where(known, truth, ops.zeros_like(truth)), ops.cast(known, "float32")
        if self.weights is not None:
            by_class = self._weight_of(ops.cast(truth, "int32"), self.weights)
            weights = by_class if weights is None else weights * by_class
        if head.target.kind != "class":
            truth = ops.reshape(ops.cast(truth, "float32"), (-1, logits.shape[-1]))

        each = self.loss(truth, logits)
        if shares is not None:
            each = each * ops.repeat(shares, self.members * (head.units if self.by_label else 1))
        total = ops.sum(each if weights is None else each * weights)
        return total if share == 1 else total * share

    def _weight_of(self, truth: Tensor, weights: np.ndarray) -> Tensor:
        if self.by_label:  # a label's weight is for its positives
            positives = ops.cast(ops.reshape(truth, (-1, len(weights))), "float32")
            return ops.reshape(1 + positives * (weights - 1), (-1,))
        return ops.take(weights, truth)


def _class_weights(head: Head, truth: np.ndarray, setting: Any) -> np.ndarray | None:
    if setting is None or not head.target.classes:
        return None
    if setting != "balanced":
        weights = np.ones(head.units)
        for name, weight in setting.items():
            if (index := head.position(name)) is not None:
                weights[index] = weight
    elif head.target.kind == "labels":
        weights = np.maximum((truth == 0).sum(0), 1) / np.maximum((truth == 1).sum(0), 1)
    else:
        counts = np.bincount(truth[truth >= 0], minlength=head.units)
        weights = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return weights.astype(np.float32)


def _named_loss(name: str, head: Head, smoothing: float, options: dict[str, Any]) -> PairLoss:
    make: Any
    if not head.target.classes:
        make = {"mse": losses.MeanSquaredError, "mae": losses.MeanAbsoluteError, "huber": losses.Huber}[name]
        return call_with_options(make, KEY, **options).call
    if name == "brier":
        multi_label = head.target.kind == "labels"
        brier = call_with_options(
            losses.Brier, KEY, multi_label=multi_label, label_smoothing=smoothing, **options
        )
        return brier.call if multi_label else _on_one_hot(brier.call, head.units)
    options = {"from_logits": True, "label_smoothing": smoothing} | options
    if head.target.kind == "labels":
        make = keras.losses.BinaryFocalCrossentropy if name == "focal" else losses.BinaryCrossentropy
        return call_with_options(make, KEY, **options).call
    if name == "focal":
        focal = call_with_options(
            keras.losses.CategoricalFocalCrossentropy, KEY, **({"alpha": 1.0} | options)
        )
        return _on_one_hot(focal.call, head.units)
    if smoothing:  # one fused kernel on smoothed rows is cheaper than a second softmax
        return _on_one_hot(losses.CategoricalCrossentropy(**options).call, head.units)
    return losses.SparseCategoricalCrossentropy(**options).call


def _on_one_hot(loss: PairLoss, classes: int) -> PairLoss:
    return lambda truth, logits: loss(ops.one_hot(truth, classes, dtype="float32"), logits)


def _smoothed(loss: PairLoss, head: Head, share: float) -> PairLoss:
    """(1 - share) of the loss at the label, and `share` of its mean over all labels.

    That defines smoothing for any loss. For cross-entropy it equals the loss at the smoothed label.
    """

    def smoothed(truth: Tensor, logits: Tensor) -> Tensor:
        if head.target.kind == "labels":
            anything = (loss(truth, logits) + loss(1 - truth, logits)) / 2
        else:
            every = ops.reshape(ops.zeros_like(truth)[:, None] + ops.arange(head.units, dtype="int32"), (-1,))
            each = loss(every, ops.repeat(logits, head.units, axis=0))
            anything = ops.mean(ops.reshape(each, (-1, head.units)), axis=1)
        return (1 - share) * loss(truth, logits) + share * anything

    return smoothed


def _user_loss(code: UserCode, head: Head, units: int, separable: bool) -> PairLoss:
    """One value per example from a Keras loss, a function of (y_true, logits), or one that makes either.

    Classes come as ids, or one-hot to a loss that cannot take ids.
    """
    loss, options = code.load(KEY), code.arguments
    if not callable(loss):
        raise GradbookError(f"params.yaml: {KEY}: {code.name} is neither a function nor a Keras loss.")
    parameters = inspect.signature(loss).parameters
    if "from_logits" in parameters:
        options = {"from_logits": True} | options
    if inspect.isclass(loss) or all(
        p.name in options or p.default is not p.empty for p in parameters.values()
    ):
        loss, options = call_with_options(loss, KEY, **options), {}
    config = loss.get_config() if isinstance(loss, keras.losses.Loss) else options
    squash = None
    if head.target.classes and not config.get("from_logits", True):
        squash = ops.softmax if head.target.kind == "class" else ops.sigmoid
    function = loss.call if isinstance(loss, keras.losses.Loss) else loss

    def plain(truth: Tensor, logits: Tensor) -> Tensor:
        each = call_with_options(function, KEY, truth, squash(logits) if squash else logits, **options)
        if len(each.shape) == 0:
            if separable:
                raise GradbookError(
                    f"params.yaml: {KEY}: {code.name} must return one value per example, not their mean, "
                    "so that class weights and missing labels can be applied."
                )
            return ops.broadcast_to(each, ops.shape(logits)[:1])
        return ops.mean(each, axis=-1) if len(each.shape) > 1 else each

    rows = units + 3  # unlike the number of classes, so that a wrong pairing cannot broadcast
    logits = ops.full((rows, units), -1.0, "float32")
    is_class = head.target.kind == "class"
    truth = ops.ones((rows,), "int32") if is_class else ops.ones((rows, units), "float32")
    failures: list[str] = []
    for form in (plain, _on_one_hot(plain, units)) if is_class else (plain,):
        try:
            each = ops.convert_to_numpy(form(truth, logits))
            if each.shape == (rows,) and np.isfinite(each).all():
                return form
            failures.append(f"{each.shape} values such as {each.flat[0]} for {rows} rows of negative logits")
        except GradbookError:
            raise
        except Exception as error:  # the user's code may refuse a form in any way
            failures.append(f"{type(error).__name__}: {error}")
    raise GradbookError(
        f"params.yaml: {KEY}: {code.name} must turn (y_true, logits) into one value per example with "
        f"keras.ops, but it gave {'; on one-hot classes, '.join(failure[:300] for failure in failures)}"
    )
