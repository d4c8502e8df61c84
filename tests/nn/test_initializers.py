"""The initializers and the regularizers."""

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import initializers, regularizers


@pytest.mark.parametrize("distribution", ["normal", "uniform", "truncated_normal"])
@pytest.mark.parametrize(
    ("initializer", "variance"),
    [(initializers.LeCun, 1 / 450), (initializers.Xavier, 2 / (450 + 1800)), (initializers.He, 2 / 450)],
)
def test_variance_follows_the_fans_of_a_convolution(initializer, variance, distribution):
    scaled = np.array(initializer(distribution, seed=0)((3, 3, 50, 200))) / np.sqrt(variance)
    assert scaled.var() == pytest.approx(1, abs=0.02)
    assert scaled.mean() == pytest.approx(0, abs=0.02)
    low, high = {"normal": (3.5, 6), "uniform": (1.73, 1.7321), "truncated_normal": (2.26, 2.274)}[
        distribution
    ]
    assert low < np.abs(scaled).max() < high


@pytest.mark.parametrize("seed", [lambda: None, lambda: 3, lambda: keras.random.SeedGenerator(3)])
def test_one_instance_gives_independent_yet_reproducible_kernels(seed):
    def kernels():
        keras.utils.set_random_seed(0)
        shared = initializers.He(seed=seed())
        dense = [keras.layers.Dense(50, kernel_initializer=shared) for _ in range(2)]
        keras.Sequential([keras.Input((50,)), *dense])
        return [layer.kernel.numpy().ravel() for layer in dense]

    assert abs(np.corrcoef(kernels())[0, 1]) < 0.08
    np.testing.assert_array_equal(kernels(), kernels())


def test_einsum_kernels_get_their_true_fan_in_and_their_own_draws():
    shared = initializers.LeCun()
    pair = [keras.layers.EinsumDense("ab,bcd->acd", (8, 50), kernel_initializer=shared) for _ in range(2)]
    for layer in pair:
        layer.build((None, 100))
    assert pair[0].kernel.numpy().var() == pytest.approx(1 / 100, rel=0.1)
    assert not np.array_equal(pair[0].kernel, pair[1].kernel)


def test_penalties_scale_by_the_number_of_examples_and_take_keras_names():
    w = ops.array([3.0, -4.0])
    assert float(regularizers.L1(2, examples=10)(w)) == pytest.approx(1.4)
    assert float(regularizers.L2(2, examples=10)(w)) == pytest.approx(5.0)
    assert float(regularizers.L2(2, examples=10, halved=True)(w)) == pytest.approx(2.5)
    assert float(regularizers.L1(l1=0.3)(w)) == pytest.approx(float(keras.regularizers.L1(l1=0.3)(w)))
    assert float(regularizers.L2(l2=0.3)(w)) == pytest.approx(float(keras.regularizers.L2(l2=0.3)(w)))
    assert float(regularizers.L2()(w)) == pytest.approx(float(keras.regularizers.L2()(w)))


def test_max_norm_shrinks_long_units_and_leaves_the_rest_exactly():
    w = np.array([[3, 0.1, 0], [4, 0.2, 0]], "float32")
    limited = np.array(regularizers.MaxNorm(1)(w))
    np.testing.assert_allclose(limited[:, 0], [0.6, 0.8])
    np.testing.assert_array_equal(limited[:, 1:], w[:, 1:])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: initializers.He("gaussian"), "'normal', 'uniform'"),
        (lambda: regularizers.L2(0.1, l2=0.1), "only one"),
        (lambda: regularizers.L1(-1), "0 or more"),
        (lambda: regularizers.MaxNorm(0), "above 0"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
