import json

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from gradbook.data.prepared import Prepared
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.workflows.prepare import prepare
from gradbook.workflows.project import Layout, Project


def write_resnet(folder, bottleneck=False):
    """A ResNet of four narrow blocks with random weights, saved as timm saves one."""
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


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Noisy pictures that lean to red or to blue."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for name, tint in (("red", (120, 0, 0)), ("blue", (0, 0, 120))):
        (folder / name).mkdir()
        for number in range(20):
            pixels = rng.integers(130, size=(70, 90, 3)) + tint
            Image.fromarray(pixels.astype("uint8")).save(folder / name / f"{number}.png")
    return folder


@pytest.fixture
def project(tmp_path_factory, photos, tiny_resnet):
    """Gives params for the photos under these changes, and the data prepared by them."""

    def make(changes=None):
        usual = {
            "data": {"source": "files", "path": str(photos), "image_size": 32},
            "split": {"dev": 0.2, "test": 0.0, "train_dev": 0.0},
            "model": {"pretrained": str(tiny_resnet), "dropout": 0.0},
            "train": {
                "epochs": 3,
                "batch_size": 8,
                "precision": "float32",
                "device": "cpu",
                "patience": None,
            },
        }
        params = with_changes(with_changes(Params(), usual), changes or {})
        folder = tmp_path_factory.mktemp("project")
        prepare(Project(folder, params), Layout(folder))
        return params, Prepared(Layout(folder).prepared)

    return make
