import keras
import numpy as np
import pytest
from keras import ops
from scipy.special import expit, log_softmax, softmax

from gradbook.errors import GradbookError
from gradbook.params import parse_params
from gradbook.tasks.supervised.losses import TargetLoss

LOGITS = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")
CLASSES = np.array([0, 2, 2, 1], "int32")
CROSSENTROPY = -log_softmax(LOGITS, 1)[np.arange(4), CLASSES]
RIGHT = softmax(LOGITS, 1)[np.arange(4), CLASSES]


@pytest.fixture
def mean_loss(make_task):
    def compute(target, truth, logits, members=1, **train):
        loss = TargetLoss(make_task(target).heads[0], truth, parse_params({"train": train}), members)
        return float(loss(ops.convert_to_tensor(truth), ops.convert_to_tensor(logits))) / len(truth)

    return compute


@pytest.mark.parametrize(
    ("train", "expected"),
    [
        ({}, CROSSENTROPY),
        ({"label_smoothing": 0.3}, 0.7 * CROSSENTROPY - 0.3 * log_softmax(LOGITS, 1).mean(1)),
        ({"class_weight": {"eel": 3.0}}, CROSSENTROPY * [1, 3, 3, 1]),
        ({"class_weight": "balanced"}, CROSSENTROPY * [4 / 3, 2 / 3, 2 / 3, 4 / 3]),
        ({"loss": {"name": "focal", "gamma": 3}}, CROSSENTROPY * (1 - RIGHT) ** 3),
    ],
)
def test_class_losses(mean_loss, train, expected):
    assert mean_loss("three", CLASSES, LOGITS, **train) == pytest.approx(expected.mean(), rel=1e-5)


def test_missing_labels_are_left_out_of_the_mean(mean_loss):
    truth = np.array([0, -1, 2, -1], "int32")
    assert mean_loss("three", truth, LOGITS) == pytest.approx(CROSSENTROPY[[0, 2]].mean(), rel=1e-5)
    numbers = np.array([1100, np.nan, 950, np.nan])  # standardized, 2 and -1
    assert mean_loss("number", numbers, np.zeros((4, 1), "float32")) == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("loss", "expected"), [(None, 2.5), ("mae", 1.5), ("huber", 1.0), ({"name": "huber", "delta": 5}, 1.25)]
)
def test_numbers_are_learned_standardized(mean_loss, loss, expected):
    value = mean_loss("number", np.array([1100.0, 950.0]), np.zeros((2, 1), "float32"), loss=loss)
    assert value == pytest.approx(expected)


def test_a_labels_weight_is_for_its_positives(mean_loss):
    truth = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [-1, -1, -1]], "int8")
    each = -np.log(np.where(truth == 1, expit(LOGITS), expit(-LOGITS)))[:3]
    assert mean_loss("labels", truth[:3], LOGITS[:3]) == pytest.approx(each.mean(), rel=1e-5)
    each[1:, 1] *= 4
    assert mean_loss("labels", truth, LOGITS, class_weight={"b": 4.0}) == pytest.approx(each.mean(), rel=1e-5)


def test_members_of_an_ensemble_are_each_held_to_the_label(mean_loss):
    both = np.stack([LOGITS, np.zeros_like(LOGITS)], axis=1)
    assert mean_loss("three", CLASSES, both, 2) == pytest.approx((CROSSENTROPY.mean() + np.log(3)) / 2)


USER_LOSSES = """
    import keras
    from keras import ops

    def by_ids(y_true, y_pred, scale=1):
        return scale * ops.sparse_categorical_crossentropy(y_true, y_pred, from_logits=True)

    def averaged(y_true, y_pred):
        return ops.mean(by_ids(y_true, y_pred))

    class OneHot(keras.losses.Loss):
        def call(self, y_true, y_pred):
            return -ops.sum(y_true * ops.log_softmax(y_pred), axis=-1)

    on_probabilities = keras.losses.SparseCategoricalCrossentropy()

    def make_loss(scale=1):
        return lambda y_true, y_pred: by_ids(y_true, y_pred, scale)

    def broken(y_true, y_pred):
        return y_pred.nothing
"""


@pytest.mark.parametrize(
    ("loss", "scale"),
    [
        ({"name": "mine:by_ids", "scale": 2}, 2),
        ({"name": "mine:make_loss", "scale": 3}, 3),
        ("mine:averaged", 1),
        ("mine:OneHot", 1),
        ("mine:on_probabilities", 1),
        ("keras.losses:CategoricalCrossentropy", 1),
        ("keras.losses:sparse_categorical_crossentropy", 1),
    ],
)
def test_a_users_loss_in_each_usual_form(mean_loss, user_module, loss, scale):
    user_module(USER_LOSSES)
    assert mean_loss("three", CLASSES, LOGITS, loss=loss) == pytest.approx(
        scale * CROSSENTROPY.mean(), rel=1e-5
    )


@pytest.mark.parametrize(("name", "message"), [("averaged", "not their mean"), ("broken", "nothing")])
def test_a_users_loss_that_cannot_work_is_refused(mean_loss, user_module, name, message):
    user_module(USER_LOSSES)
    with pytest.raises(GradbookError, match=message):
        mean_loss("three", CLASSES, LOGITS, loss=f"mine:{name}", class_weight="balanced")


@pytest.mark.parametrize(
    ("target", "truth", "loss"),
    [
        ("three", CLASSES, "CategoricalCrossentropy"),
        ("labels", np.eye(4, 3, dtype="int8"), "BinaryCrossentropy"),
    ],
)
def test_label_smoothing_reaches_a_users_loss(mean_loss, target, truth, loss):
    expected = getattr(keras.losses, loss)(from_logits=True, label_smoothing=0.3)
    one_hot = truth if target == "labels" else np.eye(3)[truth]
    smoothed = mean_loss(target, truth, LOGITS, loss=f"keras.losses:{loss}", label_smoothing=0.3)
    assert smoothed == pytest.approx(float(expected(one_hot, LOGITS)), rel=1e-5)
