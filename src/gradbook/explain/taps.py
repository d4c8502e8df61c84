"""Reading and nudging values inside a running model, without rebuilding it."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn.callbacks.layer_statistics import leaf_layers
from gradbook.nn.interception import intercepted, overridden

Tensor = Any
_SQUASHES = (keras.activations.softmax, keras.activations.log_softmax, keras.activations.sigmoid)


@dataclass(frozen=True)
class Site:
    """One call of a layer. A shared layer has several."""

    layer: keras.Layer
    number: int


@dataclass
class Visit:
    """What passed through a site."""

    input: Tensor
    unsquashed: Tensor  # the output, before the layer's own softmax or sigmoid if it has one
    output: Tensor


@contextlib.contextmanager
def tapped(layers: list[keras.Layer], nudge: dict[Site, Tensor] | None = None) -> Iterator[dict[Site, Visit]]:
    """Collect the calls of `layers` in the order they run. `nudge` is added to what sites pass on."""
    visits: dict[Site, Visit] = {}
    calls: Counter[keras.Layer] = Counter()

    def tap(layer: keras.Layer, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        site = Site(layer, calls[layer])
        calls[layer] += 1
        given = keras.tree.flatten([args, list(kwargs.values())])[0]
        squash: Any = getattr(layer, "activation", None)
        if squash in _SQUASHES and not isinstance(layer, keras.layers.RNN):
            with overridden(layer, "activation", keras.activations.linear):
                unsquashed = call(*args, **kwargs)
            output = squash(unsquashed)
        else:
            output = call(*args, **kwargs)
            unsquashed = given if isinstance(layer, keras.layers.Softmax) else output
        visits[site] = Visit(given, *(keras.tree.flatten(value)[0] for value in (unsquashed, output)))
        return output + ops.cast(nudge[site], output.dtype) if nudge and site in nudge else output

    with intercepted({layer: functools.partial(tap, layer) for layer in layers}):
        yield visits


def running_layers(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in leaf_layers(model) if not isinstance(layer, keras.layers.InputLayer)]


def taking_floats(model: keras.Model) -> Callable[[], contextlib.AbstractContextManager]:
    """A context in which `model`, and the models in it, take float pixels where they declare bytes.

    A functional model casts to its inputs' dtype, which cuts the gradient. Its bare graph does not.
    """
    graphs = {
        inner: functools.partial(_run_graph, inner, keras.Function(inner.inputs, inner.outputs))
        for inner in _models(model)
        if any(tensor.dtype == "uint8" for tensor in declared_inputs(inner))
    }

    @contextlib.contextmanager
    def context() -> Iterator[None]:
        with intercepted(graphs), contextlib.ExitStack() as stack:
            for inner in graphs:
                if isinstance(inner, keras.Sequential):  # it casts once more, before its call
                    stack.enter_context(overridden(inner, "autocast", False))
            yield

    return context


def declared_inputs(model: keras.Model) -> list[keras.KerasTensor]:
    """A subclassed model declares none."""
    return list(getattr(model, "inputs", None) or ())


def as_array(tensor: Tensor) -> np.ndarray:
    return ops.convert_to_numpy(ops.cast(tensor, "float32"))


def flattened(tensor: Tensor) -> Tensor:
    """(batch, values), also where the batch's size is unknown."""
    return ops.reshape(tensor, (-1, math.prod(tensor.shape[1:])))


def _models(layer: keras.Layer) -> Iterator[keras.Model]:
    if isinstance(layer, keras.Model):
        yield layer
        for inner in layer.layers:
            yield from _models(inner)


def _run_graph(model: keras.Model, graph: keras.Function, _call: Any, inputs: Any, **_: Any) -> Any:
    """`training` still reaches the layers, through Keras's call context."""
    tensors = [
        tensor if declared.dtype == "uint8" else ops.cast(tensor, declared.dtype)
        for tensor, declared in zip(keras.tree.flatten(inputs), model.inputs, strict=True)
    ]
    outputs = graph.call(tensors)
    if isinstance(model, keras.Sequential):
        return outputs[0] if len(outputs) == 1 else outputs
    packed = keras.tree.pack_sequence_as(model.output, outputs)
    return packed[0] if isinstance(packed, list | tuple) and len(packed) == 1 else packed
