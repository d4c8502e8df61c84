"""A pretrained backbone inside a new network: which of its layers learn, and where it ends."""

import zipfile
from collections.abc import Sequence
from typing import Any

import keras

from gradbook.data.pretrained import earlier_image, refusal, weights_folder
from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.timm_resnet import read_resnet
from gradbook.nn.layers import Dropout, SignedRoot
from gradbook.params import Params
from gradbook.params.model import ModelParams
from gradbook.params.train import TrainParams

FEATURES = "_features"  # after an image's name, it names the last layer of its backbone
ENCODING = "encoding"  # an output of this name holds an earlier model's features


def pretrained(image: Tensor, parts: Parts) -> Tensor:
    x = backbone(image, parts.model)
    x = SignedRoot()(x) if parts.model.root_features else x
    return parts.classifier(parts.dropout(x), ())  # (batch, width)


def backbone(image: Tensor, model: ModelParams) -> Tensor:
    """Features (batch, width) of `image`, an input of bytes. Its layers become the new network's own."""
    if earlier_image(model):
        features, weights = _from_gradbook(image, model)
    else:
        outputs, weights = timm_outputs(image, model)
        features = list(outputs.values())[-1]
    return loaded(image, features, weights, model)


def loaded(image: Tensor, features: Tensor, weights: Sequence[Any], model: ModelParams) -> Tensor:
    """Give the layers between `image` and `features` their weights, and mark them as pretrained."""
    features = keras.layers.Identity(name=image.name + FEATURES)(features)
    try:
        keras.Model(image, features).set_weights(weights)
    except ValueError as error:
        raise refusal(model, f"whose weights do not fit its network: {str(error)[:200]}") from error
    return features


def backbones_of(network: keras.Model) -> dict[str, keras.Model]:
    """By the name of their features, the parts of `network` that were pretrained."""
    layers = {layer.name: layer for layer in network.layers}
    return {
        image.name + FEATURES: keras.Model(image, layers[image.name + FEATURES].output)
        for image in network.inputs
        if image.name + FEATURES in layers
    }


def after_backbones(network: keras.Model) -> keras.Model:
    """A view of `network` that takes each backbone's features in place of its image."""
    cuts = {tensor.name: tensor for tensor in network.inputs}
    for name, part in backbones_of(network).items():
        del cuts[name.removesuffix(FEATURES)]
        cuts[name] = part.outputs[0]
    outputs = (
        network.output if isinstance(network.output, dict) else {network.output_names[0]: network.output}
    )
    # Keras renames inputs that it cuts, hence a second model.
    rest = keras.Model(list(cuts.values()), outputs)
    inputs = {
        name: keras.Input(cut.shape[1:], dtype="float32" if name.endswith(FEATURES) else cut.dtype, name=name)
        for name, cut in cuts.items()
    }
    return keras.Model(inputs, rest(list(inputs.values())))


def rate_factors(network: keras.Model, share: float) -> list[float]:
    """For each trainable weight, `share` if it was pretrained and otherwise 1."""
    pretrained = {id(weight) for part in backbones_of(network).values() for weight in part.weights}
    return [share if id(weight) in pretrained else 1.0 for weight in network.trainable_weights]


def with_slower_backbones(network: keras.Model, params: Params) -> TrainParams:
    """The `train` section, under which pretrained layers learn at `model.fine_tune_rate` of the rate."""
    train = params.train
    if not params.model.fine_tune:
        return train
    factors = {"rate_factors": rate_factors(network, params.model.fine_tune_rate)}
    return train.model_copy(update={"optimizer_options": train.optimizer_options | factors})


def timm_outputs(
    image: Tensor, model: ModelParams, deepest: int | None = None
) -> tuple[dict[keras.Layer, Tensor], list[Any]]:
    """What each layer of timm's ResNet makes of `image`, and their weights. See `read_resnet`."""
    resnet = read_resnet(weights_folder(model), model.trim, deepest)
    x = keras.layers.Concatenate(dtype="float32")([image] * 3) if image.shape[-1] == 1 else image
    return {layer: (x := layer(x)) for layer in _copies(resnet.layers, model, image.name)}, resnet.weights


def _from_gradbook(image: Tensor, model: ModelParams) -> tuple[Tensor, list[Any]]:
    """All of the earlier model but its head."""
    if model.trim:
        raise refusal(model, "a gradbook model, but model.trim is for timm's ResNets. Remove that key.")
    try:
        earlier = keras.saving.load_model(
            weights_folder(model) / "model.keras", compile=False, safe_mode=True
        )
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        cause = " ".join(str(error).split())[:200]
        raise refusal(model, f"which is damaged, or has layers from a module of your own: {cause}") from error
    head = earlier.get_layer(ENCODING if ENCODING in earlier.output_names else earlier.output_names[0])
    if head.name != ENCODING and not isinstance(head, keras.layers.Dense):
        raise refusal(model, "whose own architecture made its logits, so it has no head to replace.")
    body = keras.Model(earlier.inputs[0], head.input)
    layers = [layer for layer in body.layers if not isinstance(layer, keras.layers.InputLayer)]
    if isinstance(layers[-1], Dropout) and layers[-1].inverted:  # the new network adds its own
        body = keras.Model(earlier.inputs[0], layers.pop().input)
    copies = dict(zip(layers, _copies(layers, model, image.name), strict=True))
    return keras.models.clone_model(body, image, copies.__getitem__).outputs[0], body.get_weights()


def _copies(layers: Sequence[keras.Layer], model: ModelParams, prefix: str) -> list[keras.Layer]:
    """New layers under today's precision and penalties, of which only the last `model.fine_tune` learn.

    That counts convolutions, dense layers and blocks; the layers that follow one go with it. A frozen
    layer behaves as in evaluation, so its batch norm keeps its statistics and its dropout drops nothing.
    """
    configs = [layer.get_config() for layer in layers]
    counted = [position for position, config in enumerate(configs) if "kernel_initializer" in config]
    tuned = counted if model.fine_tune == "all" else counted[max(len(counted) - model.fine_tune, 0) :]
    copies = []
    for position, (layer, config) in enumerate(zip(layers, configs, strict=True)):
        learns = bool(tuned) and position >= tuned[0]
        common = {"name": f"{prefix}_{position}_{type(layer).__name__.lower()}", "trainable": learns}
        if isinstance(layer, Dropout) and not learns:
            copies.append(keras.layers.Rescaling(1.0 if layer.inverted else 1 - layer.rate, **common))
            continue
        changes = {
            "dtype": None,
            "freeze_statistics": model.freeze_statistics is not False,
            "kernel_regularizer": None,
            "kernel_constraint": None,
        }
        kept = {key: changes.get(key, value) for key, value in config.items()}
        copies.append(type(layer).from_config(kept | common))
    return copies
