"""Other backends and several devices take the steps that one TensorFlow device takes."""

import json
import os
import socket
import time

import numpy as np
import pytest

from gradbook.shipping.bundle import Bundle
from gradbook.tasks import load_task
from gradbook.training.checkpoints import unpack
from gradbook.training.engines import engine_type
from gradbook.workflows.fitter import Fitter
from gradbook.workflows.fitting import training_arrays

# Twenty steps, of which every tenth is short and odd. Adam would blow rounding errors up to whole steps.
RECIPE = {
    "model.architecture": "convnet",
    "model.channels": [4],
    "model.dropout": 0.2,
    "augment.shift": 2,
    "train.examples": 9 * 32 + 5,
    "train.batch_size": 32,
    "train.optimizer": "sgd",
    "train.learning_rate": 0.003,
    "train.l2": 1.0,
    "train.precision": "float32",
}
# The backends' generators differ, and at ReLU's kink a rounding error decides a whole gradient.
NOT_RANDOM = {"model.dropout": 0.0, "augment.shift": 0, "model.activation": "tanh"}


def weights(folder):
    """Those that are learnt, and the running statistics."""
    ending = unpack((folder.path / "models" / "endings.npz").read_bytes())["endings"][0]
    pairs = list(zip(Bundle(folder.path / "models").model.weights, ending["weights"], strict=True))
    return [np.concatenate([w.ravel() for v, w in pairs if v.trainable == kind]) for kind in (True, False)]


def assert_alike(found, expected):
    np.testing.assert_allclose(found[0], expected[0], atol=1e-5)
    # One device's fused kernel sums in plain float32, and rounds more the fewer threads share the sum.
    np.testing.assert_allclose(found[1], expected[1], atol=1e-5, rtol=3e-4)


@pytest.fixture(scope="module")
def train(new_digits):
    def train(changes):
        folder = new_digits(RECIPE | changes)
        folder.log = folder.run("gradbook", "train").stderr
        return folder

    return train


@pytest.fixture(scope="module")
def one_device(train):
    return weights(train({}))


def start_workers(folder):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    configs = [
        json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in (0, 1)
    ]
    return [folder.start("gradbook", "train", env=os.environ | {"TF_CONFIG": config}) for config in configs]


def finish(workers):
    try:
        logs = [worker.communicate(timeout=200)[1] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0], logs
    return logs


def test_two_devices_equal_one(train, one_device):
    mirrored = train({"train.strategy": "mirrored"})
    assert "as 2 replicas" in mirrored.log
    assert_alike(weights(mirrored), one_device)


@pytest.mark.slow
def test_two_devices_equal_one_with_a_growing_batch(train):
    single, mirrored = (
        train({"train.batch_growth": 3, "train.strategy": name}) for name in ("single", "mirrored")
    )
    assert_alike(weights(mirrored), weights(single))


@pytest.mark.slow
def test_two_workers_equal_one_device(new_digits, one_device):
    folder = new_digits(RECIPE | {"train.strategy": "multi_worker"})
    assert "as 2 replicas" in finish(start_workers(folder))[0]
    assert_alike(weights(folder), one_device)


@pytest.mark.slow
@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_worker_fails_the_run_and_the_rerun_resumes(new_digits, victim):
    folder = new_digits(RECIPE | {"train.strategy": "multi_worker"}).pausing()
    workers = start_workers(folder)
    try:
        while not list(folder.path.rglob("fit-0.npz")):
            assert workers[0].poll() is None
            time.sleep(0.05)
        workers[victim].kill()
        log = workers[1 - victim].communicate(timeout=60)[1]
    finally:
        for worker in workers:
            worker.kill()
    assert workers[1 - victim].returncode == 1
    assert not folder.contents("models")
    assert "Lost another worker" in log
    assert "Traceback" not in log
    (folder.path / "rerun").touch()
    assert "Resuming" in finish(start_workers(folder))[0]


@pytest.mark.parametrize("growth", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_jax_agrees_with_tensorflow(train, growth):
    pytest.importorskip("jax")
    changes = NOT_RANDOM | {"train.batch_growth": growth}
    on_jax, on_tensorflow = (train(changes | {"train.backend": name}) for name in ("jax", "tensorflow"))
    assert json.loads((on_jax.path / "models" / "training.json").read_text())["backend"] == "jax"
    assert "absl" not in on_jax.log
    assert_alike(weights(on_jax), weights(on_tensorflow))


@pytest.mark.parametrize("rotation", [0, 10])
def test_the_gpu_path_uses_xla_where_it_can_and_takes_the_same_steps(new_digits, caplog, rotation):
    changes = {
        "model.dropout": 0.0,
        "augment.shift": 0,
        "model.activation": "tanh",
        "augment.rotation": rotation,
    }
    folder = new_digits(RECIPE | changes | {"model.architecture": "mlp", "model.channels": None})
    task = load_task("classification", folder.prepared.summary["preprocessing"])
    splits = training_arrays(folder.params, folder.prepared), folder.prepared.arrays("dev")
    with caplog.at_level("INFO", "gradbook"):
        runs = [
            Fitter(folder.params, task, engine_type()(gpu), "float32", *splits).run(0, None) for gpu in (0, 1)
        ]
    assert ("XLA cannot compile" in caplog.text) == bool(rotation)
    np.testing.assert_allclose(runs[0].weights[0], runs[1].weights[0], atol=1e-5)


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_a_gpu_learns_in_mixed_precision_to_the_same_bytes(new_digits, backend):
    changes = {"train.device": "gpu", "train.backend": backend, "train.examples": None, "train.epochs": 5}
    folder = new_digits(changes | {"model.architecture": "convnet", "model.units": None, "augment.shift": 2})
    assert "Training on GPU" in folder.run("gradbook", "train").stderr
    first = folder.contents("models")
    folder.run("gradbook", "train")
    assert folder.contents("models") == first
    assert (
        np.genfromtxt(folder.path / "metrics/history.csv", delimiter=",", names=True)["val_accuracy"][-1]
        > 0.95
    )
