"""Checks for any Keras layer, on any backend. Every layer of gradbook's passes them.

Both work on copies, so the layer that you pass stays as it was. Both raise AssertionError with
what went wrong. `inputs` is an array, a list or dict of arrays, or a shape for random floats.
"""

import contextlib
import inspect
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from gradbook.nn import kernels
from gradbook.nn.callbacks.layer_statistics import leaf_layers
from gradbook.nn.masks import mask_of, masked


def check_layer(layer: keras.Layer, inputs: Any, *, mixes_examples: bool = False) -> None:
    """Check what a model relies on in a layer.

    - It can be rebuilt from its config.
    - With the batch size unknown, it declares the shapes and dtypes that it returns, which are finite.
    - In evaluation it is deterministic, changes no state, and treats each example by itself
      (pass `mixes_examples=True` if it is meant not to).
    - After a training step it comes back from a `.keras` file with the same outputs.
    - Under mixed precision its weights stay float32 and its outputs are as declared.
    - If it says that it supports masking, it passes the mask on.
    """
    inputs = _arrays(inputs)
    with _precision("float32"):
        copy = _copy(layer, "float32")
        _check_arguments(layer, copy)
        model = _check_declared_outputs(copy, inputs)
        _check_evaluation(model, inputs, mixes_examples)
        _check_saving(model, inputs, _classes(layer))
        _check_masking(copy, inputs)
    with _precision("mixed_bfloat16"):
        mixed = _copy(layer, "mixed_bfloat16")
        _check_declared_outputs(mixed, inputs)
        narrow = [weight.path for weight in mixed.weights if weight.dtype in ("bfloat16", "float16")]
        _require(not narrow, f"Under mixed precision, weights must stay float32, but these do not: {narrow}.")


def check_gradients(
    layer: keras.Layer | Callable[[Any], Any],
    inputs: Any,
    *,
    training: bool = True,
    step: float = 1e-6,
    tolerance: float = 1e-5,
    directions: int = 3,
) -> float:
    """Compare backpropagation with central differences, in float64, and return the largest error.

        ∇f·d  ≈  (f(x + h·d) - f(x - h·d)) / 2h

    f is a random weighting of the outputs. Each float input and trainable weight moves in turn, along
    a few random directions d, so a large kernel costs no more than a small one. Seeds and running
    statistics are held still, so dropout and batch norm are checked as they train. `layer` can also be
    a function of `inputs`. Keep inputs away from kinks, such as ReLU's at 0.
    """
    rng = np.random.default_rng(1)
    arrays = _arrays(inputs)
    leaves = tree.flatten(arrays)
    floats = [position for position, leaf in enumerate(leaves) if leaf.dtype.kind == "f"]
    with kernels.float64_scope(), _precision("float64"):
        weights, options = [], {}
        if isinstance(layer, keras.Layer):
            original, layer, options = layer, _copy(layer, "float64"), {"training": training}
            layer(tree.map_structure(ops.convert_to_tensor, arrays))
            if original.weights and len(original.weights) == len(layer.weights):
                layer.set_weights(original.get_weights())
            else:  # fresh zeros and ones hide mistakes: a factor of 1 can be forgotten unnoticed
                for weight in layer.trainable_weights:
                    weight.assign(weight.numpy() + 0.1 * rng.normal(size=weight.shape))
            weights = layer.trainable_weights
        names = [f"input {position}" for position in floats] + [weight.path for weight in weights]
        values = [leaves[position].astype("float64") for position in floats] + [w.numpy() for w in weights]
        _require(bool(values), "There is nothing to differentiate: no float input and no trainable weight.")

        def objective(point: list[Any]) -> Any:
            moved = dict(zip(floats, point, strict=False))
            arguments = [ops.convert_to_tensor(moved.get(i, leaf)) for i, leaf in enumerate(leaves)]
            with keras.StatelessScope(list(zip(weights, point[len(floats) :], strict=True))):
                outputs = tree.flatten(layer(tree.pack_sequence_as(arrays, arguments), **options))
            weighting = np.random.default_rng(2)
            return sum(
                ops.sum(ops.cast(y, "float64") * ops.convert_to_tensor(weighting.normal(size=tuple(y.shape))))
                for y in outputs
            )

        def slope(position: int, direction: np.ndarray) -> float:
            ahead, behind = (
                objective([v + h * direction if i == position else v for i, v in enumerate(values)])
                for h in (step, -step)
            )
            return ops.convert_to_numpy(ahead - behind).item() / (2 * step)

        worst = 0.0
        for position, gradient in enumerate(map(ops.convert_to_numpy, kernels.gradients(objective, values))):
            for direction in rng.normal(size=(directions, *gradient.shape)):
                claimed, measured = float(np.sum(gradient * direction)), slope(position, direction)
                error = abs(claimed - measured) / max(abs(claimed), abs(measured), 1e-2)
                _require(
                    error <= tolerance,
                    f"The gradient for {names[position]} is wrong: along a random direction, "
                    f"backpropagation gives {claimed:.6g} and central differences give {measured:.6g}.",
                )
                worst = max(worst, error)
    return worst


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _arrays(inputs: Any) -> Any:
    if isinstance(inputs, tuple) and all(isinstance(size, int) for size in inputs):
        return np.random.default_rng(0).normal(size=inputs).astype("float32")
    return _numpy(inputs)


def _numpy(tensors: Any) -> Any:
    return tree.map_structure(ops.convert_to_numpy, tensors)


def _same(first: Any, second: Any, tolerance: float = 0.0) -> bool:
    pairs = zip(tree.flatten(_numpy(first)), tree.flatten(_numpy(second)), strict=True)
    return all(a.shape == b.shape and np.allclose(a, b, tolerance, tolerance) for a, b in pairs)


@contextlib.contextmanager
def _precision(policy: str) -> Iterator[None]:
    """Set Keras's global dtypes for a while, since sublayers take theirs from there."""
    config = keras.config
    floatx, old_policy = config.floatx(), config.dtype_policy()
    try:
        config.set_floatx("float64" if policy == "float64" else "float32")
        config.set_dtype_policy(policy)
        yield
    finally:
        config.set_floatx(floatx)
        config.set_dtype_policy(old_policy)


def _classes(layer: keras.Layer) -> dict[str, type]:
    """What loading needs to find a layer that was never registered with Keras."""
    return {type(part).__name__: type(part) for part in (layer, *leaf_layers(layer))}


def _copy(layer: keras.Layer, policy: str) -> keras.Layer:
    """An unbuilt copy, in which the layer and any layers in its config have this dtype policy."""

    def retyped(value: Any) -> Any:
        if isinstance(value, dict):
            is_policy = value.get("class_name") == "DTypePolicy"
            return policy if is_policy else {key: retyped(entry) for key, entry in value.items()}
        return [retyped(entry) for entry in value] if isinstance(value, list) else value

    try:
        with keras.saving.custom_object_scope(_classes(layer)):
            return type(layer).from_config(retyped(layer.get_config()))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise AssertionError(
            f"{type(layer).__name__} cannot be rebuilt from its config. `get_config` must return every "
            f"argument of `__init__`, which must pass **kwargs on to Keras. {error}"
        ) from error


def _check_arguments(layer: keras.Layer, copy: keras.Layer) -> None:
    """Compare the plain attributes that are named like an argument of `__init__`."""
    names = [name for name in inspect.signature(type(layer).__init__).parameters if name in vars(layer)]
    plain = [name for name in names if isinstance(getattr(layer, name), bool | int | float | str)]
    config = layer.get_config()
    lost = [
        name for name in plain if name not in config and getattr(copy, name, None) != getattr(layer, name)
    ]
    _require(not lost, f"`get_config` leaves out {lost}, so a reloaded layer would have the defaults.")


def _check_declared_outputs(layer: keras.Layer, inputs: Any) -> keras.Model:
    def symbol(array: np.ndarray) -> Any:
        return keras.Input(array.shape[1:], dtype="float32" if array.dtype.kind == "f" else array.dtype.name)

    symbols = tree.map_structure(symbol, inputs)
    model = keras.Model(symbols, layer(symbols))
    for training in (True, False):
        where = f"With training={training} and the policy {layer.dtype_policy.name}, the layer"
        outputs = tree.flatten(model(inputs, training=training))
        for declared, actual in zip(model.outputs, outputs, strict=True):
            shape, dtype = tuple(actual.shape), keras.backend.standardize_dtype(actual.dtype)
            fits = len(shape) == len(declared.shape) and all(
                size in (None, actual_size) for size, actual_size in zip(declared.shape, shape, strict=True)
            )
            _require(fits, f"{where} declares the shape {declared.shape} but returns {shape}.")
            _require(dtype == declared.dtype, f"{where} declares {declared.dtype} but returns {dtype}.")
            finite = np.isfinite(_numpy(ops.cast(actual, "float32"))).all()
            _require(bool(finite), f"{where} returns NaN or infinite values.")
    return model


def _check_evaluation(model: keras.Model, inputs: Any, mixes_examples: bool) -> None:
    weights = model.get_weights()
    outputs = model(inputs, training=False)
    _require(_same(weights, model.get_weights()), "The layer changes its weights when training=False.")
    _require(_same(outputs, model(inputs, training=False)), "The layer is random when training=False.")
    if not mixes_examples:
        alone = model.predict_on_batch(tree.map_structure(lambda x: x[-1:], inputs))
        _require(
            _same(alone, tree.map_structure(lambda y: y[-1:], outputs), 1e-4),
            "When training=False, an example's output depends on the rest of its batch.",
        )


def _check_saving(model: keras.Model, inputs: Any, classes: dict[str, type]) -> None:
    for weight in model.trainable_weights:  # as a training step would, so that a lost weight shows
        weight.assign(weight + 0.125)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.keras"
        model.save(path)
        loaded = keras.saving.load_model(path, custom_objects=classes)
    _require(
        _same(model(inputs, training=False), loaded(inputs, training=False), 1e-6),
        "The layer gives other outputs after saving and loading. Is an argument missing from `get_config`, "
        "or a weight kept where Keras does not look, such as in `self._layers`?",
    )


def _check_masking(layer: keras.Layer, inputs: Any) -> None:
    is_sequence = isinstance(inputs, np.ndarray) and inputs.ndim == 3 and inputs.dtype.kind == "f"
    if not (layer.supports_masking and is_sequence):
        return
    keep = np.ones(inputs.shape[:2], bool)
    keep[0, -1] = False
    outputs = layer(masked(ops.cast(inputs, "float32"), ops.convert_to_tensor(keep)), training=True)
    if ops.is_tensor(outputs) and tuple(outputs.shape[:-1]) == keep.shape:
        mask = mask_of(outputs)
        _require(mask is not None and _same(mask, keep), "The layer supports masking but loses the mask.")
