import keras
import numpy as np
import pytest
from keras import ops
from sklearn.metrics import f1_score

from gradbook.nn import kernels
from gradbook.nn.losses.dice import Dice


def test_sure_answers_cost_one_less_their_macro_f1():
    truth, answers = np.random.default_rng(0).integers(3, size=(2, 4, 5, 6))
    loss = Dice(smooth=0)(truth, 100 * np.eye(3)[answers])
    assert float(loss) == pytest.approx(1 - f1_score(truth.ravel(), answers.ravel(), average="macro"))


def test_probabilities_by_hand_with_a_class_that_is_absent():
    p = np.array([[[0.5, 0.25, 0.25], [0.0, 1.0, 0.0]]])
    expected = 1 - ((2 * 0.5 + 1) / (1 + 0.5 + 1) + (2 * 1 + 1) / (1 + 1.25 + 1)) / 2
    assert float(Dice(from_logits=False)(np.array([[0, 1]]), p)) == pytest.approx(expected)


def test_one_logit_is_two_classes():
    z, truth = np.array([[[-1.0], [2.0], [0.5]]]), np.array([[0, 1, 0]])
    assert float(Dice()(truth, z)) == pytest.approx(float(Dice()(truth, np.concatenate([0 * z, z], -1))))


@pytest.mark.parametrize("ignored", [2, 255])
def test_ignored_pixels_change_nothing_and_get_no_gradient(ignored):
    z = ops.array(np.random.default_rng(0).normal(size=(1, 3, 3)), "float32")
    loss, truth = Dice(ignore_class=ignored), np.array([[0, 1, ignored]])
    assert float(loss(truth, z)) == pytest.approx(float(Dice()(truth[:, :2], z[:, :2])))
    gradient = np.array(kernels.gradients(lambda values: loss(truth, *values), [z])[0])
    assert gradient[0, :2].all()
    assert not gradient[0, 2].any()
    assert float(loss(np.full((1, 3), ignored), z)) == 0


def test_it_trains_a_model_under_fit_and_survives_its_config():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(16, 6, 6, 1))
    model = keras.Sequential([keras.Input((6, 6, 1)), keras.layers.Dense(2)])
    loss = keras.losses.deserialize(keras.losses.serialize(Dice(smooth=0.5)))
    model.compile(keras.optimizers.SGD(20.0), loss)
    history = model.fit(x, x[..., 0] > 1, batch_size=1, epochs=3, verbose=0).history
    assert loss.smooth == 0.5
    assert history["loss"][-1] < 0.15
