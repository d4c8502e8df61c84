import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, signal

from gradbook.reference import convolution, mlp


@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (2, 1), (3, 2)])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(convolution.cross_correlate, signal.correlate2d), (convolution.convolve, signal.convolve2d)],
)
def test_both_kinds_match_scipy(ours, theirs, stride, padding, rng):
    x, kernel, bias = rng.normal(size=(2, 7, 6, 3)), rng.normal(size=(3, 2, 3, 4)), rng.normal(size=4)
    y = ours(x, kernel, bias, stride, padding)
    for n, o in np.ndindex(2, 4):
        planes = [theirs(np.pad(x[n, ..., c], padding), kernel[..., c, o], "valid") for c in range(3)]
        assert_allclose(y[n, ..., o], sum(planes)[::stride, ::stride] + bias[o])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(convolution.max_pool, ndimage.maximum_filter), (convolution.average_pool, ndimage.uniform_filter)],
)
def test_pooling_matches_scipy(ours, theirs, rng):
    x = rng.normal(size=(2, 8, 7, 3))
    assert_allclose(ours(x, size=3, stride=2), theirs(x, size=(1, 3, 3, 1))[:, 1:-1:2, 1:-1:2])


def test_output_size_counts_the_places_where_the_kernel_fits():
    for size, kernel, stride, padding in itertools.product((5, 8), (1, 2, 5), (1, 2, 3), (0, 1, 2)):
        starts = range(-padding, size + padding, stride)
        places = sum(start + kernel <= size + padding for start in starts)
        assert convolution.output_size(size, kernel, stride, padding) == places
    with pytest.raises(ValueError, match="does not fit"):
        convolution.output_size(2, kernel=3)


def test_64_kernels_of_3x3_on_rgb_have_1792_parameters():
    assert convolution.parameter_count(3, 3, 64) == 1792
    assert convolution.parameter_count(3, 3, 64, bias=False) == 1728


def test_lenet5_has_about_60000_parameters():
    size = 32
    for kernel, stride in [(5, 1), (2, 2), (5, 1), (2, 2)]:
        size = convolution.output_size(size, kernel, stride)
    convolutions = convolution.parameter_count(5, 1, 6) + convolution.parameter_count(5, 6, 16)
    assert convolutions + mlp.parameter_count([size * size * 16, 120, 84, 10]) == 61_706


def test_the_receptive_field_is_the_patch_that_gets_a_gradient():
    layers, inputs = [(3, 1), (2, 2), (3, 2), (2, 1)], [np.ones((1, 20, 20, 1))]
    for size, stride in layers:
        inputs.append(convolution.average_pool(inputs[-1], size, stride))
    gradient = np.zeros(inputs.pop().shape)
    gradient[0, 0, 0] = 1
    for size, stride in reversed(layers):
        gradient = convolution.average_pool_backward(gradient, inputs.pop(), size, stride)
    assert np.count_nonzero(gradient[0, 0]) == convolution.receptive_field(layers) == 12


def test_shifting_the_input_shifts_the_output(rng):
    x, kernel = np.zeros((1, 10, 10, 2)), rng.normal(size=(3, 3, 2, 4))
    x[:, 2:5, 2:5] = rng.normal(size=(3, 3, 2))

    def shift(image):
        return np.roll(image, (3, 2), axis=(1, 2))

    def layer(image):
        return convolution.cross_correlate(image, kernel, np.ones(4), padding=1)

    assert_allclose(layer(shift(x)), shift(layer(x)))
