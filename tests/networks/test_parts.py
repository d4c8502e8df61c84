import keras
import numpy as np
import pytest

from gradbook.features.schema import Feature
from gradbook.networks.parts import Parts
from gradbook.params import Params
from gradbook.params.loading import with_changes


def parts(**model):
    return Parts(with_changes(Params(), {"model": model}), examples=1)


@pytest.mark.parametrize("initializer", ["he", "he_uniform"])
@pytest.mark.parametrize("scale", [0.0, 1.0, 3.0])
def test_initializer_scale_multiplies_the_first_weights(initializer, scale):
    chosen = parts(initializer=initializer, initializer_scale=scale).kernel_options()["kernel_initializer"]
    kernel = np.asarray(keras.initializers.get(chosen)((200, 300)))
    assert kernel.std() == pytest.approx(scale * (2 / 200) ** 0.5, rel=0.03)


@pytest.mark.parametrize(("standardize", "expected"), [(True, 2.0), (False, 30.0)])
def test_pixels_are_standardized_unless_told_not_to(standardize, expected):
    image = Feature("image", "image", (1, 1, 1), "uint8", mean=(10.0,), variance=(100.0,))
    fed = np.asarray(parts(standardize=standardize).standardize(np.full((1, 1, 1, 1), 30, "uint8"), image))
    assert (fed.dtype, fed.item()) == (np.float32, pytest.approx(expected))
