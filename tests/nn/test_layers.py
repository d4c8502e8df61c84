"""Dropout, the norms and Standardize."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from gradbook.nn import layers


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


@pytest.mark.parametrize("inverted", [True, False])
def test_dropout_has_the_same_expectation_in_training_and_evaluation(inverted):
    layer, x = layers.Dropout(0.3, inverted=inverted, seed=0), np.ones((400, 500), "float32")
    assert np.mean(layer(x, training=True)) == pytest.approx(np.mean(layer(x)), abs=0.005)
    assert np.mean(layer(x)) == pytest.approx(1.0 if inverted else 0.7)


@pytest.mark.parametrize("xla", [False, True])
def test_a_seeded_dropout_draws_a_new_mask_per_step_and_example(xla):
    layer, x = layers.Dropout(0.3, seed=1), tf.ones((3, 7, 9))
    unknown_length = [tf.TensorSpec((None, None, 9))]
    step = tf.function(lambda x: layer(x, training=True), input_signature=unknown_length, jit_compile=xla)
    assert len({row.numpy().tobytes() for _ in range(3) for row in step(x)}) == 9


def test_a_seed_fixes_the_masks():
    first, again, other = (
        layers.Dropout(0.5, seed=seed)(np.ones((2, 50)), training=True) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "shared_axes"),
    [
        ({"spatial": True}, {1, 2}),
        ({"spatial": True, "data_format": "channels_first"}, {2, 3}),
        ({"noise_shape": (None, 1, None, 8)}, {1}),
        ({"noise_shape": (1, 8, 8, 8)}, {0}),
        ({"noise_shape": (8, 8)}, {0, 1}),
    ],
)
def test_dropout_shares_its_mask_along_the_right_axes(options, shared_axes):
    y = np.array(layers.Dropout(0.5, seed=0, **options)(np.ones((8, 8, 8, 8)), training=True))
    assert {axis for axis in range(4) if not np.ptp(y, axis).any()} == shared_axes


def test_dropout_at_the_ends_and_by_keep_probability():
    x = normal(2, 3)
    assert np.array_equal(layers.Dropout(0)(x, training=True), x)
    assert not np.any(layers.Dropout(1)(x, training=True))
    assert layers.Dropout(keep=0.75).rate == 0.25


def test_batch_norm_tracks_the_unbiased_variance_with_momentum_nine_tenths():
    x = np.array([[1.0], [2.0], [3.0], [4.0]])
    for channels in (1, 600):  # the formula, and the fused kernel
        instant, default = layers.BatchNorm(momentum=0), layers.BatchNorm()
        for layer in (instant, default):
            layer(np.tile(x, channels), training=True)
        np.testing.assert_allclose(instant.moving_variance, 5 / 3, rtol=1e-6)
        np.testing.assert_allclose(default.moving_mean, 0.1 * 2.5, rtol=1e-6)
        np.testing.assert_allclose(default.moving_variance, 0.9 + 0.1 * 5 / 3, rtol=1e-6)


@pytest.mark.parametrize("channels", [2, 600])
@pytest.mark.parametrize(("rows", "mean"), [(1, 0.5), (0, 0.0)])
def test_a_batch_too_small_for_a_variance_leaves_the_running_one(channels, rows, mean):
    layer = layers.BatchNorm()
    np.testing.assert_allclose(layer(np.full((rows, channels), 5.0), training=True), 0, atol=1e-4)
    np.testing.assert_allclose(layer.moving_mean, mean, rtol=1e-6)
    np.testing.assert_array_equal(layer.moving_variance, 1)


@pytest.mark.parametrize(
    ("options", "trained"), [({"trainable": False}, 0), ({"freeze_statistics": True}, 2)]
)
def test_frozen_batch_norm_uses_and_keeps_its_running_statistics(options, trained):
    layer, x = layers.BatchNorm(epsilon=0, **options), normal(5, 3) + 4
    np.testing.assert_allclose(layer(x, training=True), x, rtol=1e-6)
    assert not np.any(layer.moving_mean)
    assert len(layer.trainable_weights) == trained


@pytest.mark.parametrize("make", [layers.BatchNorm, layers.InstanceNorm, lambda: layers.GroupNorm(2)])
def test_masked_padding_changes_nothing(make):
    x, plain, padded = normal(3, 5, 4), make(), make()
    with_padding = np.pad(x, ((0, 0), (0, 2), (0, 0)), constant_values=99)
    y = padded(with_padding, mask=ops.array(with_padding[..., 0] != 99), training=True)
    np.testing.assert_allclose(y[:, :5], plain(x, training=True), atol=1e-5)
    np.testing.assert_allclose(padded.get_weights(), plain.get_weights(), atol=1e-6)


@pytest.mark.parametrize("make", [layers.BatchNorm, layers.LayerNorm, layers.InstanceNorm])
def test_norms_survive_a_large_mean(make):
    x = normal(4, 6, 5)
    np.testing.assert_allclose(make()(x + 3000, training=True), make()(x, training=True), atol=5e-3)


@pytest.mark.parametrize(
    ("ours", "theirs", "arguments"),
    [
        (layers.BatchNorm, keras.layers.BatchNormalization, (1, 0.5, 0.01, False, True)),
        (layers.BatchNorm, keras.layers.BatchNormalization, (-2, 0.5, 0.01, True, False)),
        (layers.LayerNorm, keras.layers.LayerNormalization, ([1, 3], 0.01, False)),
        (layers.GroupNorm, keras.layers.GroupNormalization, (2, 1, 0.01, False, False)),
        (layers.GroupNorm, keras.layers.GroupNormalization, (-1,)),
        (layers.PReLU, keras.layers.PReLU, ("ones", None, None, [1, 2])),
        (layers.Standardize, keras.layers.Normalization, (1, [1, 2, 3, 4], [4, 3, 2, 1], True)),
        (layers.Standardize, keras.layers.Normalization, (None, 2.0, 9.0)),
    ],
)
def test_a_built_in_swaps_for_ours_with_its_arguments_weights_and_config(ours, theirs, arguments):
    x, stock = normal(3, 4, 4, 4), theirs(*arguments)
    stock.build(x.shape)
    stock.set_weights([np.abs(normal(*weight.shape)) for weight in stock.weights])
    weights, expected = stock.get_weights(), [stock(x, training=training) for training in (False, True)]
    for layer in (ours(*arguments), ours.from_config(stock.get_config())):
        layer.build(x.shape)
        layer.set_weights(weights)
        np.testing.assert_allclose([layer(x, training=t) for t in (False, True)], expected, atol=1e-5)


def test_standardize_subtracts_before_it_rounds_to_bfloat16():
    layer = layers.Standardize(mean=2018.0, variance=4.0, dtype="mixed_bfloat16")
    y = tf.function(layer)(tf.constant([[2019.0, 2016.0]]))
    assert y.dtype == tf.bfloat16
    assert y.numpy().tolist() == [[0.5, -1.0]]


def test_adapt_gives_the_same_statistics_however_the_data_is_batched():
    x = np.random.default_rng(0).integers(256, size=(11, 3, 2), dtype="uint8")
    for data in (x, ops.array(x), [x[:1], x[1:]], tf.data.Dataset.from_tensor_slices((x, x[:, 0])).batch(4)):
        layer = layers.Standardize()
        layer.adapt(data)
        np.testing.assert_allclose(layer.get_weights()[:2], [x.mean((0, 1)), x.var((0, 1))], rtol=1e-6)


def test_a_feature_that_was_constant_is_only_shifted():
    layer = layers.Standardize()
    layer.adapt(np.full((7, 1), 0.1))
    np.testing.assert_allclose(layer(np.array([[2.1]])), 2, rtol=1e-6)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.Dropout(0.2, keep=0.8), "either `rate`"),
        (lambda: layers.Dropout(1.5), "between 0 and 1"),
        (lambda: layers.InstanceNorm()(normal(2, 3)), "LayerNorm or BatchNorm"),
        (lambda: layers.Standardize(mean=1.0), "both `mean` and `variance`"),
        (lambda: layers.Standardize(mean=1.0, variance=-1.0), "0 or more"),
        (lambda: layers.Standardize(mean=[0, 0], variance=[1, 1])(normal(2, 3)), r"shape \(2,\).*\(3,\)"),
        (lambda: layers.Standardize().adapt(np.array([[np.nan]])), "no NaN"),
        (lambda: layers.Standardize().adapt([]), "at least one example"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
