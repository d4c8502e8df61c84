import json
import math
from operator import itemgetter

import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import NearestNeighbors

import gradbook
from gradbook.analysis.stored import Stored
from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.pretraining import probes
from gradbook.workflows.search.space import search_space

rng = np.random.default_rng(0)
CLASSES = rng.integers(2, size=400)
_SHADES = np.kron(rng.integers(120, size=(400, 2, 2)), np.ones((4, 4), int))
IMAGES = (_SHADES + 120 * CLASSES[:, None, None]).astype(np.uint8)
SMALL = {"model.architecture": "mlp", "model.units": [16], "train.epochs": 4, "train.batch_size": 32}
PRETRAINING = SMALL | {"task": "pretraining", "augment.rotation": 0.0, "augment.shift": 0}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "few.npz"
    np.savez(path, x=IMAGES, y=np.where(np.arange(400) < 120, CLASSES, -1))
    return path


@pytest.fixture(scope="module")
def project(start, archive):
    return start(archive, PRETRAINING).run()


def test_views_learn_to_find_each_other_and_labels_probe_the_features(project):
    dev = project.json("metrics/scores.json")["dev"]
    assert dev["loss"] < 0.7 * math.log(2 * 24 - 1)
    assert dev["match_accuracy"] > 0.5
    assert dev["neighbour_accuracy"] > 0.8
    for text in ("linear probe", "untrained", "the nearest neighbour in pixels", "Views"):
        assert text in project.page


def test_it_trains_on_every_row_but_those_that_a_classifier_holds_out(project, start, archive):
    ours, theirs = (
        project.prepared.summary["splits"],
        start(archive).run("prepare").prepared.summary["splits"],
    )
    assert [ours[name] for name in ("dev", "test")] == [theirs[name] for name in ("dev", "test")]
    assert ours["train"]["examples"] == 400 - 2 * 24
    assert not (project.path / "models/learnt.npz").exists()


def test_a_classifier_starts_from_the_features_that_predict_gives(project, start, archive):
    import keras

    features = gradbook.load(project.path / "models").predict(IMAGES[:3])
    assert list(features) == [f"feature_{at}" for at in range(1, 17)]
    later = start(archive, {"model.pretrained": str(project.path / "models")}).run("prepare train")
    model = gradbook.load(later.path / "models").model
    body = keras.Model(model.input, model.get_layer("image_features").output)
    np.testing.assert_allclose(body(IMAGES[:3, :, :, None]), features, atol=1e-5)


def test_drift_sees_in_the_features_what_brightness_and_contrast_miss(project):
    model = gradbook.load(project.path / "models")
    assert not model.drift(IMAGES).drifted
    ordered = np.sort(IMAGES.reshape(400, -1)).reshape(IMAGES.shape)
    drifted = {shift.signal.partition(",")[0] for shift in model.drift(ordered).shifts if shift.drifted}
    assert drifted == {"embedding"}


@pytest.mark.parametrize(
    ("train", "dev", "rank", "kinds"),
    [
        (0.8, 0.78, 8, []),
        (0.1, 0.1, 8, ["bias"]),
        (1.0, 1.0, 8, ["bias"]),
        (0.9, 0.6, 8, ["variance"]),
        (0.1, 0.1, 1, ["unstable"]),
    ],
)
def test_each_fault_is_named_with_a_change_that_is_valid(project, train, dev, rank, kinds):
    arrays = {
        split: {"match_accuracy": np.full(200, share)} for split, share in (("train", train), ("dev", dev))
    }
    arrays |= {"pretrained": {"directions": rank}, "untrained": {"directions": 10}}
    task = load_task("pretraining", project.prepared.summary["preprocessing"])
    history, evaluation = {"loss": np.array([3.0, 2.0])}, Stored("", {"layers": []}, arrays)
    found = list(task.diagnostics(project.params).training_findings(history, evaluation, False))
    assert [finding.kind for finding in found] == kinds
    for finding in found:
        assert finding.next
        task.validate(with_changes(project.params, finding.next))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"augment.crop": 0.0}, "two views are the same"),
        ({"augment.tint": 0.2}, "the images are grey"),
        ({"augment.mixup": 0.2}, "pretraining has no use"),
        ({"model.channels": [8]}, "mlp has no use"),
        ({"train.strategy": "mirrored"}, "on one device"),
    ],
)
def test_what_it_cannot_heed_is_refused(project, changes, message):
    task = load_task("pretraining", project.prepared.summary["preprocessing"])
    with pytest.raises(GradbookError, match=message):
        task.validate(with_changes(project.params, changes))


def test_a_search_varies_the_views_only_where_labels_judge_them(project):
    task = load_task("pretraining", project.prepared.summary["preprocessing"])
    for metric, is_varied in (("neighbour_accuracy", True), ("loss", False), ("match_accuracy", False)):
        params = with_changes(project.params, {"evaluate.metric": metric, "augment.rotation": 10.0})
        space = search_space(params, task)
        assert ("augment.crop" in [dimension.key for dimension in space]) == is_varied


def test_no_images_are_spent_on_train_dev(start, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.random.default_rng(0).integers(256, size=(1200, 8, 8), dtype=np.uint8))
    assert start(tmp_path / "x.npz", PRETRAINING).params.split.train_dev == 0


def test_the_linear_probe_is_fitted_on_train_and_scored_on_dev():
    x = np.random.default_rng(0).normal(size=(60, 3)) + 9 * (np.arange(60) % 2)[:, None]
    train = {"x": x[:40], "target": np.where(np.arange(40) < 20, np.arange(40) % 2, -1)}
    truth = np.arange(20) % 2 ^ (np.arange(20) < 5)  # the first five are wrong
    assert probes.worth(itemgetter("x"), train, {"x": x[40:], "target": truth})["linear"] == 0.75


def test_the_neighbour_probe_agrees_with_scikit_learn(monkeypatch):
    features, truth = np.random.default_rng(1).normal(size=(50, 4)) + 3, np.arange(50) % 4 - 1
    known = features[truth >= 0]
    nearest = NearestNeighbors(n_neighbors=1, metric="cosine").fit(known - known.mean(axis=0)).kneighbors()[1]
    arrays = {"x": features, "target": truth}
    answers = probes.neighbour_classes(itemgetter("x"), arrays)
    assert answers[truth >= 0].tolist() == truth[truth >= 0][nearest[:, 0]].tolist()
    monkeypatch.setattr(probes, "COMPARED", 12)  # 37 labelled rows leave one over
    assert ((probes.neighbour_classes(itemgetter("x"), arrays) >= 0) == (truth >= 0)).all()
    assert probes.effective_rank(np.vstack([np.eye(5), -np.eye(5)])) == pytest.approx(5)


@pytest.mark.slow
def test_a_flat_folder_of_photographs_needs_no_labels_and_repeats_its_bytes(start, tmp_path):
    for at in range(40):
        Image.fromarray(np.stack(IMAGES[3 * at : 3 * at + 3], axis=-1)).save(tmp_path / f"{at}.png")
    project = start(tmp_path, {"task": "pretraining", "train.epochs": 2, "train.runs": 2}).run()
    assert (project.params.evaluate.metric, project.params.augment.tint) == ("loss", 0.3)
    assert "a guess" in project.page
    assert "valid" in project.command("check")
    assert project.command("predict", tmp_path / "0.png").startswith("input,feature_1,")
    kept = [project.path / name for name in ("models/endings.npz", "metrics/scores.json")]
    first = [path.read_bytes() for path in kept]
    project.run("train evaluate")
    assert [path.read_bytes() for path in kept] == first
    assert json.loads(first[1])["dev"]["loss_std"] > 0
