import keras
import numpy as np

from gradbook.networks.pretrained import backbone, rate_factors
from gradbook.networks.pyramid import pyramid
from gradbook.params.model import ModelParams


def test_each_stride_has_a_map_and_the_last_is_what_a_classifier_pools(tiny_resnet):
    model = ModelParams(pretrained=str(tiny_resnet))
    image = keras.Input((None, None, 1), dtype="uint8", name="image")
    pixels = np.random.default_rng(0).integers(256, size=(2, 45, 64, 1), dtype="uint8")
    maps = keras.Model(image, list(pyramid(image, model).values()))(pixels)
    shapes = [(23, 32, 8), (12, 16, 8), (6, 8, 12), (3, 4, 12), (2, 2, 16)]
    assert [tuple(each.shape[1:]) for each in maps] == shapes
    pooled = keras.Model(image, backbone(image, model))(pixels)
    np.testing.assert_allclose(np.mean(maps[-1], (1, 2)), pooled, rtol=1e-5)


def test_fine_tuning_counts_back_from_the_deepest_map_kept(tiny_resnet):
    image = keras.Input((32, 32, 3), dtype="uint8", name="image")
    maps = pyramid(image, ModelParams(pretrained=str(tiny_resnet), fine_tune=1), deepest=8)
    network = keras.Model(image, keras.layers.Dense(1)(maps[8]))
    assert list(maps) == [2, 4, 8]
    # One block of three convolutions, each with a scale and a shift; then the new kernel and bias.
    assert rate_factors(network, 0.1) == [0.1] * 9 + [1.0] * 2
