import contextlib
import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from gradbook.cli.app import build_app
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text

SMALL = {
    "data.source": "files",
    "data.path": "raw",
    "split.dev": 0.25,
    "model.units": [16],
    "model.dropout": 0.0,
    "train.epochs": 6,
    "train.batch_size": 32,
    "train.learning_rate": 0.01,
    "train.patience": None,
    "train.device": "cpu",
    "train.precision": "float32",
}


class Shell:
    """Runs commands in a project, in this process, so that Keras is imported only once."""

    def __init__(self, path, changes):
        self.path, self.changes = path, SMALL | changes

    def set(self, changes):
        self.changes |= changes
        (self.path / "params.yaml").write_text(params_text(with_changes(Params(), self.changes)), "utf-8")
        return self

    def __call__(self, *arguments, status=0):
        with contextlib.chdir(self.path):
            result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output if status else result.stdout

    def stages(self, names="prepare baseline train evaluate report"):
        for name in names.split():
            self(name)
        return self

    def table(self, *arguments):
        return pd.read_csv(io.StringIO(self(*arguments)))

    def picture(self, path):
        return np.asarray(Image.open(self.path / path).convert("RGB"))

    def copy(self, path):
        return Shell(shutil.copytree(self.path, path), self.changes)


def corner_image(name, random):
    """A bright square on noise: at the top left for `north`, and at the bottom right for `=south`."""
    image = random.integers(0, 60, (16, 16)).astype("uint8")
    image[np.s_[2:6, 2:6] if name == "north" else np.s_[10:14, 10:14]] = 200
    return Image.fromarray(image)


@pytest.fixture(scope="session")
def corners(tmp_path_factory):
    """A finished image project. One label in ten is wrong, so that dev has errors."""
    path, random = tmp_path_factory.mktemp("corners"), np.random.default_rng(0)
    names = ("north", "=south")
    for side, name in enumerate(names):
        (path / "raw" / name).mkdir(parents=True)
        corner_image(name, random).save(path / f"new_{side}.png")
        for number in range(150):
            shown = names[1 - side] if number % 10 == 0 else name
            corner_image(shown, random).save(path / "raw" / name / f"{number}.png")
    changes = {"model.architecture": "convnet", "model.channels": [6], "augment.shift": 1, "train.epochs": 3}
    return Shell(path, changes).set({}).stages()


@pytest.fixture(scope="session")
def houses(tmp_path_factory):
    """A trained regression: price = 1000·size + 500 in town, whatever the noise."""
    path, random = tmp_path_factory.mktemp("houses"), np.random.default_rng(0)
    size, noise = random.normal(size=(2, 800)).round(3)
    place = random.choice(["town", "land"], 800)
    table = pd.DataFrame({"=size": size, "noise": noise, "place": place})
    (path / "raw").mkdir()
    table.assign(price=1000 * size + 500 * (place == "town")).to_csv(path / "raw" / "houses.csv", index=False)
    pd.DataFrame({"=size": [2.0], "noise": [1.0], "place": ["land"]}).to_csv(path / "new.csv", index=False)
    changes = {"task": "regression", "data.target": "price", "model.architecture": "linear"}
    changes |= {"model.units": None, "train.learning_rate": 0.1}
    return Shell(path, changes).set({}).stages("prepare train")
