import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import gradbook
from gradbook.errors import GradbookError
from gradbook.features.schema import Target
from gradbook.params.loading import with_changes
from gradbook.reference.pca import fit_pca, subspace_distance
from gradbook.tasks import load_task
from gradbook.tasks.autoencoding.code_map import cluster, label_names

TASK = {"task": "autoencoding"}


def task_of(project):
    return load_task("autoencoding", project.prepared.summary["preprocessing"])


def pca_error(project, name, size, scale=1):
    train, dev = (project.prepared.arrays(split)[name] / scale for split in ("train", "dev"))
    train, dev = (values.reshape(len(values), -1).astype(float) for values in (train, dev))
    pca = fit_pca(train, size)
    return np.mean((pca.decode(pca.encode(dev)) - dev) ** 2), pca


def spots(count, height, width):
    """A bright spot at a random place: two numbers, but many principal components."""
    y, x = np.random.default_rng(0).uniform(2, 6, (2, count, 1, 1))
    squares = (np.arange(height)[:, None] - y) ** 2 + (np.arange(width) - x) ** 2
    return (255 * np.exp(-squares / 3)).astype(np.uint8)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Rows lie near a curve, whose half decides the category."""
    rng = np.random.default_rng(0)
    t = rng.uniform(-1, 1, 400)
    columns = np.c_[t, np.cos(3 * t), np.sin(3 * t), t**2] + 0.02 * rng.normal(size=(400, 4))
    frame = pd.DataFrame(columns, columns=list("abcd")).assign(
        side=np.where(t > 0, "right", "left"),
        remark=[f"the row that came in as number {row} on that day" for row in range(400)],
        label=np.where(abs(t) > 0.5, "<b>outer</b>", "inner"),
    )
    path = tmp_path_factory.mktemp("table") / "rows.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def project(start, table):
    return start(table, TASK | {"train.epochs": 25, "train.learning_rate": 0.01}).run()


def test_it_beats_pca_whose_error_is_the_references(project):
    expected, _ = pca_error(project, "numbers", project.params.model.code_size)
    errors = np.load(project.path / "reports" / "baselines" / "pca" / "errors.npy")
    assert errors[:, project.params.model.code_size].mean() == pytest.approx(expected, rel=1e-3)
    assert project.json("metrics/scores.json")["dev"]["loss"] < expected / 3
    assert "PCA with 2 components" in project.page


def test_predict_gives_the_code_and_the_error_of_its_reconstruction(project, table):
    printed = pd.read_csv(io.StringIO(project.command("predict", table)))
    predictor = gradbook.load(project.path / "models")
    rebuilt = predictor.model.get_layer("decoder")(printed[["code_0", "code_1"]].to_numpy())
    errors = (predictor.bundle.task.preprocessing.encode_raw(table)["numbers"] - np.asarray(rebuilt)) ** 2
    np.testing.assert_allclose(printed["anomaly_score"], errors.mean(axis=1), atol=1e-5)
    assert np.mean(printed["prediction"] == "anomaly") < 0.05


def test_usual_values_in_an_unusual_mix_are_an_anomaly(project, table):
    rows = pd.read_csv(table).query("a > 0.7").head(5).assign(c=-0.9, side="left")
    assert set(gradbook.load(project.path / "models").predict(rows)["prediction"]) == {"anomaly"}


def test_the_worst_column_is_named(project, table):
    rows = pd.read_csv(table).head(5).assign(d=-3.0)
    assert set(gradbook.load(project.path / "models").predict(rows)["worst_column"]) == {"d"}


def test_drift_names_a_column_that_moved_and_sees_a_new_mix_of_usual_values(project, table):
    model, rows = gradbook.load(project.path / "models"), pd.read_csv(table)

    def drifted(new):
        return {shift.signal: shift.change for shift in model.drift(new).shifts if shift.drifted}

    assert not drifted(rows)
    assert drifted(rows.assign(a=rows["a"] + 1))["a"] == "higher"
    assert drifted(rows.assign(side="middle"))["side"] == '"missing or unseen" went from 0% to 100%'
    mixed = drifted(rows.assign(c=rows["c"].to_numpy()[::-1]))
    assert (mixed["anomaly_score"], mixed.get("c")) == ("higher", None)
    rows.loc[7, "d"] = -3.0
    assert model.drift(rows).to_label["doubt"].idxmax() == 7


def test_labels_only_colour_the_map(project, start, table, tmp_path):
    pd.read_csv(table, dtype=str).drop(columns="label").to_csv(tmp_path / "rows.csv", index=False)
    bare = start(tmp_path / "rows.csv", TASK).run("prepare")
    for split in project.prepared.splits:
        np.testing.assert_array_equal(*(each.prepared.arrays(split)["numbers"] for each in (bare, project)))
    assert "By label" in project.page
    assert "By cluster" in project.page
    assert "<b>outer" not in project.page


def test_init_leaves_out_free_text_and_prepare_refuses_it(project, tmp_path):
    columns = project.params.data.columns
    assert columns["remark"] == "ignore"
    edited = project.copy(tmp_path / "text").set({"data.columns": columns | {"remark": "text"}})
    with pytest.raises(GradbookError, match='"remark" is text'):
        edited.run("prepare")


def test_a_linear_autoencoder_finds_pcas_subspace(start, tmp_path):
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(5, 4, 4)) * rng.uniform(0.2, 1.5, (4, 4))
    images = 128 + np.tensordot(rng.normal(size=(500, 5)) * [16, 12, 9, 3, 2], patterns, 1)
    np.savez(tmp_path / "x.npz", x=images.clip(0, 255).astype(np.uint8))
    settings = {"model.architecture": "linear", "model.code_size": 3, "train.learning_rate": 0.02}
    project = start(tmp_path / "x.npz", TASK | settings | {"train.epochs": 25}).run("prepare train")
    decoder = gradbook.load(project.path / "models").model.get_layer("decoder")
    _, pca = pca_error(project, "image", 3)
    assert subspace_distance(decoder.trainable_weights[0].numpy().T, pca.directions) < 0.02


@pytest.mark.slow
def test_a_denoising_convnet_cleans_a_flat_folder_of_odd_sized_images(start, tmp_path):
    for number, pixels in enumerate(images := spots(200, 9, 7)):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    settings = {"model.architecture": "convnet", "augment.noise": 0.2, "augment.masking": 0.2}
    project = start(tmp_path, TASK | settings | {"train.epochs": 25, "train.learning_rate": 0.01}).run()
    assert project.json("metrics/scores.json")["dev"]["loss"] < pca_error(project, "image", 3, 255)[0]
    noisy = (images + 50 * np.random.default_rng(1).normal(size=images.shape)).clip(0, 255).astype(np.uint8)
    rebuilt = np.asarray(gradbook.load(project.path / "models").model(noisy[..., None])["reconstruction"])
    assert np.mean((rebuilt[..., 0] - images) ** 2) < np.mean((noisy - images.astype(float)) ** 2) / 3
    assert "corrupted" in project.page
    assert "By label" not in project.page


def test_every_remedy_is_a_valid_change(project, try_remedies):
    task, linear = task_of(project), {"model": {"architecture": "linear", "code_size": 2}}
    for params in (
        project.params,
        *(with_changes(project.params, c) for c in (linear, {"augment.noise": 0.1})),
    ):
        try_remedies(task, params)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.code_size": 7}, "would just copy"),
        ({"model.architecture": "convnet"}, "Choose from: linear, mlp"),
        ({"model.architecture": "linear"}, "linear has no use for it"),
        ({"augment.flip": True}, "autoencoding has no use for it"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(project, changes, message):
    with pytest.raises(GradbookError, match=message):
        task_of(project).validate(with_changes(project.params, changes))


def test_clusters_are_found_without_being_told_how_many():
    truth = np.repeat(np.arange(4), [40, 30, 20, 10])
    found, _ = cluster(10 * np.eye(4)[truth] + np.random.default_rng(0).normal(size=(100, 4)))
    assert adjusted_rand_score(truth, found) == 1
    assert np.bincount(found).tolist() == [40, 30, 20, 10]


def test_any_label_gives_a_few_colours():
    classes = Target("target", "class", "kind", tuple("abcdefghijkl"))
    assert set(label_names(classes, np.r_[np.arange(-1, 12), np.arange(8), -1, -1])) == {
        *"abcdefgh",
        "none",
        "other",
    }
    numbers = label_names(Target("target", "number", "price"), np.array([1, 2, 3, 4, 5, np.nan]))
    assert numbers.tolist() == ["to 2", "to 2", "to 3", "to 4", "to 5", "none"]
