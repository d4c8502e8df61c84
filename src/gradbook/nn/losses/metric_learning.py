"""Losses that learn a distance: images of one identity come near each other, and the rest move apart.

They take each example's identity, a whole number, as `y_true`, and its embedding as `y_pred`, and compare
the examples of a batch with each other. So a batch needs several examples of several identities.
"""

from typing import Any, NamedTuple

import keras
from keras import ops

from gradbook.nn.layers.augmentation import check_choice

MINING = ("semi_hard", "hard", "all", "random")
_TINY = 1e-6


class Terms(NamedTuple):
    """The loss is `total / count`. Of the `formed` triplets or pairs, the `active` ones have a gradient."""

    total: Any
    count: Any
    active: Any
    formed: Any


def pairwise_distances(embeddings: Any, squared: bool = False) -> Any:
    """Euclidean distances (batch, batch) between the rows of `embeddings`, with a slope of 0 at 0."""
    centred = embeddings - ops.mean(embeddings, axis=0)  # large, nearly equal squares would cancel
    norms = ops.sum(ops.square(centred), axis=1)
    squares = ops.relu(norms[:, None] + norms[None, :] - 2 * ops.matmul(centred, ops.transpose(centred)))
    if squared:
        return squares
    return ops.where(squares > 0, ops.sqrt(ops.maximum(squares, _TINY**2)), 0.0)


def pair_masks(identities: Any, dtype: str = "float32") -> tuple[Any, Any]:
    """Two (batch, batch) of 0 and 1: other examples of the row's identity, and those of other identities."""
    identities = ops.reshape(identities, (-1,))
    rows = ops.arange(ops.shape(identities)[0], dtype="int32")
    same = ops.cast(ops.equal(identities[:, None], identities[None, :]), dtype)
    return same - ops.cast(ops.equal(rows[:, None], rows[None, :]), dtype), 1 - same


class _BatchLoss(keras.losses.Loss):
    """One value for the whole batch, so there is nothing to reduce or to weight."""

    def __init__(self, margin: float, name: str, dtype: Any) -> None:
        super().__init__(name, "sum", dtype)
        if not margin > 0:
            raise ValueError(f"`margin` must be above 0, but is {margin}.")
        self.margin = margin

    def terms(self, identities: Any, embeddings: Any) -> Terms:
        raise NotImplementedError

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        if sample_weight is not None:
            raise ValueError(f"{type(self).__name__} compares examples, so it takes no weight for each.")
        return self.call(y_true, y_pred)  # Keras would cast the identities to floats, which merges large ones

    def call(self, y_true: Any, y_pred: Any) -> Any:
        terms = self.terms(y_true, y_pred)
        return terms.total / ops.maximum(terms.count, 1.0)

    def _tensors(self, identities: Any, embeddings: Any) -> tuple[Any, Any, Any]:
        identities, embeddings = ops.convert_to_tensor(identities), ops.cast(embeddings, self.dtype)
        if len(embeddings.shape) != 2 or tuple(identities.shape[1:]) not in ((), (1,)):
            raise ValueError(
                f"{type(self).__name__} takes identities (batch,), not one-hot, and embeddings "
                f"(batch, width), but got {tuple(identities.shape)} and {tuple(embeddings.shape)}."
            )
        return embeddings, *pair_masks(identities, self.dtype)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "margin": self.margin}


@keras.saving.register_keras_serializable("gradbook")
class TripletLoss(_BatchLoss):
    """An anchor a must be nearer to a positive p, of its own identity, than to a negative n, by a margin.

        L = mean of max(d(a, p) - d(a, n) + margin, 0)

    | `mining` | Triplets |
    |---|---|
    | "semi_hard" | Each (a, p), with the nearest n that is further than p, or else the furthest n |
    | "hard" | Each a, with its furthest p and its nearest n |
    | "all" | Every triplet. The mean is over those above 0, so that easy ones do not dilute it |
    | "random" | Each (a, p), with the n that follows p in the batch, which is random if the batch is |

    d is the Euclidean distance, as in TensorFlow Addons and PyTorch; FaceNet's is `squared`. Their margin
    defaults to 1, and ours is for embeddings of unit length. A batch with no triplet has a loss of 0.
    Mining sorts each anchor's distances, so memory grows with the square of the batch, not its cube.

    >>> embeddings = ops.array([[0.0], [1.0], [1.5]])
    >>> float(TripletLoss(margin=1.0, mining="hard")(ops.array([7, 7, 8]), embeddings))
    1.0

    References: Schroff, Kalenichenko and Philbin, CVPR 2015; Hermans, Beyer and Leibe, 2017.
    """

    def __init__(
        self,
        margin: float = 0.2,
        mining: str = "semi_hard",
        squared: bool = False,
        name: str = "triplet_loss",
        dtype: Any = None,
    ) -> None:
        super().__init__(margin, name, dtype)
        check_choice("mining", mining, MINING)
        self.mining, self.squared = mining, squared

    def terms(self, identities: Any, embeddings: Any) -> Terms:
        embeddings, positive, negative = self._tensors(identities, embeddings)
        distances = pairwise_distances(embeddings, self.squared)  # (anchors, batch), as all that follow
        if self.mining == "all":
            return _all_triplets(distances, positive, negative, self.margin)
        valid = positive * ops.max(negative, axis=1, keepdims=True)
        if self.mining == "hard":
            near = ops.max(distances * positive, axis=1, keepdims=True)
            far = ops.min(_negatives_first(distances, negative), axis=1, keepdims=True)
            valid = ops.max(valid, axis=1, keepdims=True)
        else:
            columns = ops.cumsum(ops.ones_like(distances), axis=1)
            chosen = (
                _next_negative(columns, negative, wrap=True)
                if self.mining == "random"
                else _next_negative(distances + _TINY * positive, negative, wrap=False)
            )
            near, far = distances, ops.take_along_axis(distances, chosen, axis=1)
        hinges = valid * ops.relu(near - far + self.margin)
        count = ops.sum(valid)
        return Terms(ops.sum(hinges), count, ops.sum(ops.cast(hinges > 0, self.dtype)), count)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mining": self.mining, "squared": self.squared}


@keras.saving.register_keras_serializable("gradbook")
class ContrastiveLoss(_BatchLoss):
    """Pairs of one identity are drawn together, and other pairs pushed to `margin` apart.

        L = ½·mean of d² over the same pairs + ½·mean of max(margin - d, 0)² over the other pairs

    The paper draws as many pairs of each kind. A batch holds far more of the second, so each kind has its
    own mean. TensorFlow Addons' takes ready distances, and has no ½.

    >>> embeddings = ops.array([[0.0], [1.0], [3.0]])
    >>> float(ContrastiveLoss(margin=3.0)(ops.array([7, 7, 8]), embeddings))
    0.75

    Reference: Hadsell, Chopra and LeCun, CVPR 2006.
    """

    def __init__(self, margin: float = 1.0, name: str = "contrastive_loss", dtype: Any = None) -> None:
        super().__init__(margin, name, dtype)

    def terms(self, identities: Any, embeddings: Any) -> Terms:
        embeddings, positive, negative = self._tensors(identities, embeddings)
        distances = pairwise_distances(embeddings)
        costs = ops.square(positive * distances + negative * ops.relu(self.margin - distances))
        return balanced_terms(costs, costs > 0, positive, negative)


def balanced_terms(costs: Any, active: Any, positive: Any, negative: Any) -> Terms:
    """The mean of `costs` (batch, batch), in which same and other pairs weigh a half each."""
    weights = sum(mask / ops.maximum(2 * ops.sum(mask), 1.0) for mask in (positive, negative))
    pairs, total = positive + negative, ops.sum(weights * costs)
    return Terms(total, ops.ones_like(total), ops.sum(ops.where(active, pairs, 0.0)), ops.sum(pairs))


def _negatives_first(keys: Any, negative: Any) -> Any:
    """`keys`, with all but the negatives' raised above any of theirs."""
    return ops.where(negative > 0, keys, ops.stop_gradient(ops.max(keys)) + 1)


def _next_negative(keys: Any, negative: Any, wrap: bool) -> Any:
    """For each entry, the column of the negative with the next larger key in its row.

    Where there is none it is the one with the largest key or, under `wrap`, the smallest.
    """
    keys = ops.stop_gradient(keys)
    order = ops.argsort(keys, axis=1)
    passed = ops.cumsum(ops.take_along_axis(negative, order, axis=1), axis=1)
    rank = ops.take_along_axis(passed, ops.argsort(order, axis=1), axis=1)
    count = ops.maximum(passed[:, -1:], 1.0)
    rank = ops.where(rank < count, rank, 0 * count if wrap else count - 1)
    negatives = ops.argsort(_negatives_first(keys, negative), axis=1)
    return ops.take_along_axis(negatives, ops.cast(rank, "int32"), axis=1)


def _all_triplets(distances: Any, positive: Any, negative: Any, margin: float) -> Terms:
    """Once the positives have the margin added, their active negatives are those that sort before them."""
    formed = ops.sum(ops.sum(positive, axis=1) * ops.sum(negative, axis=1))
    keys = distances + margin * positive
    order = ops.argsort(ops.stop_gradient(keys) - _TINY * positive, axis=1)
    keys, positive, negative = (ops.take_along_axis(x, order, axis=1) for x in (keys, positive, negative))
    nearer = ops.cumsum(negative, axis=1)
    total = ops.sum(positive * (nearer * keys - ops.cumsum(negative * keys, axis=1)))
    active = ops.sum(positive * nearer)
    return Terms(total, active, active, formed)
