"""The health of each layer of a trained network. This is the one module here that needs Keras."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.nn.callbacks import LayerStatistics
from gradbook.nn.callbacks.layer_statistics import leaf_layers

PROBE_VALUES = 2**17


def layer_health(model: keras.Model, train: Arrays, loss: Callable[[Any], Any]) -> list[dict[str, Any]]:
    """Statistics of each layer that has weights or an activation. `loss` is the training loss of a batch."""
    values = sum(math.prod(array.shape[1:]) for array in train.values()) * expansion(model)
    count = min(count_rows(train), int(np.clip(PROBE_VALUES // values, 16, 512)))
    rows = take_rows(train, np.linspace(0, count_rows(train) - 1, count).astype(int))
    batch = {name: array for name, array in rows.items() if name != "example_hash"}
    inputs = keras.tree.map_structure(lambda tensor: batch[tensor.name], model.input)
    for variable in model.variables:
        if variable.name == "seed_generator_state":  # drawn at random on loading, and dropout reads it
            variable.assign(np.zeros(variable.shape, variable.dtype))
    measured = LayerStatistics(inputs, batch, lambda batch, _: loss(batch), bins=24, training=False).measure(
        model
    )

    layers = {layer.name: layer for layer in leaf_layers(model)}
    health = []
    for entry in measured:
        layer = layers[entry["name"]]
        if layer.trainable_weights or entry["activation"] not in (None, "linear"):
            health.append(_rounded(entry | {"width": _width(layer), "weight_scale": _weight_scale(layer)}))
    return health


def expansion(model: keras.Model) -> int:
    """How much an input value weighs in sizing a batch: each id of a sequence becomes a vector."""
    inputs = getattr(model, "inputs", None) or ()
    return 64 if any(each.dtype == "int32" and each.shape[1:2] == (None,) for each in inputs) else 1


def _width(layer: keras.Layer) -> int:
    try:
        return keras.tree.flatten(layer.output)[0].shape[-1] or 0
    except AttributeError:  # a layer inside a subclassed model has no symbolic output
        return 0


def _weight_scale(layer: keras.Layer) -> float | None:
    """The kernel's root mean square, as a multiple of He's sqrt(2 / fan_in)."""
    kernels = [weight for weight in layer.trainable_weights if weight.name == "kernel"]
    if not kernels:
        return None
    kernel = np.asarray(kernels[0].numpy(), np.float64)
    fan_in = kernel.shape[-2] if isinstance(layer, keras.layers.EinsumDense) else kernel[..., 0].size
    return math.sqrt(np.mean(kernel**2) * fan_in / 2)


def _rounded(value: Any) -> Any:
    return keras.tree.map_structure(
        lambda leaf: float(f"{leaf:.4g}") if isinstance(leaf, float) else leaf, value
    )
