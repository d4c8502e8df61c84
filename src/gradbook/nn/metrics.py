"""Scores that Keras lacks. They add up counts, so they never depend on the batch size."""

from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.losses import match_shape
from gradbook.nn.masks import mask_of


class _ConfusionMetric(keras.metrics.Metric):
    """Accumulates the confusion matrix, with true classes in rows.

    Targets are class numbers or one-hot. Predictions are a score per class, or with two classes one
    score, which means class 1 above `threshold`: 0 suits logits, and 0.5 probabilities.
    Masked steps, and targets that are no class (such as -1 for padding), do not count.
    """

    def __init__(self, num_classes: int, threshold: float, name: str, dtype: Any) -> None:
        super().__init__(name=name, dtype=dtype)
        if num_classes < 2:
            raise ValueError(f"`num_classes` must be 2 or more, but is {num_classes}.")
        self.num_classes = num_classes
        self.threshold = threshold
        self._direction = "up"  # read by callbacks with mode="auto"
        self.confusion = self.add_variable((num_classes, num_classes), "zeros", name="confusion")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        mask = mask_of(y_pred)
        y_true, y_pred, classes = (
            ops.convert_to_tensor(y_true),
            ops.convert_to_tensor(y_pred),
            self.num_classes,
        )
        if len(y_pred.shape) == 1:
            y_pred = y_pred[:, None]
        if y_pred.shape[-1] == classes:
            predicted = ops.argmax(y_pred, axis=-1)
            if len(y_true.shape) == len(y_pred.shape) and y_true.shape[-1] == classes:
                y_true = ops.argmax(y_true, axis=-1)
        elif y_pred.shape[-1] == 1 and classes == 2:
            predicted = ops.cast(y_pred[..., 0], self.dtype) > self.threshold
        else:
            raise ValueError(
                f"{type(self).__name__} has num_classes={classes}, but got {y_pred.shape[-1]} scores "
                "per example. Set `num_classes` to the number of outputs."
            )
        predicted = ops.cast(predicted, "int32")
        actual = match_shape(ops.cast(y_true, "int32"), predicted)
        is_class = (actual >= 0) & (actual < classes)
        weights = ops.cast(is_class, self.dtype)
        for factor in (mask, sample_weight):
            if factor is not None:
                factor = ops.cast(factor, self.dtype)
                if len(factor.shape) > len(weights.shape):
                    factor = match_shape(factor, weights)
                while len(factor.shape) < len(weights.shape):  # an example's weight covers all its steps
                    factor = factor[..., None]
                weights = weights * factor
        cells = ops.reshape(ops.where(is_class, actual, 0) * classes + predicted, (-1,))
        counts = ops.segment_sum(ops.reshape(weights, (-1,)), cells, num_segments=classes**2)
        self.confusion.assign_add(ops.reshape(counts, (classes, classes)))

    def _shares(self) -> tuple[Any, Any, Any]:
        """The confusion matrix as shares of the whole, and its true and predicted marginals."""
        joint = ops.divide_no_nan(self.confusion, ops.sum(self.confusion))
        return joint, ops.sum(joint, axis=1), ops.sum(joint, axis=0)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_classes": self.num_classes, "threshold": self.threshold}


@keras.saving.register_keras_serializable("gradbook")
class MatthewsCorrelation(_ConfusionMetric):
    """The correlation between true and predicted classes: 1 is perfect, and 0 is chance.

        (accuracy - Σ tₖ·pₖ) / √((1 - Σ tₖ²)·(1 - Σ pₖ²))

    tₖ and pₖ are the shares of class k among targets and predictions. Always predicting the common
    class scores 0, as in scikit-learn.

    Reference: Gorodkin, 2004.
    """

    def __init__(
        self,
        num_classes: int = 2,
        threshold: float = 0.0,
        name: str = "matthews_correlation",
        dtype: Any = None,
    ) -> None:
        super().__init__(num_classes, threshold, name, dtype)

    def result(self) -> Any:
        joint, true, predicted = self._shares()
        # Summing over pairs of different classes avoids 1 - Σ, which loses a rare class to rounding.
        others = ops.convert_to_tensor(1 - np.eye(self.num_classes), self.dtype)

        def differ(first: Any, second: Any) -> Any:
            return ops.sum(others * ops.outer(first, second))

        spread = ops.sqrt(differ(true, true) * differ(predicted, predicted))
        return ops.divide_no_nan(differ(true, predicted) - ops.sum(others * joint), spread)


@keras.saving.register_keras_serializable("gradbook")
class CohensKappa(_ConfusionMetric):
    """Agreement beyond chance: 1 is perfect, and 0 is what independent guesses would reach.

        1 - observed disagreement / disagreement expected by chance

    For ordered classes, `weights="linear"` or `"quadratic"` makes a miss cost its distance or the
    square of it. Where chance expects no disagreement the score is 0; scikit-learn's is NaN.

    Reference: Cohen, 1960.
    """

    def __init__(
        self,
        num_classes: int = 2,
        threshold: float = 0.0,
        weights: str | None = None,
        name: str = "cohens_kappa",
        dtype: Any = None,
    ) -> None:
        super().__init__(num_classes, threshold, name, dtype)
        if weights not in (None, "linear", "quadratic"):
            raise ValueError(f'`weights` must be None, "linear" or "quadratic", but is {weights!r}.')
        self.weighting = weights

    def result(self) -> Any:
        joint, true, predicted = self._shares()
        distance = np.abs(np.subtract.outer(range(self.num_classes), range(self.num_classes)))
        costs = {None: np.sign(distance), "linear": distance, "quadratic": distance**2}[self.weighting]
        costs = ops.convert_to_tensor(costs.astype("float64"), self.dtype)
        expected = ops.sum(costs * ops.outer(true, predicted))
        return ops.divide_no_nan(expected - ops.sum(costs * joint), expected)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"weights": self.weighting}
