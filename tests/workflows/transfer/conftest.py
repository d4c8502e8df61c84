import numpy as np
import pytest
from PIL import Image

from gradbook.data.prepared import Prepared
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.workflows.prepare import prepare
from gradbook.workflows.project import Layout, Project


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
