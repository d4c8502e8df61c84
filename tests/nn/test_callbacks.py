"""The callbacks."""

import copy
import json

import keras
import numpy as np
import pytest

from gradbook.nn import callbacks, layers, losses, metrics, optimizers, schedules

X = np.random.default_rng(0).normal(size=(32, 3)).astype("float32")
Y = X @ np.array([[1.0], [-2.0], [0.5]], "float32")


def network(optimizer=None, *middle, **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((3,)), *middle, keras.layers.Dense(1, bias_initializer="ones")])
    model.compile(optimizer or optimizers.SGD(0.1), losses.MeanSquaredError(), **options)
    model.stop_training = False
    return model


def play(callback, scores, model=None, monitor="val_loss", resume_at=None):
    """Run epochs that set every weight to the epoch's number. Returns the last epoch and the bias."""
    model, fresh = model or network(), copy.deepcopy(callback)
    callback.set_model(model)
    callback.on_train_begin()
    for epoch, score in enumerate(scores):
        if epoch == resume_at:
            state = {key: value for key, value in vars(callback).items() if not key.startswith("_")}
            callback = fresh
            callback.set_model(model)
            callback.on_train_begin()
            vars(callback).update(copy.deepcopy(state))
        model.set_weights([np.full(weight.shape, epoch) for weight in model.weights])
        callback.on_epoch_end(epoch, {monitor: score})
        if model.stop_training:
            break
    callback.on_train_end()
    return epoch, model.get_weights()[-1].item()


@pytest.mark.parametrize("resume_at", [None, 3])
def test_early_stopping_keeps_the_best_epoch(resume_at):
    assert play(callbacks.EarlyStopping(patience=2), [3, 1, 2, 1, 0], resume_at=resume_at) == (3, 1)


def test_a_tie_goes_to_the_epoch_with_the_lower_loss():
    stopping = callbacks.EarlyStopping("val_accuracy", patience=None, mode="max", tie_breaker="val_loss")
    stopping.set_model(network())
    for epoch, (accuracy, loss) in enumerate([(1, 0.5), (1, 0.2), (0.9, 0.1), (1, 0.3)]):
        stopping.on_epoch_end(epoch, {"val_accuracy": accuracy, "val_loss": loss})
    assert stopping.best_epoch == 1


def test_the_best_epoch_is_kept_without_a_stop_and_is_never_nan():
    assert play(callbacks.EarlyStopping(patience=None), [np.nan, 2, 1, np.nan, 3]) == (4, 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"patience": 2, "min_delta": 0.3},
        {"patience": 2, "baseline": 0.5},
        {"start_from_epoch": 4},
        {"mode": "max"},
    ],
    ids=str,
)
@pytest.mark.parametrize("restore", [True, False])
def test_early_stopping_takes_keras_arguments(options, restore):
    scores = [3.0, 2.0, 1.9, 2.5, 1.0, 0.9, 0.8, 1.5, 1.6]
    ours, theirs = (
        module.EarlyStopping(restore_best_weights=restore, **options)
        for module in (callbacks, keras.callbacks)
    )
    assert play(ours, scores) == play(theirs, scores)


@pytest.mark.parametrize(
    ("name", "best"), [("val_accuracy", 1), ("macro_f1", 1), ("rmse", 2), ("val_mine", 1)]
)
def test_early_stopping_knows_which_way_is_better(name, best):
    model = network(metrics=[metrics.CohensKappa(name="mine")])
    model.compute_metrics(X, Y, Y)
    assert play(callbacks.EarlyStopping(name, patience=5), [2, 3, 1], model, name) == (2, best)


def test_early_stopping_does_not_guess():
    with pytest.raises(ValueError, match='mode="max"'):
        play(callbacks.EarlyStopping("val_score"), [1], monitor="val_score")
    with pytest.warns(UserWarning, match=r"only \['loss'\]"):
        play(callbacks.EarlyStopping(), [1], monitor="loss")


@pytest.mark.parametrize("options", [{}, {"gradient_accumulation_steps": 2}], ids=str)
def test_the_decay_callback_equals_the_optimizer_option(options):
    rate = schedules.Cosine(0.1, 8)
    inside = network(optimizers.SGD(rate, 0.9, weight_decay=0.5, **options))
    outside = network(keras.optimizers.SGD(rate, 0.9, **options))
    inside.fit(X, Y, 8, shuffle=False, verbose=0)
    outside.fit(X, Y, 8, shuffle=False, verbose=0, callbacks=[callbacks.WeightDecay(0.5)])
    for ours, expected in zip(outside.weights, inside.weights, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)
    with pytest.raises(ValueError, match="decay twice"):
        inside.fit(X, Y, verbose=0, callbacks=[callbacks.WeightDecay()])


@pytest.mark.parametrize("resume_at", [None, 3])
@pytest.mark.parametrize(
    ("options", "average"), [({}, 2), ({"start_epoch": 2}, 3), ({"momentum": 0.5}, 3.0625)]
)
def test_weight_averaging(options, average, resume_at):
    assert play(callbacks.WeightAveraging(**options), [0] * 5, resume_at=resume_at) == (4, average)


def test_weight_averaging_measures_batch_statistics_anew():
    norm = layers.BatchNorm()
    play(callbacks.WeightAveraging(inputs=X + 7, batch_size=12), [0, 0], network(None, norm))
    np.testing.assert_allclose(norm.moving_mean, X.mean(0) + 7, rtol=1e-5)
    np.testing.assert_allclose(norm.moving_variance, X.var(0, ddof=1), rtol=0.15)
    assert norm.momentum == 0.9


def test_layer_statistics_find_dead_and_saturated_units_and_the_gradient():
    relu, tanh = keras.layers.Dense(4, "relu"), keras.layers.Dense(2, "tanh")
    model = network(None, keras.Sequential([relu, tanh]))
    relu.bias.assign([-100, 0, 0, 0])
    tanh.set_weights([np.zeros((4, 2)), np.array([9.0, 0.5])])
    first, second, last = callbacks.LayerStatistics(X, Y, bins=5).measure(model)
    assert (first["name"], first["dead"], first["saturated"]) == (relu.name, 0.25, None)
    assert (second["dead"], second["saturated"]) == (None, 0.5)
    assert first["gradient_norm"] == 0
    assert first["histogram"]["counts"] == np.histogram(relu(X), 5)[0].tolist()
    error = 2 * np.mean(model(X) - Y)  # the gradient of the bias; that of the kernel is this times the inputs
    assert last["gradient_norm"] == pytest.approx(
        abs(error) * np.linalg.norm([1, *np.tanh([9, 0.5])]), rel=1e-4
    )


def test_layer_statistics_do_not_change_training():
    watcher, results = callbacks.LayerStatistics(X, Y, every=2), []
    for watchers in ([], [watcher]):
        model = network(None, layers.BatchNorm(), layers.Dropout(0.5, seed=0))
        model.fit(X, Y, 16, epochs=4, shuffle=False, verbose=0, callbacks=watchers)
        results.append(np.concatenate([np.ravel(weight) for weight in model.weights]))
    np.testing.assert_array_equal(*results)
    assert [entry["epoch"] for entry in watcher.history] == [0, 2, 4]


def test_layer_statistics_of_a_diverged_subclassed_model_are_still_json():
    class Diverged(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(np.nan))

        def call(self, x):
            return self.dense(x)

    (dense,) = callbacks.LayerStatistics(X, Y, losses.Huber()).measure(Diverged())
    assert json.loads(json.dumps(dense, allow_nan=False))["not_finite"] == 1


def test_the_range_test_finds_where_descent_diverges_and_puts_everything_back():
    model, test = network(), callbacks.LearningRateRangeTest(1e-3, 100, steps=51, smoothing=0)
    before, first_loss = model.get_weights(), float(np.mean((model(X) - Y) ** 2))
    model.fit(
        np.tile(X, (8, 1)), np.tile(Y, (8, 1)), 32, epochs=9, shuffle=False, verbose=0, callbacks=[test]
    )
    inputs = np.c_[X, np.ones(32)]
    limit = 1 / np.linalg.eigvalsh(inputs.T @ inputs / 32).max()  # 2 over the largest curvature
    np.testing.assert_allclose(test.rates[:21:10], [1e-3, 1e-2, 1e-1])
    assert test.losses[0] == pytest.approx(first_loss)
    assert limit / 20 < test.suggestion < limit
    assert len(test.rates) < 51
    np.testing.assert_array_equal(model.get_weights()[0], before[0])
    assert (int(model.optimizer.iterations), float(model.optimizer.learning_rate)) == (0, pytest.approx(0.1))


def test_the_range_test_refuses_a_schedule():
    with pytest.raises(ValueError, match="no schedule"):
        network(optimizers.SGD(schedules.Constant(0.1))).fit(
            X, Y, verbose=0, callbacks=[callbacks.LearningRateRangeTest()]
        )
