"""Callbacks that change the weights themselves: decay and averaging."""

from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.callbacks.layer_statistics import leaf_layers
from gradbook.nn.regularizers import is_kernel


class WeightDecay(keras.callbacks.Callback):
    """Decoupled weight decay on kernels, under any optimizer.

        w ← w - η·λ·w + the optimizer's step

    It gives the weights that `weight_decay=λ` gives in gradbook's optimizers. That option is faster,
    since it runs inside the compiled step; this is for optimizers that lack it or decay biases too.
    """

    def __init__(self, weight_decay: float = 0.004) -> None:
        super().__init__()
        if not weight_decay >= 0:
            raise ValueError(f"`weight_decay` must be 0 or more, but is {weight_decay}.")
        self.weight_decay = weight_decay
        self._pending: Any = None

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        if getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer).weight_decay:
            raise ValueError("The optimizer has `weight_decay` too, so weights would decay twice. Drop one.")

    def on_train_batch_begin(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        # Measured now and subtracted afterwards, so that the gradient is taken at the undecayed weights.
        optimizer = self.model.optimizer
        share = float(ops.convert_to_numpy(optimizer.learning_rate)) * self.weight_decay
        self._pending = (
            self._steps(),
            [(w, w * share) for w in self.model.trainable_weights if is_kernel(w)],
        )

    def on_train_batch_end(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        (steps_before, decays), self._pending = self._pending, None
        # Not always 1: Keras can accumulate gradients, or run several steps between two hooks.
        steps = self._steps() - steps_before
        for weight, decay in decays if steps else ():
            weight.assign_sub(decay * steps)

    def _steps(self) -> int:
        return int(ops.convert_to_numpy(self.model.optimizer.iterations))


class WeightAveraging(keras.callbacks.Callback):
    """End training with the average of the weights after each epoch from `start_epoch` on.

        average ← average + (w - average) / epochs so far      the plain mean
        average ← momentum·average + (1 - momentum)·w          if `momentum` is given

    Batch norm's running statistics are averaged too, which is close but not exact. Give some training
    `inputs` to measure them anew for the averaged weights, as PyTorch's `update_bn` does. Keras's
    `use_ema` averages after every step and leaves those statistics as they were. The last callback
    to set the weights wins, so give an EarlyStopping beside this one `restore_best_weights=False`.

    Reference: Izmailov et al., UAI 2018.
    """

    def __init__(
        self, start_epoch: int = 0, momentum: float | None = None, inputs: Any = None, batch_size: int = 128
    ) -> None:
        super().__init__()
        if momentum is not None and not 0 <= momentum < 1:
            raise ValueError(f"`momentum` must be at least 0 and below 1, but is {momentum}.")
        self.start_epoch = start_epoch
        self.momentum = momentum
        self.batch_size = batch_size
        self._data = SimpleNamespace(inputs=inputs)  # not a plain attribute, so checkpoints skip it
        self.on_train_begin()

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.count = 0
        self.average: list[np.ndarray] = []

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if epoch < self.start_epoch:
            return
        self.count += 1
        share = 1 / self.count if self.momentum is None else 1 - self.momentum
        weights = self.model.get_weights()
        self.average = [
            old + (new - old) * share if new.dtype.kind == "f" else new
            for old, new in zip(self.average or weights, weights, strict=True)
        ]

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        if self.count:
            self.model.set_weights(self.average)
            if self._data.inputs is not None:
                self._measure_batch_statistics(self._data.inputs)

    def _measure_batch_statistics(self, inputs: Any) -> None:
        norms = [n for n in leaf_layers(self.model) if isinstance(n, keras.layers.BatchNormalization)]
        momenta = [norm.momentum for norm in norms]
        examples = len(keras.tree.flatten(inputs)[0])
        try:
            for start in range(0, examples if norms else 0, self.batch_size):
                rows = slice(start, min(start + self.batch_size, examples))
                for norm in norms:
                    norm.momentum = rows.start / rows.stop  # so that every example counts equally
                self.model(keras.tree.map_structure(lambda x, rows=rows: x[rows], inputs), training=True)
        finally:
            for norm, momentum in zip(norms, momenta, strict=True):
                norm.momentum = momentum
