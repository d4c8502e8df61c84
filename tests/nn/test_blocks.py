import keras
import numpy as np
import pytest

from gradbook.nn import layers

IMAGES = np.random.default_rng(0).normal(size=(2, 6, 6, 4)).astype("float32")


def built(block):
    block.build(IMAGES.shape)
    return block


def convolved(x, kernel, bias=0.0, stride=1):
    """By the definition: a sum over each window of the zero-padded image."""
    size = len(kernel)
    padded = np.pad(x, ((0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
    return np.einsum("bhwcij,ijco->bhwo", windows, kernel) + bias


def relu(x):
    return np.maximum(x, 0)


@pytest.mark.parametrize("skip", [True, False])
def test_a_residual_block_adds_its_input_unless_the_skip_is_off(skip):
    block = built(layers.ResidualBlock(4, skip=skip, normalization=None))
    first, _, second, _ = block.get_weights()
    expected = relu(convolved(relu(convolved(IMAGES, first)), second) + skip * IMAGES)
    np.testing.assert_allclose(block(IMAGES), expected, atol=1e-4)


def test_a_bottleneck_with_a_stride_projects_its_input():
    block = built(layers.ResidualBlock(8, strides=2, bottleneck=2, normalization=None))
    down, middle, up, projection = block.get_weights()[::2]
    residual = convolved(relu(convolved(relu(convolved(IMAGES, down)), middle, stride=2)), up)
    expected = relu(residual + convolved(IMAGES, projection, stride=2))
    np.testing.assert_allclose(block(IMAGES), expected, atol=1e-4)


def test_an_inception_block_joins_its_four_branches():
    block = built(layers.InceptionBlock((1, 2, 3, 4), bottlenecks=(2, 1), normalization=None))
    one, to_three, three, to_five, five, after_pool = block.get_weights()[::2]
    padded = np.pad(IMAGES, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=-np.inf)
    pooled = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2)).max(axis=(-2, -1))
    branches = [
        convolved(IMAGES, one),
        convolved(relu(convolved(IMAGES, to_three)), three),
        convolved(relu(convolved(IMAGES, to_five)), five),
        convolved(pooled, after_pool),
    ]
    np.testing.assert_allclose(block(IMAGES), relu(np.concatenate(branches, -1)), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "learning", "tracks"),
    [({}, 6, True), ({"freeze_statistics": True}, 6, False), ({"trainable": False}, 0, False)],
)
def test_freezing_reaches_the_layers_inside(options, learning, tracks):
    images = keras.Input(IMAGES.shape[1:])
    model = keras.Model(images, layers.ResidualBlock(4, **options)(images))
    before = model.get_weights()
    model(IMAGES, training=True)
    assert len(model.trainable_weights) == learning
    assert any(not np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)) == tracks


def test_one_keras_initializer_gives_each_convolution_its_own_draw():
    first, _, second, _ = built(
        layers.ResidualBlock(4, normalization=None, kernel_initializer="he_normal")
    ).get_weights()
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.ResidualBlock(0),
        lambda: layers.ResidualBlock(4, normalization="bach"),
        lambda: layers.InceptionBlock((4, 4, 4)),
    ],
)
def test_impossible_arguments_are_refused(make):
    with pytest.raises(ValueError, match=r"must be|takes four"):
        make()
