"""A user's `model.architecture`, in the forms that people write one."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.errors import GradbookError
from gradbook.params.user_code import UserCode, call_with_options

KEY = "model.architecture"


def user_network(code: UserCode, inputs: Mapping[str, Any], units: int) -> Any:
    """Apply the user's network to the standardized `inputs`, and give its (batch, width) output.

    The named function or class gets whichever of `inputs`, `input_shape`, `num_classes` and `outputs` its
    signature has. It gives back a model, a layer, or a tensor made from `inputs`.
    """
    make = code.load(KEY)
    given = next(iter(inputs.values())) if len(inputs) == 1 else dict(inputs)
    fresh = keras.tree.map_structure(lambda x: keras.Input(x.shape[1:], dtype=x.dtype), given)
    shape = fresh.shape[1:] if len(inputs) == 1 else {name: x.shape[1:] for name, x in fresh.items()}
    offered = {
        **dict.fromkeys(("inputs", "x"), fresh),
        **dict.fromkeys(("input_shape", "shape"), shape),
        **dict.fromkeys(("num_classes", "n_classes", "classes", "outputs", "num_outputs"), units),
    }
    try:
        if isinstance(make, keras.Layer):
            network = type(make).from_config(make.get_config())  # each seed starts from new weights
        else:
            asked = {name: offered[name] for name in inspect.signature(make).parameters if name in offered}
            arguments = asked | code.arguments
            network = call_with_options(make, KEY, **arguments)
            if (
                isinstance(network, keras.Model)
                and getattr(make, "get_config", None) is keras.Model.get_config
            ):
                network.get_config = lambda: dict(arguments)  # Keras records these for layers, but not models
        if isinstance(network, keras.KerasTensor):
            network = keras.Model(fresh, network)
        if not isinstance(network, keras.Layer):
            raise GradbookError(
                f"params.yaml: {KEY}: {code.name} must return a Keras model or layer, "
                f"but returned {type(network).__name__}."
            )
        output = network(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise GradbookError(
            f"params.yaml: {KEY}: {code.name} failed on inputs of shape {shape}: {error}"
        ) from error
    if not isinstance(output, keras.KerasTensor):
        raise GradbookError(f"params.yaml: {KEY}: {code.name} must have one output, which all targets share.")
    _refuse_unsavable(network, code)
    if len(output.shape) > 2:
        return keras.layers.Flatten()(output)
    return _as_logits(network, given, output) if output.shape[-1] == units else output


def foreign_modules(model: keras.Layer) -> list[str]:
    """The modules beyond Keras and gradbook that define a part of `model`."""
    names = {"builtins"}

    def visit(config: Any) -> None:
        if isinstance(config, dict) and isinstance(config.get("module"), str) and "class_name" in config:
            names.add(config["module"])
        for item in (
            config.values()
            if isinstance(config, dict)
            else config
            if isinstance(config, list | tuple)
            else ()
        ):
            visit(item)

    visit(keras.saving.serialize_keras_object(model))
    return sorted(name for name in names if name.partition(".")[0] not in ("builtins", "keras", "gradbook"))


def custom_objects(modules: Iterable[str]) -> dict[str, Any]:
    """The classes and functions of modules that are already imported, so that none needs registering."""
    return {
        name: value
        for module in modules
        for name, value in vars(sys.modules[module]).items()
        if getattr(value, "__module__", None) == module
        and (inspect.isclass(value) or inspect.isfunction(value))
    }


def _refuse_unsavable(network: keras.Layer, code: UserCode) -> None:
    """Find out now, not after training."""
    try:
        known = custom_objects([*foreign_modules(network), str(code.module)])
        config = keras.saving.serialize_keras_object(network)
        if _shapes(keras.saving.deserialize_keras_object(config, known, safe_mode=True)) != _shapes(network):
            raise ValueError("its config rebuilds it with other weights.")
    except (TypeError, ValueError, NotImplementedError) as error:
        raise GradbookError(
            f"params.yaml: {KEY}: {code.name} could not be loaded again after saving. Write each Lambda as a "
            "Layer subclass, and give each subclass a get_config() that returns its __init__'s arguments. "
            f"The cause: {' '.join(str(error).split())[:300]}"
        ) from error


def _shapes(network: keras.Layer) -> list[tuple[int, ...]]:
    return [tuple(weight.shape) for weight in network.weights]


def _as_logits(network: keras.Layer, given: Any, output: Any) -> Any:
    """Undo a final softmax or sigmoid, which the loss applies itself."""
    random = np.random.default_rng(0)
    probe = keras.tree.map_structure(
        lambda x: ops.cast(
            random.normal(size=(32, *x.shape[1:])) if "float" in x.dtype else np.ones((32, *x.shape[1:])),
            x.dtype,
        ),
        given,
    )
    values = ops.convert_to_numpy(ops.cast(network(probe), "float32"))
    if not ((values > 0) & (values <= 1)).all():
        return output
    probabilities = ops.clip(ops.cast(output, "float32"), 1e-30, 1 - 1e-7)
    if values.shape[1] > 1 and np.allclose(values.sum(axis=1), 1, atol=0.02):
        return ops.log(probabilities)
    last = network
    while isinstance(last, keras.Model) and last.layers:
        last = last.layers[-1]
    if getattr(last, "activation", None) is keras.activations.sigmoid:
        return ops.log(probabilities) - ops.log1p(-probabilities)
    return output
