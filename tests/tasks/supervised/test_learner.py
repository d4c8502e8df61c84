import keras
import numpy as np
import pytest
from keras import ops

from gradbook.errors import GradbookError
from gradbook.params import parse_params
from gradbook.training.inference import forward

ROWS = 16
RANDOM = np.random.default_rng(0)
TRAIN = {
    "numbers": RANDOM.normal(size=(ROWS, 3)).astype("float32"),
    "categories": RANDOM.integers(3, size=(ROWS, 2), dtype="int32"),
    "image": RANDOM.integers(256, size=(ROWS, 8, 8, 1), dtype="uint8"),
    "text": RANDOM.integers(20, size=(ROWS, 6), dtype="int32"),
    "audio": RANDOM.normal(size=(ROWS, 12, 5, 1)).astype("float16"),
    "three": RANDOM.integers(3, size=ROWS, dtype="int32"),
    "labels": RANDOM.integers(2, size=(ROWS, 3), dtype="int8"),
    "number": RANDOM.normal(1000, 50, size=ROWS),
}
BATCH = {name: ops.convert_to_tensor(array) for name, array in TRAIN.items()}


@pytest.fixture
def build(make_task):
    def network(features, targets="three", **sections):
        task, params = make_task(targets, features), parse_params(sections)
        task.validate(params)
        learner = task.learner(params)
        model = learner.network(TRAIN)
        return task, model, learner.objective(model, TRAIN).updates[0].loss

    return network


@pytest.mark.parametrize(
    ("features", "architecture"),
    [("numbers categories", "mlp"), ("image", "linear"), ("text", "auto"), ("audio text numbers", "linear")],
)
def test_training_minimizes_the_loss_that_is_scored(build, features, architecture):
    settings = {"architecture": architecture, "dropout": 0.0, "normalization": "none"}
    task, model, loss = build(features, "three labels number", model=settings)
    outputs = {name: ops.convert_to_numpy(x) for name, x in forward(model, BATCH, False).items()}
    scored = task.scores(TRAIN, task.predictions(outputs), parse_params({}))["loss"]
    assert float(loss(BATCH).total) / ROWS == pytest.approx(scored, rel=1e-4)


def test_an_ensemble_answers_with_its_members_mean(build):
    _, model, loss = build("numbers", model={"members": 3, "dropout": 0.0, "normalization": "none"})
    members = keras.Model(model.input, model.get_layer("three_members").output)(TRAIN["numbers"])
    logits = ops.convert_to_numpy(model(TRAIN["numbers"]))
    assert members.shape == (ROWS, 3, 3)
    np.testing.assert_allclose(logits, np.mean(members, axis=1), atol=1e-6)
    assert float(loss(BATCH).tallies["accuracy"][0]) == (logits.argmax(1) == TRAIN["three"]).sum()


def test_augmentation_changes_training_but_is_no_part_of_the_model(build):
    settings = {"architecture": "linear", "dropout": 0.0}
    _, model, loss = build("image", model=settings, augment={"shift": 2})
    assert float(loss(BATCH).total) != float(loss(BATCH).total)
    np.testing.assert_array_equal(model(TRAIN["image"], training=True), model(TRAIN["image"]))


USER_NETWORKS = """
    import keras
    from keras import layers, ops

    def softmax_model(input_shape, num_classes):
        head = layers.Dense(num_classes, activation="softmax", name="own")
        return keras.Sequential([keras.Input(input_shape), layers.Flatten(), head])

    def features(inputs, width=5):
        return layers.Dense(width)(layers.Flatten()(inputs))

    def plain():
        return layers.Conv2D(2, 3)

    class Subclassed(keras.Model):
        def __init__(self, outputs, **kwargs):
            super().__init__(**kwargs)
            self.dense = layers.Dense(outputs)

        def call(self, x):
            return self.dense(ops.reshape(x, (-1, 64)))

    def with_lambda():
        return keras.Sequential([layers.Lambda(lambda x: 2 * x)])

    def wrong_shape():
        return keras.Sequential([keras.Input((5,)), layers.Dense(3)])

    def nothing():
        pass
"""


@pytest.mark.parametrize(
    ("architecture", "weights"),
    [
        ("mine:softmax_model", 65 * 3),
        ("mine:Subclassed", 65 * 3),
        ({"name": "mine:features", "width": 7}, 65 * 7 + 8 * 3),
        ("mine:plain", 10 * 2 + (6 * 6 * 2 + 1) * 3),
    ],
)
def test_a_users_network_gets_a_head_only_if_it_lacks_one(build, user_module, architecture, weights):
    user_module(USER_NETWORKS)
    _, model, _ = build("image", model={"architecture": architecture})
    assert (model.count_params(), model.output_names) == (weights, ["three"])


def test_a_users_softmax_is_not_applied_twice(build, user_module):
    user_module(USER_NETWORKS)
    _, model, _ = build("image", model={"architecture": "mine:softmax_model"})
    own = next(layer for layer in model.layers if isinstance(layer, keras.Sequential))
    expected = own((TRAIN["image"] - 128.0) / 5000**0.5)
    np.testing.assert_allclose(ops.softmax(model(TRAIN["image"])), expected, atol=1e-5)


def test_penalties_reach_a_users_kernels(build, user_module):
    user_module(USER_NETWORKS)
    _, model, loss = build("image", model={"architecture": "mine:softmax_model"}, train={"l2": 4.0})
    kernel = ops.convert_to_numpy(model.trainable_weights[0])
    assert float(loss(BATCH).penalty) == pytest.approx(4 / ROWS * (kernel**2).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [("with_lambda", "Layer subclass"), ("wrong_shape", r"shape \(8, 8, 1\)"), ("nothing", "NoneType")],
)
def test_a_users_network_that_cannot_work_is_refused_before_training(build, user_module, name, message):
    user_module(USER_NETWORKS)
    with pytest.raises(GradbookError, match=message):
        build("image", model={"architecture": f"mine:{name}"})
