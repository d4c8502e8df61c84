"""The health of each layer: what its units put out, and how much gradient reaches it."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.interception import intercepted

_RECTIFIERS = ("relu", "relu6")
_RANGES = {"sigmoid": (0.0, 1.0), "hard_sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0), "softsign": (-1.0, 1.0)}
_SATURATION_MARGIN = 0.01  # of the range; there a sigmoid or tanh has 4% of its steepest slope


class LayerStatistics(keras.callbacks.Callback):
    """Measure every layer on one fixed batch: before training, and after every `every` epochs.

    `measure(model)` does it once, without `fit`, and gives one dict of plain data per layer:

        name, type, activation
        mean, std, histogram     of its outputs; the histogram is {"edges": [...], "counts": [...]}
        dead                     the share of ReLU units (or channels) that are 0 for the whole batch
        saturated                the share of sigmoid or tanh outputs within 1% of an end of their range
        not_finite               the share of outputs that are NaN or infinite, left out of the rest
        weight_norm, gradient_norm

    What does not apply, or is not finite, is None. Gradients need `targets`, and a `loss(targets, outputs)`
    unless the model is compiled with one. `history` collects {"epoch": epochs done, "layers": [...]}.
    The model runs as in training unless `training=False`, yet nothing in it changes: no running
    statistic and no seed.
    """

    def __init__(
        self,
        inputs: Any,
        targets: Any = None,
        loss: Callable[[Any, Any], Any] | None = None,
        bins: int = 30,
        every: int = 1,
        training: bool = True,
    ) -> None:
        super().__init__()
        if bins < 1 or every < 1:
            raise ValueError(f"`bins` and `every` must be 1 or more, but are {bins} and {every}.")
        # Not a plain attribute, so checkpoints skip it.
        self._batch = SimpleNamespace(inputs=inputs, targets=targets, loss=loss)
        self.bins = bins
        self.every = every
        self.training = training
        self.history: list[dict[str, Any]] = []

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.history = [{"epoch": 0, "layers": self.measure(self.model)}]

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if (epoch + 1) % self.every == 0:
            self.history.append({"epoch": epoch + 1, "layers": self.measure(self.model)})

    def measure(self, model: keras.Model) -> list[dict[str, Any]]:
        inputs = keras.tree.map_structure(ops.convert_to_tensor, self._batch.inputs)
        if not model.built:
            model(inputs)
        with _recording(leaf_layers(model)) as outputs, keras.StatelessScope():
            model(inputs, training=self.training)
        gradients = self._gradients(model, inputs)
        return [
            {"name": layer.name, "type": type(layer).__name__}
            | self._describe(layer, output)
            | {
                "weight_norm": _norm(layer.trainable_weights),
                "gradient_norm": _norm(
                    [gradients[id(w)] for w in layer.trainable_weights if id(w) in gradients]
                ),
            }
            for layer, output in outputs.items()
        ]

    def _gradients(self, model: keras.Model, inputs: Any) -> dict[int, Any]:
        weights = model.trainable_weights
        if self._batch.targets is None or not weights:
            return {}
        if self._batch.loss is None and getattr(model, "loss", None) is None:
            raise ValueError("Gradients need a loss: give LayerStatistics `loss`, or compile the model.")
        targets = keras.tree.map_structure(ops.convert_to_tensor, self._batch.targets)

        def loss(values: list[Any]) -> Any:
            with keras.StatelessScope(list(zip(weights, values, strict=True)), collect_losses=True):
                outputs = model(inputs, training=self.training)
                if self._batch.loss is None:
                    return model.compute_loss(inputs, targets, outputs, training=self.training)
                return ops.mean(self._batch.loss(targets, outputs))

        gradients = kernels.gradients(loss, [weight.value for weight in weights])
        return dict(zip(map(id, weights), gradients, strict=True))

    def _describe(self, layer: keras.Layer, output: np.ndarray) -> dict[str, Any]:
        activation = getattr(layer, "activation", None)
        if not isinstance(activation, str):  # a block keeps the name, and Keras's layers the function
            activation = getattr(activation, "__name__", None)
        if isinstance(layer, keras.layers.ReLU) and not layer.negative_slope:
            activation = "relu"
        values = output[np.isfinite(output)]
        counts, edges = np.histogram(values.astype("float64"), self.bins)
        dead = saturated = None
        if activation in _RECTIFIERS:
            channels_first = getattr(layer, "data_format", None) == "channels_first"
            units = np.moveaxis(output, 1 if channels_first else -1, 0)
            dead = float(np.mean(~units.reshape(len(units), -1).any(axis=1)))
        if activation in _RANGES:
            low, high = _RANGES[activation]
            margin = _SATURATION_MARGIN * (high - low)
            saturated = float(np.mean((output < low + margin) | (output > high - margin)))
        return {
            "activation": activation,
            "mean": float(values.mean(dtype="float64")) if values.size else None,
            "std": float(values.std(dtype="float64")) if values.size else None,
            "histogram": {"edges": edges.tolist(), "counts": counts.tolist()},
            "dead": dead,
            "saturated": saturated,
            "not_finite": 1 - values.size / output.size,
        }


def leaf_layers(model: keras.Layer) -> list[keras.Layer]:
    """The layers of a model, and of the models nested in it, each once."""
    if not isinstance(model, keras.Model):
        return [model]
    return list(dict.fromkeys(leaf for layer in model.layers for leaf in leaf_layers(layer)))


@contextlib.contextmanager
def _recording(layers: list[keras.Layer]) -> Iterator[dict[keras.Layer, np.ndarray]]:
    """Collect each layer's first output, in the order they run. This works in subclassed models too."""
    outputs: dict[keras.Layer, np.ndarray] = {}

    def record(layer: keras.Layer, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = call(*args, **kwargs)
        outputs.setdefault(layer, ops.convert_to_numpy(ops.cast(keras.tree.flatten(result)[0], "float32")))
        return result

    with intercepted({layer: functools.partial(record, layer) for layer in layers}):
        yield outputs


def _norm(tensors: list[Any]) -> float | None:
    norm = np.sqrt(sum(np.square(ops.convert_to_numpy(t), dtype="float64").sum() for t in tensors))
    return float(norm) if tensors and np.isfinite(norm) else None
