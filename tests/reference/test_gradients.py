"""Every hand-derived gradient equals central differences of its forward pass, on drawn shapes."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_allclose

from gradbook.reference import (
    activations,
    autoencoder,
    convolution,
    dropout,
    logistic_regression,
    losses,
    mlp,
    normalization,
    penalties,
    rnn,
)
from gradbook.reference.numeric_differentiation import numeric_gradient

quick = settings(derandomize=True, database=None, deadline=None, max_examples=15)
sizes = st.integers(1, 3)
shapes = array_shapes(min_dims=2, max_dims=4, max_side=3)
generators = st.integers(0, 2**16).map(np.random.default_rng)


def assert_gradients(loss, arrays, gradients):
    """`gradients` are those of `loss(*arrays)`, in value and in shape."""
    for index, (array, gradient) in enumerate(zip(arrays, gradients, strict=True)):

        def loss_of_one(changed, index=index):
            return loss(*arrays[:index], changed, *arrays[index + 1 :])

        expected = numeric_gradient(loss_of_one, np.asarray(array), h=1e-6)
        assert_allclose(gradient, expected, rtol=1e-5, atol=1e-7, strict=True)


def assert_backward(forward, backward, arrays, rng):
    """`backward(dy)` gives the gradients of Σ dy · forward(*arrays), for a random dy."""
    dy = rng.normal(size=forward(*arrays).shape)
    gradients = backward(dy)
    gradients = gradients if isinstance(gradients, tuple) else (gradients,)
    assert_gradients(lambda *changed: np.sum(dy * forward(*changed)), arrays, gradients)


def draw(rng, *wanted_shapes):
    return [rng.normal(size=shape) for shape in wanted_shapes]


def with_backward(module, name):
    return getattr(module, name), getattr(module, f"{name}_backward")


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "relu", "leaky_relu", "softmax"])
@quick
@given(shape=shapes, rng=generators)
def test_activation(name, shape, rng):
    forward, backward = with_backward(activations, name)
    x = rng.normal(size=shape)
    assert_backward(forward, lambda dy: backward(dy, x), [x], rng)


@pytest.mark.parametrize("slopes", [(), (1,), (3,), (2, 1), (2, 3)])
@quick
@given(batch=sizes, rng=generators)
def test_prelu_however_its_slopes_are_shared(slopes, batch, rng):
    arrays = draw(rng, (batch, 2, 3), slopes)
    assert_backward(activations.prelu, lambda dy: activations.prelu_backward(dy, *arrays), arrays, rng)


@pytest.mark.parametrize("name", ["batch_norm", "layer_norm", "instance_norm", "frozen_batch_norm"])
@quick
@given(shape=shapes, rng=generators)
def test_normalization(name, shape, rng):
    forward, backward = with_backward(normalization, name)
    x, gamma, beta, mean = draw(rng, shape, shape[-1], shape[-1], shape[-1])
    options = {"epsilon": 0.01}
    if name == "frozen_batch_norm":
        options |= {"mean": mean, "variance": rng.random(shape[-1])}
    arrays = [x, gamma, beta]
    assert_backward(partial(forward, **options), lambda dy: backward(dy, x, gamma, **options), arrays, rng)


@quick
@given(leading=array_shapes(max_dims=3, max_side=2), groups=sizes, width=sizes, rng=generators)
def test_group_norm(leading, groups, width, rng):
    channels = groups * width
    x, gamma, beta = draw(rng, (*leading, channels), channels, channels)
    assert_backward(
        partial(normalization.group_norm, groups=groups),
        lambda dy: normalization.group_norm_backward(dy, x, gamma, groups),
        [x, gamma, beta],
        rng,
    )


@pytest.mark.parametrize("name", ["inverted_dropout", "original_dropout"])
@quick
@given(shape=shapes, training=st.booleans(), rng=generators)
def test_dropout(name, shape, training, rng):
    forward, backward = with_backward(dropout, name)
    options = {"mask": dropout.dropout_mask(shape, 0.3, rng), "rate": 0.3, "training": training}
    assert_backward(partial(forward, **options), partial(backward, **options), draw(rng, shape), rng)


@quick
@given(shape=shapes, smoothing=st.sampled_from([0.0, 0.1]), weighted=st.booleans(), rng=generators)
def test_cross_entropy(shape, smoothing, weighted, rng):
    logits, labels = rng.normal(size=shape), rng.integers(shape[-1], size=shape[:-1])
    rest = labels, smoothing, rng.random(shape[-1]) if weighted else None
    gradient = losses.cross_entropy_gradient(logits, *rest)
    assert_gradients(lambda z: losses.cross_entropy(z, *rest), [logits], [gradient])


@quick
@given(shape=shapes, smoothing=st.sampled_from([0.0, 0.1]), weighted=st.booleans(), rng=generators)
def test_binary_cross_entropy(shape, smoothing, weighted, rng):
    logits = rng.normal(size=shape)
    rest = rng.random(shape).round(), smoothing, rng.random(2) if weighted else None
    gradient = losses.binary_cross_entropy_gradient(logits, *rest)
    assert_gradients(lambda z: losses.binary_cross_entropy(z, *rest), [logits], [gradient])


@quick
@given(shape=shapes, rng=generators)
def test_half_squared_error(shape, rng):
    predictions, targets = draw(rng, shape, shape)
    gradient = losses.half_squared_error_gradient(predictions, targets)
    assert_gradients(partial(losses.half_squared_error, targets=targets), [predictions], [gradient])


@pytest.mark.parametrize("name", ["l1_penalty", "l2_penalty"])
@quick
@given(shape=shapes, examples=sizes, half=st.booleans(), rng=generators)
def test_penalty(name, shape, examples, half, rng):
    weights, options = rng.normal(size=shape), {"strength": 0.7, "examples": examples, "half": half}
    gradient = getattr(penalties, f"{name}_gradient")(weights, **options)
    assert_gradients(partial(getattr(penalties, name), **options), [weights], [gradient])


@pytest.mark.parametrize("name", ["cross_correlate", "convolve"])
@quick
@given(
    kernel_shape=st.tuples(sizes, sizes, st.integers(1, 2), sizes),
    spare=st.tuples(st.integers(0, 2), st.integers(0, 2)),
    stride=sizes,
    padding=st.integers(0, 2),
    rng=generators,
)
def test_convolution(name, kernel_shape, spare, stride, padding, rng):
    forward, backward = with_backward(convolution, name)
    height, width, channels, filters = kernel_shape
    x, kernel, bias = draw(rng, (2, height + spare[0], width + spare[1], channels), kernel_shape, filters)
    assert_backward(
        partial(forward, stride=stride, padding=padding),
        lambda dy: backward(dy, x, kernel, stride, padding),
        [x, kernel, bias],
        rng,
    )


@pytest.mark.parametrize("name", ["max_pool", "average_pool"])
@quick
@given(size=sizes, stride=sizes, spare=sizes, channels=sizes, rng=generators)
def test_pooling(name, size, stride, spare, channels, rng):
    forward, backward = with_backward(convolution, name)
    x = rng.normal(size=(2, size + spare, size + 1, channels))
    assert_backward(lambda x: forward(x, size, stride), lambda dy: backward(dy, x, size, stride), [x], rng)


@quick
@given(examples=sizes, features=sizes, rng=generators)
def test_logistic_regression(examples, features, rng):
    x, weights, bias = draw(rng, (examples, features), features, ())
    y = rng.random(examples).round()

    def loss(weights, bias):
        return losses.binary_cross_entropy(x @ weights + bias, y) + 0.3 / examples * np.sum(weights**2)

    assert_gradients(loss, [weights, bias], logistic_regression.logistic_gradients(x, y, weights, bias, 0.3))


@quick
@given(examples=sizes, features=sizes, classes=st.integers(2, 4), rng=generators)
def test_softmax_regression(examples, features, classes, rng):
    x, weights, bias = draw(rng, (examples, features), (features, classes), classes)
    y = rng.integers(classes, size=examples)

    def loss(weights, bias):
        return losses.cross_entropy(x @ weights + bias, y) + 0.3 / examples * np.sum(weights**2)

    assert_gradients(loss, [weights, bias], logistic_regression.softmax_gradients(x, y, weights, bias, 0.3))


@pytest.mark.parametrize("activation", mlp.ACTIVATIONS)
@quick
@given(batch=sizes, widths=st.lists(st.integers(2, 4), min_size=2, max_size=4), rng=generators)
def test_mlp(activation, batch, widths, rng):
    # Random biases keep a unit behind dead ones off ReLU's kink.
    network = replace(mlp.MLP.initialize(widths, rng, activation), biases=draw(rng, *widths[1:]))
    x, labels = rng.normal(size=(batch, widths[0])), rng.integers(widths[-1], size=batch)
    layers = len(network.kernels)

    def loss(*arrays):
        return losses.cross_entropy(mlp.MLP(arrays[:layers], arrays[layers:], activation).logits(x), labels)

    _, dkernels, dbiases = network.loss_and_gradients(x, labels)
    assert_gradients(loss, network.kernels + network.biases, dkernels + dbiases)


@quick
@given(batch=sizes, time=st.integers(1, 5), features=sizes, units=sizes, rng=generators)
def test_backpropagation_through_time(batch, time, features, units, rng):
    arrays = draw(rng, (batch, time, features), (batch, units), (features, units), (units, units), units)
    assert_backward(rnn.rnn, lambda dy: rnn.rnn_backward(dy, *arrays), arrays, rng)


@quick
@given(examples=sizes, features=sizes, components=sizes, rng=generators)
def test_linear_autoencoder(examples, features, components, rng):
    x, *arrays = draw(rng, (examples, features), (features, components), (components, features))
    assert_gradients(
        lambda encoder, decoder: np.mean((x @ encoder @ decoder - x) ** 2) / 2,
        arrays,
        autoencoder.autoencoder_gradients(x, *arrays),
    )
