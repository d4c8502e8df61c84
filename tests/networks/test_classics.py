"""The classic image networks, against their published sizes."""

import keras
import numpy as np
import pytest

from gradbook.features.schema import Feature
from gradbook.networks.assembly import assemble
from gradbook.nn import layers
from gradbook.params import Params
from gradbook.params.loading import with_changes

CLASSICS = ("lenet5", "alexnet", "vgg", "inception", "resnet")


def build(architecture, shape, classes=10, **model):
    params = with_changes(Params(), {"model": {"architecture": architecture, **model}})
    statistics = {"mean": (128.0,) * shape[-1], "variance": (5000.0,) * shape[-1]}
    images = np.random.default_rng(0).integers(256, size=(2, *shape), dtype="uint8")
    feature = Feature("image", "image", shape, "uint8", **statistics)
    return assemble([feature], {"target": classes}, params, {"image": images})


def learnt(model):
    return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)


def test_lenet5_has_its_parameter_count():
    assert learnt(build("lenet5", (28, 28, 1), normalization="none")) == 61_706


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "model", "published"),
    [
        ("alexnet", {"normalization": "none"}, 62_378_344),
        ("resnet", {}, 11_689_512),
        ("resnet", {"channels": [64, 128, 256, 512], "depth": [3, 4, 6, 3], "bottleneck": True}, 25_557_032),
    ],
)
def test_at_224_pixels_they_have_their_published_sizes(architecture, model, published):
    assert learnt(build(architecture, (224, 224, 3), 1000, **model)) == published


def test_vgg_16_has_its_published_convolutions():
    shape = {"channels": [64, 128, 256, 512, 512], "depth": [2, 2, 3, 3, 3], "units": []}
    assert learnt(build("vgg", (32, 32, 3), normalization="none", **shape)) == 14_714_688 + 513 * 10


@pytest.mark.parametrize("architecture", CLASSICS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 70, 3)])
def test_any_image_size_works(architecture, shape):
    model = build(architecture, shape, channels=[4, 8], units=[4])
    assert model(np.zeros((2, *shape), "uint8"), training=True).shape == (2, 10)


def test_params_reach_the_blocks():
    options = {"channels": [4, 8], "depth": [1, 2], "normalization": "group", "activation": "gelu"}
    plain = build("resnet", (8, 8, 1), skip_connections=False, **options)
    blocks = [layer for layer in plain.layers if isinstance(layer, layers.ResidualBlock)]
    assert [(block.filters, block.strides) for block in blocks] == [(4, 1), (8, 2), (8, 1)]
    assert {(block.skip, block.normalization, block.activation) for block in blocks} == {
        (False, "group", "gelu")
    }
    assert learnt(build("resnet", (8, 8, 1), **options)) - learnt(plain) == 4 * 8 + 2 * 8  # one projection


@pytest.mark.parametrize("architecture", ["vgg", "inception", "resnet"])
def test_whitening_puts_a_fixed_stem_first(architecture):
    model = build(architecture, (8, 8, 1), whitening=True, channels=[8], depth=1)
    stem = next(layer for layer in model.layers if isinstance(layer, keras.layers.Conv2D))
    assert (stem.trainable, stem.output.shape) == (False, (None, 4, 4, 32))


@pytest.mark.parametrize("freeze", [None, True])
def test_one_key_freezes_all_batch_statistics(freeze):
    model = build("resnet", (8, 8, 1), channels=[4], depth=1, freeze_statistics=freeze)
    model(np.full((2, 8, 8, 1), 255, "uint8"), training=True)
    moved = {bool(weight.numpy().any()) for weight in model.weights if weight.name == "moving_mean"}
    assert moved == {not freeze}
