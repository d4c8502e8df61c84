import numpy as np
import pandas as pd
import pytest

from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text
from gradbook.workflows.project import Project
from gradbook.workflows.search.storage import VARIABLE

SMALL = {
    "data.source": "files",
    "data.path": "rows.csv",
    "data.target": "label",
    "split.dev": 0.3,
    "model.architecture": "mlp",
    "model.units": [8],
    "model.normalization": "none",
    "train.epochs": 4,
    "train.batch_size": 32,
    "train.precision": "float32",
    "train.device": "cpu",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes params.yaml beside a small table, and enters that folder."""
    monkeypatch.delenv(VARIABLE, raising=False)

    def write(changes=None, folder="project"):
        root = tmp_path / folder
        if not root.exists():
            root.mkdir()
            x, y = np.random.default_rng(0).normal(size=(2, 400)).round(4)
            table = pd.DataFrame({"x": x, "y": y, "label": np.where(x + y > 0, "up", "down")})
            table.to_csv(root / "rows.csv", index=False)
        params = with_changes(Params(), SMALL | (changes or {}))
        (root / "params.yaml").write_text(params_text(params), encoding="utf-8")
        monkeypatch.chdir(root)
        return Project.here()

    return write
