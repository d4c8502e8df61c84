import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from gradbook.cli.app import build_app
from gradbook.data.prepared import Prepared
from gradbook.data.shares import split_shares
from gradbook.errors import GradbookError
from gradbook.params import load_params
from gradbook.params.writing import params_text
from gradbook.workflows import init as workflow
from gradbook.workflows.prepare import prepare
from gradbook.workflows.project import Project


def write_params(folder, params):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.yaml").write_text(params_text(params), encoding="utf-8")


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Runs the command. Git and DVC take seconds, so they are set up only where a test asks."""
    monkeypatch.chdir(tmp_path)

    def init(folder, *arguments, with_dvc=False):
        if not with_dvc:
            monkeypatch.setattr(workflow, "create_project", write_params)
        result = CliRunner().invoke(build_app(), ["init", folder, *arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        init.said = result.stdout
        return load_params(Path(folder, "params.yaml"))

    return init


def houses(count=60):
    random = np.random.default_rng(0)
    columns = {"id": range(count), "area": random.uniform(30, 200, count).round(1)}
    return pd.DataFrame(
        columns | {"rooms": random.integers(1, 5, count), "price": random.integers(10**6, size=count)}
    )


def photos(folder, count):
    for at in range(count):
        path = Path(folder, "ab"[at % 2], f"{at}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (200, 200), (at, count, 0)).save(path)


def test_a_census_in_its_published_form_becomes_a_project_that_prepares(init, tmp_path, monkeypatch):
    rows = [
        f"{20 + at % 41}, {['State', 'Private', '?'][at % 3]}, {at * 37}, {'<>'[at % 2]}50K"
        for at in range(90)
    ]
    Path("census").mkdir()
    files = {
        Path("census/census.data.gz"): gzip.compress("\n".join([*rows[:60], "", ""]).encode()),
        Path("census/census.test.gz"): gzip.compress(
            ("|1x3 Validator\n" + ".\n".join([*rows[60:], ""])).encode()
        ),
        Path("census/census.names"): b"age: continuous.",
    }
    for path, content in files.items():
        path.write_bytes(content)
    params = init("project", "--data", "census", "--target", "-1", with_dvc=True)
    assert (params.task, params.data.path, params.data.header) == ("classification", "../census", "none")
    assert list(params.data.columns.values()) == ["number", "category", "number", "category"]
    assert params.data.label_map == {"<50K.": "<50K", ">50K.": ">50K"}
    assert "2 classes: <50K, >50K" in init.said
    assert {path: path.read_bytes() for path in Path("census").iterdir()} == files
    assert all(Path("project", name).exists() for name in ("dvc.yaml", ".dvc", ".git"))

    monkeypatch.chdir("project")
    prepare(Project.here(), Project.here())
    assert np.bincount(Prepared(Project.here().prepared).arrays("test")["target"]).tolist() == [15, 15]


def test_what_is_inferred_is_written_down(init):
    Path("h.csv").write_text("Houses\n\n" + houses().to_csv(sep=";", decimal=",", index=False))
    params = init("p", "--data", "h.csv", "--target", "price")
    assert (params.task, params.data.header, params.data.decimal) == ("regression", 3, ",")
    assert params.data.columns == {"id": "identifier", "area": "number", "rooms": "number", "price": "number"}


def test_the_users_choices_win(init):
    houses().to_csv("h.csv", index=False)
    assert init("p", "--data", "h.csv", "--target", "rooms").task == "classification"
    choices = ["split.dev=0.3", "train.epochs=3", "data.columns.area=ignore", "data.decimal=,"]
    params = init(
        "q", "--data=h.csv", "--target=rooms", "--task=regression", *(f"--set={one}" for one in choices)
    )
    assert (params.task, params.split.dev, params.train.epochs, params.data.decimal) == (
        "regression",
        0.3,
        3,
        ",",
    )
    assert params.data.columns == {"id": "identifier", "area": "ignore", "rooms": "number", "price": "number"}


def test_photos_with_production_data(init):
    photos("web", 30)
    photos("factory", 10)
    params = init("p", "--data", "web", "--production-data", "factory")
    assert (params.data.production, params.data.image_size, params.data.image_channels) == (
        "../factory",
        224,
        3,
    )
    assert params.split.train_dev > 0
    assert "4 examples (carved from the production data" in init.said


def test_the_folder_of_images_that_a_table_names_is_recorded_for_dvc(init):
    photos("photos", 20)
    paths = sorted(Path("photos").rglob("*.png"))
    pd.DataFrame({"photo": paths, "label": [path.parent.name for path in paths]}).to_csv("t.csv", index=False)
    assert init("p", "--data", "t.csv").data.media == "../photos"


@pytest.mark.parametrize(("examples", "dev"), [(150, 30), (3000, 450), (50_000, 5000), (5_000_000, 10_000)])
def test_shares_suit_the_size(examples, dev):
    assert split_shares(examples)["dev"] * examples == pytest.approx(dev)


@pytest.mark.parametrize(
    ("folder", "present", "arguments", "message"),
    [
        ("p", "p/params.yaml", [], "already holds a project"),
        ("p", "p/models/mine.keras", [], "would replace it"),
        ("web/p", "other", [], "would lie inside web"),
        ("p", "other", ["--set", "train.epoch=3"], 'Did you mean "epochs"'),
        ("p", "other", ["--set", "epochs"], "KEY=VALUE"),
        ("p", "web/a/broken.png", [], "broken.png cannot be read"),
    ],
)
def test_a_refusal_changes_nothing(init, tmp_path, folder, present, arguments, message):
    photos("web", 10)
    Path(present).parent.mkdir(parents=True, exist_ok=True)
    Path(present).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(GradbookError, match=message):
        init(folder, "--data", "web", *arguments)
    assert sorted(tmp_path.rglob("*")) == before
    assert Path(present).read_text() == "mine"
