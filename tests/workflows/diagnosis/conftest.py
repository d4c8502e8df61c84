import contextlib
import io
import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from gradbook.data.prepared import Prepared
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text
from gradbook.workflows.running import run_stage

HOSTILE = "<script>document.title='run'</script>"
SMALL = {
    "data.source": "files",
    "data.path": "raw",
    "data.target": "label",
    "model.architecture": "mlp",
    "model.units": [16],
    "model.normalization": "none",
    "train.epochs": 4,
    "train.batch_size": 32,
    "train.learning_rate": 0.02,
    "train.device": "cpu",
    "train.precision": "float32",
}


class Study:
    """A project whose stages run in this process, so that Keras is imported only once."""

    def __init__(self, path, changes=None):
        self.path, self.changes, self.printed = path, SMALL | (changes or {}), ""
        (path / "raw").mkdir(parents=True, exist_ok=True)

    def tables(self, **frames):
        for name, frame in frames.items():
            frame.to_csv(self.path / "raw" / f"{name}.csv", index=False)
        return self

    def set(self, changes):
        self.changes |= changes
        self.params = with_changes(Params(), self.changes)
        (self.path / "params.yaml").write_text(params_text(self.params), encoding="utf-8")
        return self

    def run(self, stages="prepare baseline train evaluate report"):
        self.set({})
        for stage in stages.split():
            self.call(run_stage, stage)
        return self

    def call(self, function, *arguments, **options):
        with contextlib.chdir(self.path), contextlib.redirect_stdout(printed := io.StringIO()):
            function(*arguments, **options)
        self.printed = printed.getvalue()
        return self.printed

    def json(self, path):
        return json.loads((self.path / path).read_bytes())

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        quiet = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(
            ["git", *identity, *arguments], cwd=self.path, check=True, capture_output=True, env=quiet
        )

    def commit(self, *paths):
        self.git("init")
        self.git("add", *(paths or ("params.yaml", "metrics")))
        self.git("commit", "-m", "a run")
        return self

    def copy(self, path):
        shutil.copytree(self.path, path, dirs_exist_ok=True)
        return Study(path, self.changes).set({})

    @property
    def prepared(self):
        return Prepared(self.path / "data" / "prepared")

    @property
    def page(self):
        return (self.path / "reports" / "index.html").read_text(encoding="utf-8")


def _customers(count, seed=0):
    """The label follows x + y, less surely in the west. Names and values try to be markup and formulas."""
    rng = np.random.default_rng(seed)
    x, y, z = rng.normal(size=(3, count)).round(4)
    region = rng.choice(["north", "=SUM(A1)", "<img src=x onerror=alert(1)>"], count)
    blur = rng.normal(0, np.where(region == "north", 0.9, 0.15))
    label = np.where(x + y + blur > 0, HOSTILE, "stays")
    return pd.DataFrame({"x": x, "y": y, "z": z, "<b>region</b>": region, "label": label})


@pytest.fixture(scope="session")
def customers():
    return _customers


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A whole run with two seeds. Tests that change it take `project`, a copy."""
    study = Study(tmp_path_factory.mktemp("customers"), {"train.runs": 2, "split.dev": 0.3})
    return study.tables(customers=_customers(1500)).run()


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "project")


@pytest.fixture
def new_study(tmp_path):
    return lambda changes=None: Study(tmp_path / "study", changes)
