"""The parts of contrastive pretraining, on whichever backend is active."""

import doctest

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn.layers.tint import RandomTint
from gradbook.nn.losses import views
from gradbook.nn.losses.views import NTXent
from gradbook.nn.testing import check_layer

LUMA = [0.299, 0.587, 0.114]


def test_the_loss_is_the_papers_formula():
    z = np.random.default_rng(0).normal(size=(10, 4))
    unit = z / np.linalg.norm(z, axis=1, keepdims=True)
    s = np.exp(unit @ unit.T / 0.3)
    each = np.array([-np.log(s[i, (i + 5) % 10] / (s[i].sum() - s[i, i])) for i in range(10)])
    found = ops.convert_to_numpy(NTXent(0.3).call(z[:5], z[5:]))
    np.testing.assert_allclose(found, (each[:5] + each[5:]) / 2, rtol=1e-5)
    assert doctest.testmod(views) == (0, 2)


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_collapsed_vectors_score_as_a_guess(value):
    z = np.full((4, 3), value)
    assert float(NTXent(0.01)(z, z)) == pytest.approx(np.log(7), rel=1e-4)


def test_it_trains_under_fit():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(12, 4)).astype("float32")
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4)])
    model.compile(keras.optimizers.Adam(0.1), NTXent.from_config(NTXent(0.1).get_config()))
    losses = model.fit(x, x, batch_size=12, epochs=15, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2


def test_tint_keeps_brightness_and_turns_or_fades_colour():
    check_layer(RandomTint(0.3), (3, 4, 4, 3))
    images = np.random.default_rng(0).random((3, 2, 2, 3)).astype("float32")
    draws = np.array([[0.5, 0.0], [0.0, 0.0], [0.7, 0.5]], "float32")  # nothing, half a turn, all faded
    tinted = ops.convert_to_numpy(RandomTint(1.0).transform(*map(ops.convert_to_tensor, (images, draws))))
    grey = np.repeat((images @ LUMA)[..., None], 3, axis=-1)
    np.testing.assert_allclose(tinted, [images[0], 2 * grey[1] - images[1], grey[2]], atol=1e-5)
