import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradbook.cli.app import build_app
from gradbook.data.prepared import Prepared
from gradbook.params import Params, load_params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text

os.environ.update(NO_GCE_CHECK="true", DVC_NO_ANALYTICS="1", TF_CPP_MIN_LOG_LEVEL="3")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

TINY = {
    "model.architecture": "mlp",
    "model.units": [16],
    "train.epochs": 2,
    "train.examples": 500,
    "train.batch_size": 64,
    "train.device": "cpu",
}
PAUSE = """
import pathlib, time, keras

class Pause(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        time.sleep(0 if pathlib.Path("rerun").exists() else 3)
"""


class Place:
    """A folder in which to run commands as a user would."""

    def __init__(self, path):
        self.path = path

    def run(self, *command, fails=False, **options):
        result = subprocess.run(
            command, cwd=self.path, capture_output=True, text=True, timeout=600, **options
        )
        assert bool(result.returncode) == fails, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    def start(self, *command, **options):
        return subprocess.Popen(command, cwd=self.path, stderr=subprocess.PIPE, text=True, **options)


class Folder(Place):
    """A project folder."""

    def __init__(self, path, changes=None):
        self.path = path
        self.changes = dict(TINY)
        path.mkdir(exist_ok=True)
        self.set(changes or {})

    def set(self, changes):
        self.changes |= changes
        self.params = with_changes(Params(), self.changes)
        (self.path / "params.yaml").write_text(params_text(self.params), encoding="utf-8")
        return self

    def pausing(self):
        """Until a file `rerun` exists, each epoch lasts long enough for a checkpoint to fall due."""
        (self.path / "slow.py").write_text(PAUSE)
        return self.set({"train.callbacks": ["slow:Pause"]})

    @property
    def prepared(self):
        return Prepared(self.path / "data" / "prepared")

    def contents(self, *folders):
        paths = [path for folder in folders for path in (self.path / folder).rglob("*") if path.is_file()]
        return {str(path.relative_to(self.path)): path.read_bytes() for path in paths}


@pytest.fixture
def folder_at():
    return Place


@pytest.fixture(scope="session")
def new_digits(tmp_path_factory):
    """Makes folders that hold the prepared sample digits, and params for a tiny network."""
    original = Folder(tmp_path_factory.mktemp("digits"))
    original.run("gradbook", "prepare")

    def new(changes=None):
        path = tmp_path_factory.mktemp("project")
        shutil.copytree(original.path / "data", path / "data")
        return Folder(path, changes)

    return new


def write_resnet(folder, bottleneck=False):
    """A ResNet of four narrow blocks with random weights, saved as timm saves one."""
    import numpy as np
    import safetensors.numpy

    rng, state = np.random.default_rng(0), {}

    def unit(conv, norm, inputs, outputs, size):
        state[f"{conv}.weight"] = rng.normal(size=(outputs, inputs, size, size)) / (size * inputs**0.5)
        state.update({f"{norm}.{name}": rng.uniform(0.5, 1.5, outputs) for name in ("weight", "running_var")})
        state.update({f"{norm}.{name}": rng.normal(0, 0.1, outputs) for name in ("bias", "running_mean")})

    unit("conv1", "bn1", 3, inputs := 8, 7)
    for stage, outputs in enumerate((8, 12, 12, 16), start=1):
        name = f"layer{stage}.0"
        steps = [(inputs, 4, 1), (4, 4, 3), (4, outputs, 1)]
        for step, shape in enumerate(
            steps if bottleneck else [(inputs, outputs, 3), (outputs, outputs, 3)], 1
        ):
            unit(f"{name}.conv{step}", f"{name}.bn{step}", *shape)
        if stage > 1:
            unit(f"{name}.downsample.0", f"{name}.downsample.1", inputs, outputs, 1)
        inputs = outputs
    state |= {"fc.weight": rng.normal(size=(5, 16)), "fc.bias": rng.normal(size=5)}
    folder.mkdir(parents=True)
    safetensors.numpy.save_file(
        {k: v.astype("float32") for k, v in state.items()}, folder / "model.safetensors"
    )
    statistics = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    (folder / "config.json").write_text(
        json.dumps({"architecture": "resnet18", "pretrained_cfg": statistics})
    )
    return folder


@pytest.fixture(name="write_resnet")
def resnet_writer():
    return write_resnet


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    return write_resnet(tmp_path_factory.mktemp("timm") / "resnet")


class InProcess:
    """Driven through the command line, but in this process, so that Keras is imported only once."""

    def __init__(self, path):
        self.path = path

    def command(self, *arguments):
        """What it printed. A user's mistake is raised as a GradbookError."""
        with contextlib.chdir(self.path):
            result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def run(self, stages="prepare baseline train evaluate report"):
        self.printed = "".join(self.command(stage) for stage in stages.split())
        return self

    def set(self, changes):
        text = params_text(with_changes(self.params, changes))
        (self.path / "params.yaml").write_text(text, encoding="utf-8")
        return self

    def copy(self, path):
        return InProcess(shutil.copytree(self.path, path, symlinks=True))

    def json(self, path):
        return json.loads((self.path / path).read_bytes())

    @property
    def params(self):
        return load_params(self.path / "params.yaml")

    @property
    def prepared(self):
        return Prepared(self.path / "data" / "prepared")

    @property
    def page(self):
        return (self.path / "reports" / "index.html").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """`start(data, {"task": ..., "train.epochs": 2})` runs `gradbook init`, less git and DVC."""

    def start(data, settings=None):
        project = InProcess(tmp_path_factory.mktemp("project"))
        settings = {"train.device": "cpu", "train.precision": "float32"} | (settings or {})
        options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]

        def write_params(folder, params):
            (folder / "params.yaml").write_text(params_text(params), encoding="utf-8")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("gradbook.workflows.init.create_project", write_params)
            project.printed = project.command("init", ".", "--data", data, *options)
        return project

    return start


@pytest.fixture
def try_remedies():
    """Raises if the task would refuse a change that it advises."""

    def try_remedies(task, params):
        remedies = task.diagnostics(params).remedies
        for name in ("for_bias", "for_variance", "for_high_rate", "for_stuck_units"):
            task.validate(with_changes(params, getattr(remedies, name)()[1]))

    return try_remedies
