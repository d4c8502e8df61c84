"""Batch normalization."""

from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.kernels.portable import batch_norm_by_sums, statistics_dtype


@keras.saving.register_keras_serializable("gradbook")
class BatchNorm(keras.layers.BatchNormalization):
    """Normalize each channel over the batch, and remember the statistics for evaluation.

        y = γ·(x - μ) / √(σ² + ε) + β

        running mean     ← momentum·running + (1 - momentum)·μ
        running variance ← momentum·running + (1 - momentum)·σ²·n / (n - 1)

    μ and σ² are taken over the n unmasked values of a channel. One value says nothing about spread,
    so it leaves the running variance alone. Keras tracks the biased variance, with a momentum of
    0.99 that lags far behind in a short run. PyTorch tracks what we do; it calls this momentum
    0.1, and its ε is 1e-5 where Keras's and ours is 1e-3.

    `freeze_statistics=True` trains γ and β on top of the running statistics; `trainable=False`
    freezes all four. `synchronized=True` takes the statistics over all `tf.distribute` replicas.
    `renorm=True` is Keras's own code.

    >>> layer = BatchNorm(momentum=0.0)
    >>> _ = layer(ops.array([[1.0], [2.0], [3.0], [4.0]]), training=True)
    >>> round(layer.moving_variance.numpy().item(), 3)
    1.667

    Reference: Ioffe and Szegedy, ICML 2015.
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.9,
        *args: Any,
        synchronized: bool = False,
        freeze_statistics: bool = False,
        **kwargs: Any,
    ) -> None:
        # Only TensorFlow has `tf.distribute` replicas, and elsewhere Keras refuses the argument.
        has_replicas = keras.backend.backend() == "tensorflow"
        super().__init__(axis, momentum, *args, synchronized=synchronized and has_replicas, **kwargs)
        self.synchronized = synchronized
        self.freeze_statistics = freeze_statistics

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        training = bool(training) and self.trainable and not self.freeze_statistics
        if not training or self.renorm:
            return super().call(inputs, training=training, mask=mask)
        rank = len(inputs.shape)
        if mask is not None and len(mask.shape) != rank - 1:
            raise ValueError(
                f"A mask for inputs of shape {inputs.shape} has every axis but the channels, "
                f"but this one has shape {mask.shape}."
            )
        channels_last = self.axis % rank == rank - 1
        x = ops.cast(inputs if channels_last else ops.moveaxis(inputs, self.axis, -1), self.compute_dtype)
        dtype, channels = statistics_dtype(x.dtype), x.shape[-1]
        gamma = ops.cast(self.gamma, dtype) if self.scale else ops.ones(channels, dtype)
        beta = ops.cast(self.beta, dtype) if self.center else ops.zeros(channels, dtype)

        if mask is not None or (self.synchronized and kernels.replica_count() > 1):
            total = kernels.sum_across_replicas if self.synchronized else list
            y, mean, variance, count = batch_norm_by_sums(x, gamma, beta, self.epsilon, mask, total)
            size = count * channels
        else:
            y, mean, variance = kernels.batch_norm(x, gamma, beta, self.epsilon)
            size = ops.size(x)
        self._track(self.moving_mean, mean, size > 0)
        self._track(self.moving_variance, variance, size > channels)
        return y if channels_last else ops.moveaxis(y, -1, self.axis)

    def _track(self, running: Any, batch: Any, is_defined: Any) -> None:
        old = ops.cast(running, batch.dtype)
        new = old * self.momentum + ops.stop_gradient(batch) * (1 - self.momentum)
        running.assign(ops.cast(ops.where(is_defined, new, old), running.dtype))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"freeze_statistics": self.freeze_statistics}
