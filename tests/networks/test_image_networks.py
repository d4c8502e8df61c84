import keras
import numpy as np
import pytest

from gradbook.networks.convnet import convnet
from gradbook.networks.mlp import mlp
from gradbook.networks.parts import Parts
from gradbook.networks.quicknet import quicknet, whitening_filters
from gradbook.nn import layers
from gradbook.params import Params
from gradbook.params.loading import with_changes


def build(architecture, shape=(28, 28, 1), **changes):
    parts = Parts(
        with_changes(Params(), {key.replace("__", "."): value for key, value in changes.items()}), 100
    )
    images = keras.Input(shape)
    example = np.random.default_rng(0).normal(size=(8, *shape))
    return keras.Model(images, parts.head(architecture(images, parts, example), 10, "target"))


def test_the_course_mlp_has_its_parameter_count():
    assert build(mlp, model__units=[100], model__normalization="none").count_params() == 79_510


@pytest.mark.parametrize("architecture", [mlp, convnet, quicknet])
def test_no_dropout_on_inputs_or_outputs_and_no_bias_before_batch_norm(architecture):
    stack = [layer for layer in build(architecture).layers[1:] if not isinstance(layer, keras.layers.Flatten)]
    dropouts = [index for index, layer in enumerate(stack) if isinstance(layer, layers.Dropout)]
    assert 0 < min(dropouts) <= max(dropouts) < len(stack) - 1
    normalized = [
        stack[index - 1] for index, layer in enumerate(stack) if isinstance(layer, layers.BatchNorm)
    ]
    assert {layer.use_bias for layer in normalized} == {False}


@pytest.mark.parametrize("architecture", [convnet, quicknet])
@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 9, 3), (160, 120, 3)])
def test_any_image_size_gives_a_network_of_modest_size(architecture, shape):
    model = build(architecture, shape)
    assert model(np.zeros((2, *shape), "float32")).shape == (2, 10)
    assert model.count_params() < 3_000_000


@pytest.mark.parametrize(
    ("normalization", "activation"), [("layer", "prelu"), ("instance", "gelu"), ("group", "leaky_relu")]
)
def test_params_choose_the_normalization_and_activation(normalization, activation):
    model = build(convnet, model__normalization=normalization, model__activation=activation)
    assert f"{normalization.title()}Norm" in [type(layer).__name__ for layer in model.layers]
    assert activation in model.to_json().lower()


def test_penalties_are_scaled_by_the_number_of_examples_and_spare_biases():
    model = build(mlp, model__units=[4], train__l1=2.0, train__l2=3.0)
    kernels = [weight.numpy() for weight in model.weights if weight.name == "kernel"]
    expected = sum(2 * np.abs(kernel).sum() + 3 * (kernel**2).sum() for kernel in kernels) / 100
    assert float(sum(model.losses)) == pytest.approx(expected, rel=1e-5)


def test_the_stem_whitens_correlated_patches():
    images = np.random.default_rng(0).normal(size=(300, 40, 40, 1)).cumsum(axis=1).astype("float32")
    responses = np.asarray(keras.ops.conv(images, whitening_filters(images), 2, "same"))
    half = responses.reshape(-1, responses.shape[-1])[:, : responses.shape[-1] // 2]
    np.testing.assert_allclose(half.T @ half / len(half), np.eye(half.shape[1]), atol=0.1)
