import numpy as np
import pandas as pd
import pytest
from keras import ops

from gradbook.errors import GradbookError
from gradbook.features.schema import Feature, Target
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.supervised.heads import head_for
from gradbook.tasks.supervised.pseudo_labels import PseudoLabelling

NUMBERS = Feature("numbers", "numbers", (2,), "float32", ("a", "b"))


def loss_on(rows, truth, kind="class", changes=None):
    """Of a network whose logits are its inputs."""
    settings = {"model.architecture": "linear", "model.dropout": 0.0, "train.pseudo_labels": 1}
    params = with_changes(Params(), settings | (changes or {}))
    learner = PseudoLabelling([NUMBERS], [head_for(Target("target", kind, "y", ("p", "q")))], params)
    train = {"numbers": np.array(rows, "float32"), "target": truth}
    model = learner.network(train)
    model.set_weights([np.eye(2), np.zeros(2)])
    (update,) = learner.objective(model, train).updates
    loss = update.loss({name: ops.convert_to_tensor(array) for name, array in train.items()})
    return float(loss.total), float(loss.count), tuple(map(float, loss.tallies["pseudo_labelled"]))


def softplus(x):
    return np.logaddexp(0, x)


def test_sure_answers_become_labels_and_never_replace_one():
    # The default asks for 0.5 + 0.7 × 0.5, which is a lead of 1.73 in the logits.
    rows, truth = [[5, 0], [0, 1.8], [1.7, 0], [3, 0]], np.array([1, -1, -1, -1], "int32")
    total, count, tally = loss_on(rows, truth)
    assert total == pytest.approx(softplus(5) + softplus(-1.8) + softplus(-3), rel=1e-5)
    assert (count, tally) == (3, (2, 3))
    assert loss_on(rows, truth, changes={"train.pseudo_confidence": 0.8})[2] == (1, 3)
    assert loss_on(rows, truth, changes={"train.label_smoothing": 0.2})[2] == (3, 3)


def test_each_of_several_labels_is_guessed_by_itself():
    truth = np.array([[1, 0], [-1, -1], [-1, -1]], "int8")
    total, count, tally = loss_on([[0, 0], [-4, 1], [1, -1]], truth, "labels")
    assert total == pytest.approx(np.log(2) + softplus(-4) / 2, rel=1e-5)
    assert (count, tally) == (2, (1, 2))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=400)
    table = pd.DataFrame(rng.normal(size=(400, 2)) + 6 * side[:, None], columns=["a", "b"])
    table["label"] = np.where(np.arange(400) < 60, np.array(["near", "far"])[side], "")
    folder = tmp_path_factory.mktemp("table")
    table.to_csv(folder / "all.csv", index=False)
    table[:60].to_csv(folder / "labelled.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def project(start, table):
    settings = {
        "model.architecture": "linear",
        "train.epochs": 8,
        "train.learning_rate": 0.2,
        "train.weight_decay": 0.0,
    }
    return start(table / "all.csv", settings).run()


def test_init_switches_it_on_and_the_network_learns_from_its_own_labels(project):
    assert project.params.train.pseudo_labels == 4
    shares = pd.read_csv(project.path / "metrics/history.csv")["pseudo_labelled"]
    assert shares.iloc[0] < shares.iloc[-1] > 0.8
    assert project.json("metrics/scores.json")["dev"]["accuracy"] == 1


def test_unlabelled_rows_reach_no_split_codec_or_baseline(project, start, table):
    plain = start(table / "labelled.csv").run("prepare baseline")
    assert not plain.params.train.pseudo_labels
    assert project.prepared.summary["splits"]["unlabelled"]["examples"] == 340
    assert set(project.json("metrics/scores.json")) == {"train", "dev"}
    for folder in ("data/prepared", "reports/baselines"):
        paths = list((plain.path / folder).rglob("*.npy"))
        assert paths
        for path in paths:
            assert path.read_bytes() == (project.path / path.relative_to(plain.path)).read_bytes()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("labelled.csv", {"train.pseudo_labels": 2}, "no training row lacks a label"),
        ("all.csv", {"train.pseudo_labels": 0, "train.pseudo_confidence": 0.5}, "there are no pseudo-labels"),
        ("all.csv", {"augment.tint": 0.2}, "classification has no use"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(start, table, name, settings, message):
    with pytest.raises(GradbookError, match=message):
        start(table / name, settings)


@pytest.mark.slow
def test_folds_and_seeds_repeat_their_bytes(start, table):
    """Layers are numbered per process, so model.keras alone differs in a second run here."""
    settings = {"train.epochs": 2, "train.runs": 2, "split.folds": 2, "model.architecture": "mlp"}
    project = start(table / "all.csv", settings).run("prepare train")
    first = {
        path: path.read_bytes() for path in (project.path / "models").iterdir() if path.suffix != ".keras"
    }
    project.run("train")
    assert {path: path.read_bytes() for path in first} == first
