"""The loss of contrastive pretraining, in which two views of one example must find each other."""

from typing import Any

import keras
from keras import ops

from gradbook.nn.losses.basic import _Loss


@keras.saving.register_keras_serializable("gradbook")
class NTXent(_Loss):
    """Cross-entropy over the other 2n - 1 views in a batch, where the right answer is a view's twin.

        s(i, k) = cos(z_i, z_k) / temperature
        l(i) = -s(i, twin(i)) + log Σ_{k ≠ i} exp s(i, k)

    `y_true` and `y_pred` are the vectors (batch, width) of the first and the second views, and gradients
    reach both. An example's loss is the mean over its two views. A guess scores log(2n - 1), so losses
    compare only at one batch size and temperature.

    >>> views = ops.eye(2)
    >>> round(float(NTXent(temperature=1.0)(views, views)), 3)  # log(1 + 2/e)
    0.551

    Reference: Chen et al., ICML 2020 (SimCLR).
    """

    _options = ("temperature",)

    def __init__(
        self,
        temperature: float = 0.2,
        reduction: str | None = "sum_over_batch_size",
        name: str = "nt_xent",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        if not temperature > 0:
            raise ValueError(f"`temperature` must be above 0, but is {temperature}.")
        self.temperature = temperature

    def call(self, y_true: Any, y_pred: Any) -> Any:
        twin, others = self.similarities(y_true, y_pred)
        return ops.mean(ops.logsumexp(others, axis=-1) - twin, axis=0)

    def similarities(self, y_true: Any, y_pred: Any) -> tuple[Any, Any]:
        """s to each view's twin (2, batch), and to every view (2, batch, 2·batch), with its own far below."""
        z = ops.concatenate(self._tensors(y_true, y_pred))  # (2·batch, width)
        z = z * ops.rsqrt(ops.sum(ops.square(z), axis=-1, keepdims=True) + 1e-12)
        count = ops.shape(y_pred)[0]
        s = ops.matmul(z / self.temperature, ops.transpose(z))
        views = ops.arange(2 * count)
        s = ops.where(views[:, None] == views, -1e4, s)
        twin = ops.sum(z[:count] * z[count:], axis=-1) / self.temperature
        return ops.stack([twin, twin]), ops.reshape(s, (2, count, 2 * count))
