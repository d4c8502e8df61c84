import json
import os
import pty
import resource
import shutil
import signal
import subprocess

import keras
import numpy as np
import pytest

from gradbook.errors import GradbookError
from gradbook.training.engines import tensorflow_engine
from gradbook.workflows.continuation import write_endings
from gradbook.workflows.fingerprint import training_fingerprint
from gradbook.workflows.fitting import Fitting, fit_runs

OWN_CODE = """
import os, pathlib, time
import keras

@keras.saving.register_keras_serializable("own")
class Gain(keras.Layer):
    def build(self, shape):
        self.gain = self.add_weight(shape[-1:], "ones", name="gain")

    def call(self, x):
        return x * self.gain

def network(width):
    hidden = [keras.layers.Dense(width, "relu"), Gain(), keras.layers.Dropout(0.2)]
    return keras.Sequential([keras.layers.Flatten(), *hidden])

def loss(y_true, y_pred):
    return 2 * keras.ops.sparse_categorical_crossentropy(y_true, y_pred, from_logits=True)

def hits(y_true, y_pred):
    return (y_pred.argmax(-1) == y_true).mean()

class Mischief(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.steps = 0

    def on_train_batch_end(self, batch, logs=None):
        self.steps += 1
        if "MISCHIEF" in os.environ and self.steps == 10:
            time.sleep(3)  # a checkpoint falls due
        if "MISCHIEF" in os.environ and self.steps == 12:
            exec(os.environ["MISCHIEF"])

    def on_epoch_end(self, epoch, logs=None):
        logs["steps"] = self.steps
"""
OWN_PARAMS = {
    "model.architecture": {"name": "own:network", "width": 12},
    "model.units": None,
    "augment.shift": 1,
    "train.loss": "own:loss",
    "train.callbacks": ["own:Mischief"],
    "train.runs": 2,
    "evaluate.metric": "own:hits",
}


@pytest.fixture(scope="module")
def with_own_code(new_digits):
    def new():
        folder = new_digits(OWN_PARAMS)
        (folder.path / "own.py").write_text(OWN_CODE)
        return folder

    return new


@pytest.fixture(scope="module")
def undisturbed(with_own_code):
    folder = with_own_code()
    folder.result = folder.run("gradbook", "train")
    return folder


def disturb(folder, code):
    return folder.run("gradbook", "train", fails=True, env=os.environ | {"MISCHIEF": code}).stderr


def test_progress_goes_to_stderr_as_plain_lines_without_chatter(undisturbed):
    assert undisturbed.result.stdout == ""
    device, *epochs = undisturbed.result.stderr.splitlines()
    assert device.startswith("Training on CPU")
    assert [line[:17] for line in epochs] == [f"seed {s}, epoch {e}/2" for s in (0, 1) for e in (1, 2)]
    assert all("examples/s" in line and "left" in line for line in epochs)


def test_a_users_code_trains_and_is_evaluated_in_a_fresh_process(undisturbed):
    history = np.genfromtxt(undisturbed.path / "metrics" / "history.csv", delimiter=",", names=True)
    assert history["steps"].tolist() == [8, 16]
    assert history["learning_rate"][0] > history["learning_rate"][1]
    copy = shutil.copytree(undisturbed.path, undisturbed.path.with_name("evaluated"))
    subprocess.run(["gradbook", "evaluate"], cwd=copy, check=True)
    scores = json.loads((copy / "metrics" / "scores.json").read_text())
    assert scores["dev"]["hits"] == pytest.approx(scores["dev"]["accuracy"], abs=1e-4)
    assert scores["dev"]["accuracy_std"] > 0
    assert "test" not in scores


@pytest.mark.parametrize(
    ("mischief", "message", "step"),
    [
        (f"os.kill(os.getpid(), {signal.SIGKILL})", "", 2),
        (f"os.kill(os.getpid(), {signal.SIGINT})", "", 4),
        (
            f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (9999, 9999))",
            "the disk is full",
            2,
        ),
        pytest.param(
            "self.model.weights[-1].assign([float('nan')] * 10)",
            "Training diverged",
            2,
            marks=pytest.mark.slow,
        ),
    ],
    ids=["kill", "ctrl-c", "full disk", "nan"],
)
def test_a_stopped_run_leaves_no_output_and_resumes_to_the_same_bytes(
    with_own_code, undisturbed, mischief, message, step
):
    folder = with_own_code()
    assert message in disturb(folder, mischief)
    assert not folder.contents("models", "metrics")
    assert f"Resuming from the checkpoint at epoch 2, step {step}" in folder.run("gradbook", "train").stderr
    assert folder.contents("models", "metrics") == undisturbed.contents("models", "metrics")
    assert not list(folder.path.glob(".gradbook/checkpoints*"))


def test_editing_params_during_the_stage_fails_it(with_own_code):
    folder = with_own_code().set({"train.runs": 1})
    edit = "p = pathlib.Path('params.yaml'); p.write_text(p.read_text().replace('epochs: 2', 'epochs: 3'))"
    assert "params.yaml changed while train was running" in disturb(folder, edit)
    assert not folder.contents("models", "metrics")


@pytest.mark.slow
def test_a_terminal_gets_a_bar(new_digits):
    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    subprocess.run(["gradbook", "train"], cwd=new_digits().path, stderr=terminal, env=environment, check=True)
    screen = os.read(reader, 2**16).decode()
    assert all(part in screen for part in ("━", "100%", "examples/s", "left"))


def test_checkpoints_are_named_after_params_data_and_code(with_own_code, monkeypatch):
    folder = with_own_code()
    monkeypatch.chdir(folder.path)
    names = [training_fingerprint(folder.params, folder.prepared)]
    folder.set({"evaluate.test": True})
    assert training_fingerprint(folder.params, folder.prepared) == names[0]
    for change in (
        lambda: folder.set({"train.learning_rate": 0.1}),
        lambda: folder.set({"split.seed": 1}).run("gradbook", "prepare"),
        lambda: (folder.path / "own.py").write_text("from blocks import deep"),
        lambda: (folder.path / "blocks.py").write_text("deep = 1"),
    ):
        change()
        names.append(training_fingerprint(folder.params, folder.prepared))
    assert len(set(names)) == 5


def test_several_seeds_share_one_trace_and_each_equals_its_own_run(new_digits, monkeypatch):
    folder, traces = new_digits({"train.runs": 3}), []
    gradients = tensorflow_engine.TensorFlowEngine.gradients
    monkeypatch.setattr(
        tensorflow_engine.TensorFlowEngine, "gradients", lambda *given: traces.append(1) or gradients(*given)
    )
    third = fit_runs(folder.params, folder.prepared).runs[2]
    assert len(traces) == 1
    alone = fit_runs(folder.set({"train.runs": 1, "seed": 2}).params, folder.prepared).runs[0]
    assert third.history == alone.history


def test_a_continued_run_equals_one_that_never_stopped(new_digits, tmp_path):
    folder = new_digits({"train.schedule": "constant", "train.warmup": 0, "train.patience": None})
    write_endings(
        tmp_path, [fit_runs(folder.params, folder.prepared).runs[0].ending], folder.params, folder.prepared
    )
    whole = fit_runs(folder.set({"train.epochs": 4}).params, folder.prepared).runs[0]
    continued = fit_runs(folder.set({"train.continue_from": str(tmp_path)}).params, folder.prepared).runs[0]
    assert continued.examples == 1000
    assert continued.history == whole.history

    slower = fit_runs(folder.set({"train.learning_rate": 1e-4}).params, folder.prepared).runs[0]
    assert [logs["learning_rate"] for logs in slower.history] == pytest.approx([3e-3, 3e-3, 1e-4, 1e-4])
    for changes, message in [({"model.units": [9]}, "another network"), ({"train.epochs": 2}, "new total")]:
        with pytest.raises(GradbookError, match=message):
            fit_runs(folder.set(changes).params, folder.prepared)


def test_each_fold_is_scored_by_a_model_that_never_saw_it(new_digits):
    folder = new_digits({"split.folds": 2, "train.examples": 100, "train.epochs": 30, "model.units": [64]})
    folder.run("gradbook", "prepare")
    accuracies = [scores["accuracy"] for scores in Fitting(folder.params, folder.prepared).folds(epochs=25)]
    assert len(accuracies) == 2
    assert all(0.7 < accuracy < 0.95 for accuracy in accuracies)  # on its own 300 rows it would score 1


def test_the_kept_model_is_float32_and_has_no_augmentation(new_digits):
    folder = new_digits({"augment.shift": 2, "train.precision": "bfloat16"})
    model = fit_runs(folder.params, folder.prepared).model
    assert {layer.dtype_policy.name for layer in model.layers} == {"float32"}
    assert not any("Random" in type(layer).__name__ for layer in model.layers)
    assert keras.config.dtype_policy().name == "float32"
