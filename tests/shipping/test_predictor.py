"""From a user's files, through the stages, to `gradbook.load` and `gradbook predict`."""

import contextlib
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import gradbook
from gradbook.cli.predict import predict
from gradbook.data.prepared import Prepared
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text
from gradbook.shipping.bundle import Bundle
from gradbook.workflows.running import run_stage

ROWS = 240
QUICK = {"data.source": "files", "train.device": "cpu", "train.precision": "float32", "train.patience": None}
QUICK |= {"train.batch_size": 16, "train.learning_rate": 0.01, "split.dev": 0.25, "split.train_dev": 0.0}


def trained(folder, changes, stages=("prepare", "train", "evaluate")):
    (folder / "params.yaml").write_text(params_text(with_changes(Params(), QUICK | changes)), "utf-8")
    with contextlib.chdir(folder):
        for stage in stages:
            run_stage(stage)
    return folder


def dev_scores(project):
    return json.loads((project / "metrics" / "scores.json").read_bytes())["dev"]


def dev_rows(project, table):
    lines = Prepared(project / "data" / "prepared").rows("dev")["origin"].str.extract(r"row (\d+)")[0]
    return table.iloc[lines.astype(int) - 2]  # the heading is row 1


@pytest.fixture(scope="module")
def parts():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"width": random.normal(size=ROWS).round(4), "line": random.choice(["x", "y"], ROWS)}
    )
    return table.assign(
        state=np.where(table["width"] + 0.4 * random.normal(size=ROWS) > 0.5, "=defect", "good")
    )


@pytest.fixture(scope="module")
def factory(tmp_path_factory, parts):
    folder = tmp_path_factory.mktemp("factory")
    parts.to_csv(folder / "parts.csv", index=False)
    goal = {"model.positive_class": "=defect", "model.min_recall": 1.0}
    return trained(folder, {"data.path": "parts.csv", "data.target": "state", "train.runs": 2, **goal})


def test_predict_gives_the_very_predictions_that_evaluate_scored(factory, parts):
    dev = dev_rows(factory, parts)
    answers = gradbook.load(factory / "models").predict(dev[["line", "width"]])
    scored = np.load(factory / "reports" / "evaluation" / "dev" / "target_probabilities.npy")
    np.testing.assert_array_equal(answers[["probability_=defect", "probability_good"]], scored)
    assert answers.index.equals(dev.index)
    assert (answers["prediction"][dev["state"] == "=defect"] == "=defect").all()
    assert (answers["prediction"] == dev["state"]).mean() > 0.6


def test_a_row_gets_the_same_answer_alone_and_in_any_chunk(factory, parts, monkeypatch):
    model = gradbook.load(factory / "models")
    together = model.predict(parts[:20])
    monkeypatch.setattr("gradbook.data.chunks.CHUNK_VALUES", 14)
    pd.testing.assert_frame_equal(model.predict(parts[:20]), together, check_exact=True)
    pd.testing.assert_frame_equal(model.predict(parts[7:8]), together[7:8], check_exact=True)


def test_the_command_prints_csv_in_input_order_without_formulas(factory, tmp_path):
    (tmp_path / "b.csv").write_text("line,width\nx,3\nnew,-3\n")
    (tmp_path / "a.csv").write_text("width;line\n2,5;y\n")
    command = [sys.executable, "-m", "gradbook", "predict", "b.csv", "a.csv", "--model", factory / "models"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    printed = pd.read_csv(io.StringIO(done.stdout))
    assert printed["input"].tolist() == ["b.csv, row 2", "b.csv, row 3", "a.csv, row 2"]
    assert printed["prediction"].tolist() == ["'=defect", "good", "'=defect"]
    assert done.stderr == ""


def test_output_never_replaces_an_input(factory, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("line,width\nx,3\n")
    for given in (new, tmp_path):
        with pytest.raises(GradbookError, match="one of the inputs"):
            predict([given], factory / "models", new)
    predict([new], factory / "models", tmp_path / "out" / "answers.csv")
    assert new.read_text() == "line,width\nx,3\n"
    assert len(pd.read_csv(tmp_path / "out" / "answers.csv")) == 1


def test_stepping_through_seeds_puts_the_first_back(factory):
    bundle = Bundle(factory / "models")
    first, second = [bundle.model.get_weights()[-1] for _ in bundle.runs()]
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(bundle.model.get_weights()[-1], first)


def test_the_bundle_records_no_key_that_does_not_retrain(factory):
    recorded = Bundle(factory / "models").summary["params"]
    assert recorded["evaluate"] == {"metric": None}
    assert not {"data", "split"} & recorded.keys()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bundle.json", '{"format_version": 99}', "Upgrade gradbook"),
        ("bundle.json", "{", "damaged"),
        ("model.keras", "not a zip", "cannot be loaded"),
        ("model.keras", None, "no trained model"),
    ],
)
def test_a_bundle_that_cannot_be_read_says_why(factory, tmp_path, name, content, message):
    path = shutil.copytree(factory / "models", tmp_path / "models") / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(GradbookError, match=message):
        gradbook.load(tmp_path / "models").model.summary()


def test_importing_gradbook_loads_no_heavy_library():
    code = "import sys, gradbook; print(sorted({'keras', 'numpy', 'pandas', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.fixture
def orders(tmp_path):
    """A table with every kind of input and target, and the params that learn it."""
    random, rows = np.random.default_rng(0), []
    for row, (bright, high, urgent, cheap) in enumerate(random.integers(2, size=(ROWS, 4))):
        pixels = random.integers(100, size=(8, 8), dtype="uint8") + np.uint8(120 * bright)
        Image.fromarray(pixels).save(tmp_path / f"{row}.png")
        tone = np.sin(np.arange(1600) * (0.3 + high + 0.1 * random.random())) / 2
        soundfile.write(tmp_path / f"{row}.wav", tone, 8000)
        weight = round(random.normal(), 3)
        rows.append(
            {
                "photo": f"{row}.png",
                "clip": f"{row}.wav",
                "note": f"order {row} is {'urgent' if urgent else 'late'} and {'cheap' if cheap else 'dear'}",
                "weight": weight,
                "look": 2 * bright + high if row % 5 else None,
                "tags": ";".join(["any"] + ["rush"] * urgent + ["sale"] * cheap),
                "price": 5e6 + 1000 * weight if row % 4 else None,
            }
        )
    table = pd.DataFrame(rows).astype({"look": "Int64"})
    table.to_csv(tmp_path / "orders.csv", index=False)
    columns = {"photo": "image", "clip": "audio", "note": "text", "look": "category", "tags": "labels"}
    data = {"data.path": "orders.csv", "data.target": ["look", "tags", "price"]}
    small = {"model.channels": [8, 8], "model.units": [32], "model.members": 2, "train.epochs": 20}
    augment = {"augment.speed": 0.1, "augment.noise": 0.1, "augment.volume": 3.0, "augment.shift": 1}
    return table, data | small | augment | {"data.columns": columns | {"price": "number"}}


def test_each_kind_of_input_teaches_its_own_target(tmp_path, orders):
    table, changes = orders
    trained(tmp_path, changes)
    scores, dev = dev_scores(tmp_path), dev_rows(tmp_path, table)
    assert min(scores["look/accuracy"], scores["tags/macro_f1"], scores["price/r2"]) > 0.9
    with contextlib.chdir(tmp_path):
        answers = gradbook.load().predict(dev.drop(columns=changes["data.target"]))
    assert (answers["look/prediction"] == dev["look"]).mean() == pytest.approx(scores["look/accuracy"])
    assert (answers["tags/prediction"] == dev["tags"]).mean() > 0.9
    assert (answers["price/prediction"] - dev["price"]).abs().mean() == pytest.approx(scores["price/mae"])


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_a_mix_trains_to_the_same_bytes_and_loads_in_plain_keras(tmp_path, orders, backend):
    def python(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
        return {path.name: path.read_bytes() for path in (tmp_path / "models").iterdir()}

    changes = {"train.backend": backend, "train.precision": "bfloat16", "train.runs": 2, "train.epochs": 8}
    trained(tmp_path, orders[1] | changes, stages=["prepare"])
    assert python("-m", "gradbook", "train") == python("-m", "gradbook", "train")
    python("-c", "import gradbook.nn, keras; keras.saving.load_model('models/model.keras')")
    history = pd.read_csv(tmp_path / "metrics" / "history.csv")["val_loss"]
    assert history.iloc[-1] < history.iloc[0] / 2


OWN_CODE = """
import keras
from keras import ops

class Scale(keras.Layer):
    def __init__(self, factor, **kwargs):
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x):
        return self.factor * x

def network(outputs):
    return keras.Sequential([Scale(2.0), keras.layers.Dense(outputs)])

def loss(y_true, y_pred):
    return ops.abs(y_true - y_pred)

def worst(y_true, y_pred):
    return abs(y_true - y_pred).max()
"""


def test_a_users_code_is_imported_only_in_their_project(tmp_path, parts, monkeypatch):
    parts.assign(size=100 + 10 * parts["width"]).to_csv(tmp_path / "parts.csv", index=False)
    (tmp_path / "own_code.py").write_text(OWN_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    own = {"model.architecture": "own_code:network", "train.loss": "own_code:loss"}
    data = {"task": "regression", "data.path": "parts.csv", "data.target": "size", "train.epochs": 20}
    trained(tmp_path, data | own | {"evaluate.metric": "own_code:worst"})
    del sys.modules["own_code"]

    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(GradbookError, match="import own_code"):
        gradbook.load(tmp_path / "models").predict(parts)
    monkeypatch.chdir(tmp_path)
    dev = dev_rows(tmp_path, parts)
    errors = (gradbook.load().predict(dev)["prediction"] - (100 + 10 * dev["width"])).abs()
    assert errors.max() == pytest.approx(dev_scores(tmp_path)["worst"])
    assert errors.max() < 1
