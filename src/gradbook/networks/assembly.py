"""One model from any mix of inputs and targets: an encoder per input, joined, and a head per target."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np

from gradbook.data.prepared import Arrays, count_rows
from gradbook.features.schema import Feature
from gradbook.networks.catalog import (
    PRETRAINED,
    PRETRAINED_ENCODER,
    SEQUENCE_ENCODERS,
    any_length,
    choose_architectures,
    input_kind,
    user_architecture,
)
from gradbook.networks.encoders import audio_encoder, pretrained_encoder, text_encoder
from gradbook.networks.ngrams import ngrams
from gradbook.networks.parts import Parts
from gradbook.networks.pretrained import pretrained
from gradbook.networks.tabm import tabm
from gradbook.networks.user_network import user_network
from gradbook.nn.layers import ColumnEmbedding, PiecewiseLinear
from gradbook.nn.regularizers import is_kernel
from gradbook.params import Params

SAMPLE_VALUES = 2**21  # how much of train an encoder may look at
TABLE_WIDTH = 256  # the columns' embeddings share about this many values
_MEMBERS = "_members"


def assemble(
    features: Sequence[Feature], targets: Mapping[str, int], params: Params, train: Arrays
) -> keras.Model:
    """Inputs are named after `features` and take the prepared arrays. `targets` maps names to widths.

    Outputs are float32 logits. One input, or one output, is a plain tensor; several are a dict.
    """
    parts = Parts(params, count_rows(train))
    sequences = any_length(params.model, features)
    inputs = {
        f.name: keras.Input((None, *f.shape[1:]) if f in sequences else f.shape, dtype=f.dtype, name=f.name)
        for f in features
    }
    table = [feature for feature in features if input_kind(feature) == "table"]
    others = [feature for feature in features if feature not in table]

    if code := user_architecture(params.model):
        given = {f.name: parts.standardize(inputs[f.name], f) for f in others}
        given |= {"table": _embedded_table(table, inputs, parts, train)} if table else {}
        x = user_network(code, given, sum(targets.values()))
        if len(targets) == 1 and x.shape[-1] in targets.values():
            outputs = {
                name: keras.layers.Activation("linear", dtype="float32", name=name)(x) for name in targets
            }
        else:
            x = parts.dropout(x)
            outputs = {name: parts.head(x, units, name) for name, units in targets.items()}
    else:
        names = choose_architectures(params.model, features)
        encoded = [
            _encoded(inputs[f.name], f, names[f.kind], parts, train, sum(targets.values())) for f in others
        ]
        if names.get("table") == "tabm":  # it takes the other inputs' features as further columns
            x = tabm(
                _joined([_embedded_table(table, inputs, parts, train, bend=True), *encoded]),
                parts,
                count_rows(train),
            )
            outputs = {name: _ensemble_head(x, units, name) for name, units in targets.items()}
        else:
            if table:
                encoded.append(
                    _architecture(names["table"])(_embedded_table(table, inputs, parts, train), parts, None)
                )
            x = _joined(encoded)
            outputs = {name: parts.head(x, units, name) for name, units in targets.items()}
    model = keras.Model(_plain(inputs), _plain(outputs), name="network")
    penalize_the_rest(model, parts)
    return model


def members_of(model: keras.Model) -> tuple[keras.Model, int]:
    """For an ensemble, a view with outputs of (batch, members, units), and its size. Else `model`, 1."""
    layers = {layer.name: layer for layer in model.layers}
    if not all(name + _MEMBERS in layers for name in model.output_names):
        return model, 1
    outputs = {name: layers[name + _MEMBERS].output for name in model.output_names}
    return keras.Model(model.input, outputs), next(iter(outputs.values())).shape[1]


def penalize_the_rest(model: keras.Model, parts: Parts) -> None:
    """Let train.l1, l2 and max_norm reach the layers that `parts` did not make, a user's among them."""
    options = parts.kernel_options()
    for variable in filter(is_kernel, model.trainable_weights):
        variable.regularizer = variable.regularizer or options["kernel_regularizer"]
        if variable.name == "kernel":
            variable.constraint = variable.constraint or options["kernel_constraint"]


def _encoded(x: Any, feature: Feature, architecture: str, parts: Parts, train: Arrays, outputs: int) -> Any:
    """One vector for an image, a clip or a text."""
    if architecture == PRETRAINED:  # it standardizes as it was trained to
        return pretrained(x, parts)
    if architecture == PRETRAINED_ENCODER:
        return pretrained_encoder(x, parts)
    if architecture in SEQUENCE_ENCODERS:
        return (text_encoder if feature.kind == "text" else audio_encoder)(x, parts, architecture, feature)
    if feature.kind == "text":
        return ngrams(x, parts, feature, outputs)
    example = (_example if parts.model.standardize else _sample)(feature, train)
    return _architecture(architecture)(parts.standardize(x, feature), parts, example)


def _architecture(name: str) -> Any:
    return getattr(importlib.import_module(f"gradbook.networks.{name}"), name)


def _sample(feature: Feature, train: Arrays) -> np.ndarray:
    """Evenly spaced rows, since train may be sorted by class."""
    array = train[feature.name]
    count = min(len(array), max(SAMPLE_VALUES // int(np.prod(feature.shape)), 32))
    return np.asarray(array[np.linspace(0, len(array) - 1, count).astype(int)], np.float32)


def _example(feature: Feature, train: Arrays) -> np.ndarray:
    mean, variance = np.array([feature.mean, feature.variance], np.float32)
    return (_sample(feature, train) - mean) / np.sqrt(np.where(variance > 0, variance, 1))


def _embedded_table(
    table: Sequence[Feature], inputs: Mapping[str, Any], parts: Parts, train: Arrays, bend: bool = False
) -> Any:
    """One vector per row. With `bend`, numbers are embedded too, and not just passed on."""
    width = parts.model.embedding or int(np.clip(TABLE_WIDTH // sum(f.shape[0] for f in table), 2, 16))
    vectors = []
    for feature in table:
        x = inputs[feature.name]
        if feature.kind == "categories":
            lookup = ColumnEmbedding(feature.vocabulary, width, doubt=min(count_rows(train) / 50, 100.0))
            lookup.adapt(train[feature.name])
            x = lookup(x)
        elif bend:
            # A bin needs enough rows in it to learn a slope rather than noise.
            embedding = PiecewiseLinear(width, bins=int(np.clip(count_rows(train) // 64, 1, 96)))
            embedding.adapt(_sample(feature, train))
            x = embedding(x)
        vectors.append(keras.layers.Flatten()(x))
    return _joined(vectors)


def _ensemble_head(x: Any, units: int, name: str) -> Any:
    """Each member has its own logits, and the model answers with their mean."""
    small = keras.initializers.RandomUniform(-(x.shape[-1] ** -0.5), x.shape[-1] ** -0.5)
    each = keras.layers.EinsumDense(
        "bmw,mwu->bmu",
        (x.shape[1], units),
        bias_axes="mu",
        kernel_initializer=small,
        dtype="float32",
        name=name + _MEMBERS,
    )
    return keras.layers.GlobalAveragePooling1D("channels_last", dtype="float32", name=name)(each(x))


def _joined(vectors: Sequence[Any]) -> Any:
    return keras.layers.Concatenate()(list(vectors)) if len(vectors) > 1 else vectors[0]


def _plain(tensors: Mapping[str, Any]) -> Any:
    return dict(tensors) if len(tensors) > 1 else next(iter(tensors.values()))
