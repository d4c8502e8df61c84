"""The parts of a GAN."""

import keras
import numpy as np
import pytest
from keras import ops
from scipy.special import expit

from gradbook.nn import kernels
from gradbook.nn.layers.noise import LatentNoise
from gradbook.nn.losses.adversarial import DiscriminatorLoss, GeneratorLoss
from gradbook.nn.replicas import batch_share


@pytest.mark.parametrize("shape", [(4,), (4, 1), (4, 3, 3, 1)])
def test_the_losses_are_the_papers_for_images_and_for_patches(shape):
    real, fake = np.random.default_rng(0).normal(size=(2, *shape)).astype("float32")
    on_real, on_fake = expit(real), expit(fake)
    for loss, expected in [
        (DiscriminatorLoss(), -np.log(on_real) - np.log(1 - on_fake)),
        (DiscriminatorLoss(0.1), -0.9 * np.log(on_real) - 0.1 * np.log(1 - on_real) - np.log(1 - on_fake)),
        (GeneratorLoss(), -np.log(on_fake)),
        (GeneratorLoss("minimax"), np.log(1 - on_fake)),
    ]:
        restored = keras.losses.deserialize(keras.losses.serialize(loss))
        np.testing.assert_allclose(restored.call(real, fake), expected.reshape(4, -1).mean(axis=1), rtol=1e-5)


@pytest.mark.parametrize(("game", "slope"), [("non_saturating", -1), ("minimax", 0)])
def test_only_the_minimax_gradient_vanishes_against_a_sure_discriminator(game, slope):
    gradient = kernels.gradients(lambda values: GeneratorLoss(game)(0.0, *values), [ops.array([[-200.0]])])
    np.testing.assert_allclose(gradient[0], [[slope]], atol=1e-6)


def test_noise_is_normal_new_at_each_call_and_the_same_over_replicas():
    layer, rows = LatentNoise(100, seed=0), ops.zeros((100, 1))
    first = ops.convert_to_numpy(layer(rows))
    assert (first.mean(), first.std()) == pytest.approx((0, 1), abs=0.05)
    assert not np.allclose(first, layer(rows))
    with batch_share(60, 100):
        np.testing.assert_array_equal(LatentNoise.from_config(layer.get_config())(rows[60:]), first[60:])
