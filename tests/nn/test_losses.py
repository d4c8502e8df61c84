"""The losses."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from gradbook.nn import kernels, losses

ELEMENTWISE = [losses.MeanSquaredError, losses.MeanAbsoluteError, losses.Huber, losses.BinaryCrossentropy]


def gradient(function, at):
    return np.array(kernels.gradients(lambda values: function(*values), [ops.array(at, "float32")])[0])


def test_the_first_gradient_of_logistic_regression():
    loss, x = losses.BinaryCrossentropy(), ops.array([[1.0, 2.0]])
    np.testing.assert_allclose(gradient(lambda w: loss([1], x @ w), [[0], [0]]), [[-0.5], [-1]])


def test_the_output_gradient_is_prediction_minus_target():
    z, target = np.array([[0.5, -1.0, 2.0]]), np.array([[0.0, 1.0, 0.0]])
    softmax, sigmoid = np.exp(z) / np.exp(z).sum(), 1 / (1 + np.exp(-z))
    for loss, prediction in [
        (lambda z: losses.SparseCategoricalCrossentropy()([1], z), softmax),
        (lambda z: losses.CategoricalCrossentropy()(target, z), softmax),
        (lambda z: 3 * losses.BinaryCrossentropy()(target, z), sigmoid),
        (lambda z: 3 * losses.MeanSquaredError()(target, z) / 2, z),
    ]:
        np.testing.assert_allclose(gradient(loss, z), prediction - target, atol=1e-6)


@pytest.mark.parametrize("z", [-1000.0, -2.0, 0.0, 1000.0])
def test_a_two_class_softmax_is_a_sigmoid_even_at_a_thousand(z):
    for loss in [
        lambda z: losses.BinaryCrossentropy()([1], z),
        lambda z: losses.SparseCategoricalCrossentropy()([1], ops.concatenate([0 * z, z], 1)),
        lambda z: losses.CategoricalCrossentropy()([[0, 1]], ops.concatenate([0 * z, z], 1)),
    ]:
        assert float(loss(ops.array([[z]]))) == pytest.approx(np.logaddexp(0, -z))
        assert gradient(loss, [[z]]).item() == pytest.approx(-np.exp(-np.logaddexp(0, z)))


@pytest.mark.parametrize("make", ELEMENTWISE)
@pytest.mark.parametrize(("targets", "outputs"), [((3,), (3, 1)), ((3, 1), (3,)), ((3,), (3,))])
def test_a_column_and_a_vector_pair_up_one_to_one(make, targets, outputs):
    y, z = np.array([0.0, 1.0, 1.0]), np.array([0.5, -2.0, 3.0])
    expected = [float(make()([[a]], [[b]])) for a, b in zip(y, z, strict=True)]
    np.testing.assert_allclose(make().call(y.reshape(targets), z.reshape(outputs)), expected, rtol=1e-6)


@pytest.mark.parametrize("make", [*ELEMENTWISE, losses.CategoricalCrossentropy])
@pytest.mark.parametrize("targets", [(3,), (3, 1), (1, 3), (3, 3, 3)])
def test_nothing_is_broadcast(make, targets):
    with pytest.raises(ValueError, match="targets have shape"):
        make()(np.ones(targets), np.ones((3, 3)))


def test_nor_is_a_batch_of_unknown_size():
    loss = tf.function(losses.MeanSquaredError().call, [tf.TensorSpec((None, 2))] * 2)
    with pytest.raises(tf.errors.InvalidArgumentError):
        loss(tf.ones((1, 2)), tf.ones((3, 2)))


def test_call_gives_float32_values_per_step_from_bfloat16_logits():
    values = losses.SparseCategoricalCrossentropy().call(
        np.zeros((2, 5), "uint8"), ops.zeros((2, 5, 4), "bfloat16")
    )
    assert (values.shape, values.dtype) == ((2, 5), tf.float32)
    np.testing.assert_allclose(values, np.log(4), rtol=1e-6)


def test_the_classes_can_lie_along_any_axis():
    logits, labels = np.random.default_rng(0).normal(size=(2, 3, 4)), np.array([[0, 1, 2, 0], [2, 2, 1, 0]])
    expected = losses.SparseCategoricalCrossentropy().call(labels, logits.transpose(0, 2, 1))
    np.testing.assert_array_equal(losses.SparseCategoricalCrossentropy(axis=1).call(labels, logits), expected)


def test_a_softmax_left_on_the_network_is_not_applied_twice():
    logits, loss = ops.array([[3.0, -1.0]]), losses.SparseCategoricalCrossentropy(label_smoothing=0.1)
    assert float(loss([1], keras.activations.softmax(logits))) == pytest.approx(float(loss([1], logits)))


def test_masked_and_ignored_steps_stay_out_of_the_sum_and_the_count():
    logits = np.random.default_rng(0).normal(size=(2, 3, 4)).astype("float32")
    logits[0, 2] = 0
    labels, real = np.array([[1, 2, 0], [3, -1, 1]]), np.array([[1, 1, 0], [1, 0, 1]], bool)
    loss = losses.SparseCategoricalCrossentropy(ignore_class=-1, label_smoothing=0.1, class_weight={1: 2})
    expected = np.sum(loss.call(labels[real], logits[real])) / 4
    assert float(loss(labels, keras.layers.Masking()(logits))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "arguments", "targets"),
    [
        ("BinaryCrossentropy", (False, 0.1, 1, "sum"), "one-hot"),
        ("CategoricalCrossentropy", (False, 0.1, -1, None), "one-hot"),
        ("CategoricalCrossentropy", (True, 0.0, 1, "mean_with_sample_weight"), "one-hot"),
        ("SparseCategoricalCrossentropy", (False, 2), "labels"),
        ("SparseCategoricalCrossentropy", (True, None, "sum", -1), "labels"),
        ("MeanSquaredError", ("sum",), "one-hot"),
        ("MeanAbsoluteError", (), "one-hot"),
        ("Huber", (0.3, None), "one-hot"),
    ],
)
def test_a_built_in_swaps_for_ours_with_its_arguments(name, arguments, targets):
    rng = np.random.default_rng(0)
    labels, outputs, weights = rng.integers(3, size=(4, 3)), rng.random((4, 3, 3)), rng.random((4, 3))
    y = labels if targets == "labels" else np.eye(3)[labels]
    ours, theirs = (getattr(module, name)(*arguments) for module in (losses, keras.losses))
    assert ours.name == theirs.name
    np.testing.assert_allclose(ours(y, outputs, weights), theirs(y, outputs, weights), rtol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: losses.SparseCategoricalCrossentropy()(np.eye(3), np.eye(3)), "targets have shape"),
        (lambda: losses.SparseCategoricalCrossentropy()([0], [[1.0]]), "BinaryCrossentropy"),
        (lambda: losses.CategoricalCrossentropy(class_weight=[1, 2])(np.eye(3), np.eye(3)), "0 to 2"),
        (lambda: losses.BinaryCrossentropy(class_weight={2: 1})([1], [1.0]), "0 to 1"),
        (lambda: losses.BinaryCrossentropy(label_smoothing=2), "between 0 and 1"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
