import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


class Folder:
    """A project folder, driven as a user would drive it."""

    def __init__(self, path, changes=None):
        self.path = path
        self.changes = dict(TINY)
        path.mkdir(exist_ok=True)
        self.set(changes or {})

    def set(self, changes):
        from gradbook.params import Params
        from gradbook.params.loading import with_changes
        from gradbook.params.writing import params_text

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
        from gradbook.data.prepared import Prepared

        return Prepared(self.path / "data" / "prepared")

    def run(self, *command, fails=False, **options):
        result = subprocess.run(
            command, cwd=self.path, capture_output=True, text=True, timeout=600, **options
        )
        assert bool(result.returncode) == fails, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    def start(self, *command, **options):
        return subprocess.Popen(command, cwd=self.path, stderr=subprocess.PIPE, text=True, **options)

    def contents(self, *folders):
        paths = [path for folder in folders for path in (self.path / folder).rglob("*") if path.is_file()]
        return {str(path.relative_to(self.path)): path.read_bytes() for path in paths}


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
