import numpy as np
import pytest
from scipy import stats

from gradbook.reference import initializers
from gradbook.reference.activations import relu


@pytest.mark.parametrize(("shape", "fan_in", "fan_out"), [((100, 300), 100, 300), ((3, 3, 32, 96), 288, 864)])
@pytest.mark.parametrize("scheme", ["lecun", "xavier", "he"])
@pytest.mark.parametrize(("draw", "kurtosis"), [(initializers.normal, 0), (initializers.uniform, -1.2)])
def test_each_scheme_has_its_variance_and_distribution(draw, kurtosis, scheme, shape, fan_in, fan_out, rng):
    expected = {"lecun": 1 / fan_in, "xavier": 2 / (fan_in + fan_out), "he": 2 / fan_in}[scheme]
    weights = draw(shape, scheme, rng)
    assert weights.shape == shape
    assert np.mean(weights**2) == pytest.approx(expected, rel=0.03)
    assert stats.kurtosis(weights, axis=None) == pytest.approx(kurtosis, abs=0.1)


@pytest.mark.parametrize(("scheme", "gain"), [("he", 1.0), ("lecun", 0.5)])
def test_he_keeps_a_relu_signal_alive_and_lecun_halves_it_per_layer(scheme, gain, rng):
    signal = rng.normal(size=(32, 256))
    for _ in range(16):
        signal = relu(signal @ initializers.normal((256, 256), scheme, rng))
    assert np.mean(signal**2) ** (1 / 16) == pytest.approx(gain, rel=0.1)


def test_an_unknown_scheme_is_refused(rng):
    with pytest.raises(ValueError, match="lecun, xavier or he"):
        initializers.normal((2, 2), "glorot", rng)
