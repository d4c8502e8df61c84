import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import layers, optimizers
from gradbook.nn.callbacks import EarlyStopping
from gradbook.training import checkpoints, feeding
from gradbook.training.checkpoints import Checkpoint
from gradbook.training.engines import engine_type
from gradbook.training.objective import Loss, Objective, Update
from gradbook.training.sampling import Shuffled
from gradbook.training.trainer import DivergedError, Trainer

PLAIN_DESCENT = {"optimizer": "sgd", "momentum": 0, "weight_decay": 0, "schedule": "constant", "warmup": 0}


def weight_bytes(*models):
    return [weight.tobytes() for model in models for weight in model.get_weights()]


class Crash(keras.callbacks.Callback):
    """Counts steps, and fails at step `at` the first time."""

    def __init__(self, at=None):
        super().__init__()
        self.fails_at = lambda: at
        self.steps = 0

    def on_train_batch_end(self, batch, logs=None):
        self.steps += 1
        if self.steps == self.fails_at():
            raise InterruptedError


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SHORTEST_INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "LONGEST_INTERVAL", 0)
    return Checkpoint(tmp_path / "fit.npz")


@pytest.mark.parametrize(("growth", "sizes"), [(1, [8, 8, 8]), (4, [8, 16, 32])])
def test_steps_equal_hand_written_descent_with_short_and_growing_batches(new_trainer, data, growth, sizes):
    trainer = new_trainer(linear=True, batch_growth=growth, learning_rate=0.001, **PLAIN_DESCENT)
    w, b = (weight.astype("float64") for weight in trainer.model.get_weights())
    losses = []
    for epoch, size in enumerate(sizes):
        order, total = np.random.default_rng([5, epoch]).permutation(50), 0
        for rows in np.split(order, range(size, 50, size)):
            errors = data["x"][rows] @ w + b - data["y"][rows]
            w, b = w - 0.002 * data["x"][rows].T @ errors / len(rows), b - 0.002 * errors.mean()
            total += (errors**2).sum()
        losses.append(total / 50)

    record, _ = trainer.fit(seed=5, epochs=3)

    np.testing.assert_allclose(trainer.model.get_weights()[0], w, atol=1e-6)
    np.testing.assert_allclose([logs["loss"] for logs in record.history], losses, rtol=1e-5)
    assert record.examples == 150


@pytest.mark.parametrize("batch_size", [2, 4, 6])
def test_a_masked_loss_is_the_mean_over_real_tokens_at_any_batch_size(batch_size):
    real = np.tril(np.ones((6, 6), "float32"))  # row i has i + 1 tokens, and each costs i + 1
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])

    def loss(batch):
        lengths = ops.sum(batch["real"], axis=1, keepdims=True)
        return Loss(ops.sum((lengths + 0 * model(lengths)) * batch["real"]), ops.sum(lengths))

    objective = Objective(Shuffled(6, batch_size), [Update("loss", model.weights, optimizers.SGD(), loss)])
    record, _ = Trainer(engine_type()(on_gpu=False), model, objective, {"real": real}).fit(0, 1)
    assert record.history[0]["loss"] == pytest.approx(91 / 21)


def test_the_length_of_a_chunk_changes_nothing(new_trainer):
    chunked, stepped = new_trainer(), new_trainer()
    counter = Crash()
    assert chunked.fit(0, 3)[0].history == stepped.fit(0, 3, [counter])[0].history
    assert weight_bytes(chunked.model) == weight_bytes(stepped.model)
    assert counter.steps == 21


def test_a_reset_trainer_repeats_a_seed_and_differs_for_another(new_trainer):
    trainer, results = new_trainer(), []
    for seed in (0, 1, 0):
        trainer.reset()
        trainer.fit(seed, 3)
        results.append(weight_bytes(trainer.model))
    assert results[0] == results[2] != results[1]


def test_resuming_from_any_step_gives_the_same_bytes_and_remembers_the_best(new_trainer, checkpoint):
    trainer = new_trainer()

    def fit(crash, checkpoint):
        trainer.reset()

        def validate():  # the first epoch is the best
            return {"loss": float(trainer.model.optimizer.iterations.numpy())}

        record, ending = trainer.fit(0, 3, [EarlyStopping(patience=None), crash], validate, checkpoint)
        return (
            record.history,
            weight_bytes(trainer.model),
            [w.tobytes() for w in ending["weights"]],
            crash.steps,
        )

    expected = fit(Crash(), None)
    assert expected[1] != expected[2]
    for step in (2, 7, 8, 11, 21):
        checkpoint.path.unlink(missing_ok=True)
        with pytest.raises(InterruptedError):
            fit(Crash(step), checkpoint)
        assert checkpoint.path.exists()
        assert fit(Crash(), checkpoint) == expected


def test_streaming_from_disk_gives_the_resident_weights(new_trainer, data, tmp_path, monkeypatch):
    resident = new_trainer()
    resident.fit(0, 3)
    for name, array in data.items():
        np.save(tmp_path / f"{name}.npy", array)
    monkeypatch.setattr(feeding, "memory_limit", lambda: 1000)
    monkeypatch.setattr(feeding, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(feeding, "Resident", None)
    streamed = new_trainer(arrays={name: np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in data})
    streamed.fit(0, 3)
    assert weight_bytes(streamed.model) == weight_bytes(resident.model)


def test_callbacks_get_the_hooks_and_logs_of_fit(new_trainer):
    class Listener(keras.callbacks.Callback):
        def __init__(self):
            super().__init__()
            self.heard = []

        def on_train_begin(self, logs=None):
            self.heard.append(("begin", self.params["epochs"], self.params["steps"]))

        def on_batch_end(self, batch, logs=None):
            self.heard.append((batch, *logs))
            self.model.stop_training = batch == 1

        def on_epoch_end(self, epoch, logs=None):
            self.heard.append((epoch, *logs))

        def on_train_end(self, logs=None):
            self.heard.append("end")

    listener = Listener()
    new_trainer().fit(0, 3, [listener], lambda: {"loss": 1.0})
    epoch = (0, "loss", "val_loss", "learning_rate")
    assert listener.heard == [("begin", 3, 7), (0, "loss"), (1, "loss"), epoch, "end"]


def test_a_keras_callback_can_set_a_constant_rate(new_trainer):
    halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
    record, _ = new_trainer(learning_rate=0.004, **PLAIN_DESCENT).fit(0, 3, [halve])
    assert [logs["learning_rate"] for logs in record.history] == pytest.approx([0.002, 0.001, 0.0005])


def test_divergence_names_the_fix_and_keeps_a_finite_checkpoint(new_trainer, checkpoint):
    with pytest.raises(DivergedError, match=r"NaN.*lower train\.learning_rate"):
        new_trainer(linear=True, learning_rate=1e4, **PLAIN_DESCENT).fit(
            0, 3, [Crash()], checkpoint=checkpoint
        )
    assert all(np.isfinite(value).all() for value in checkpoints.unpack(checkpoint.read())["variables"])


def test_a_gan_learns_and_resumes_through_the_same_trainer(checkpoint):
    keras.utils.set_random_seed(0)
    generator = keras.Sequential([keras.Input((1,)), keras.layers.GaussianNoise(1.0), keras.layers.Dense(1)])
    hidden = [keras.layers.Dense(16, "tanh"), layers.Dropout(0.1), keras.layers.Dense(1)]
    critic = keras.Sequential([keras.Input((1,)), *hidden])

    def judged_fakes(batch):
        return critic(generator(ops.zeros_like(batch["x"]), training=True), training=True)

    def critic_loss(batch):
        losses = ops.softplus(-critic(batch["x"], training=True)) + ops.softplus(judged_fakes(batch))
        return Loss(ops.sum(losses), ops.shape(losses)[0])

    def generator_loss(batch):
        return Loss(ops.sum(ops.softplus(-judged_fakes(batch))), ops.shape(batch["x"])[0])

    criticize = Update("critic", critic.trainable_weights, optimizers.Adam(0.01, 0.5), critic_loss)
    generate = Update("generator", generator.trainable_weights, optimizers.Adam(0.01, 0.5), generator_loss)
    objective = Objective(Shuffled(3200, 32), [criticize, criticize, generate], layers=[critic])
    real = np.random.default_rng(0).normal(3, 0.5, (3200, 1)).astype("float32")
    trainer = Trainer(engine_type()(on_gpu=False), generator, objective, {"x": real})

    record, _ = trainer.fit(0, 8)
    expected = weight_bytes(generator, critic)
    assert generator.layers[-1].bias.numpy().item() == pytest.approx(3, abs=0.3)
    assert (criticize.optimizer.iterations.numpy(), generate.optimizer.iterations.numpy()) == (1600, 800)
    assert {"critic", "generator"} < set(record.history[0])

    trainer.reset()
    with pytest.raises(InterruptedError):
        trainer.fit(0, 8, [Crash(20)], checkpoint=checkpoint)
    trainer.reset()
    checkpoint.write = lambda state: None
    trainer.fit(0, 8, [Crash()], checkpoint=checkpoint)
    assert weight_bytes(generator, critic) == expected
