import numpy as np
import pytest
from PIL import Image

import gradbook
from gradbook.errors import GradbookError

SMALL = {"task": "image_translation", "model.channels": [8, 8], "train.epochs": 2, "train.passes": 10}
GAME = {"model.discriminator_channels": [8]}


def pair(seed):
    """A plan of blocks, and the same blocks painted red and blue."""
    blocks = np.kron(np.random.default_rng(seed).integers(2, size=(4, 4)), np.ones((4, 4), int))
    return (255 * blocks).astype("uint8"), np.array([(200, 30, 30), (30, 30, 200)], "uint8")[blocks]


def side_by_side(seed):
    plan, painting = pair(seed)
    return np.hstack([painting, np.dstack([plan] * 3)])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("pairs")
    for seed in range(40):
        Image.fromarray(side_by_side(seed)).save(root / f"{seed}.png")
    return root


@pytest.fixture(scope="module")
def project(start, data):
    return start(data, SMALL | GAME | {"data.input_side": "right"}).run()


def test_predict_writes_the_translations_that_were_scored(project, data):
    names = project.prepared.rows("dev")["origin"]
    project.command("predict", *(data / name for name in names), "--output", "out")
    made = np.array([Image.open(project.path / "out" / name) for name in names], int)
    error = np.abs(made - [pair(int(name.removesuffix(".png")))[1] for name in names]).mean()
    assert project.json("metrics/scores.json")["dev"]["mae"] == pytest.approx(error)
    assert error < 25  # a constant purple would be off by 57


def test_an_input_is_taken_alone_or_from_a_pair_and_keeps_its_size(project):
    plan = pair(99)[0]
    inputs = [plan, side_by_side(99), plan.repeat(3, 0).repeat(3, 1)]
    alone, paired, large = gradbook.load(project.path / "models").predict(inputs)["prediction"]
    np.testing.assert_array_equal(alone, paired)
    assert (alone.shape, large.shape) == ((16, 16, 3), (48, 48, 3))


def test_drift_watches_the_inputs_and_their_translations(project):
    model, plans = gradbook.load(project.path / "models"), [pair(seed)[0] for seed in range(100, 300)]
    assert not model.drift(plans).drifted
    drifted = {shift.signal for shift in model.drift([plan // 8 for plan in plans]).shifts if shift.drifted}
    assert {"image: brightness", "embedding, direction 1"} <= drifted


def test_the_report_shows_the_game_the_baselines_and_the_pictures(project):
    for phrase in (
        "belief that a patch is real",
        "the mean of the targets",
        "its translation",
        "published FID",
    ):
        assert phrase in project.page


def test_more_epochs_are_not_cut_short_by_patience(start, data):
    assert start(data, SMALL | {"train.epochs": 50}).params.train.patience == 50


def test_without_a_discriminator_its_keys_are_refused(start, data):
    with pytest.raises(GradbookError, match=r"model\.discriminator_channels would be ignored"):
        start(data, SMALL | GAME | {"train.pixel_loss_only": True})


@pytest.mark.slow
def test_two_folders_train_on_l1_alone(start, tmp_path):
    for seed in range(40):
        for folder, pixels in zip(("input", "target"), pair(seed), strict=True):
            (tmp_path / folder).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / folder / f"{seed}.png")
    project = start(tmp_path, SMALL | {"train.pixel_loss_only": True})
    assert "grey to colour" in project.printed
    assert project.run().json("metrics/scores.json")["dev"]["mae"] < 25
    assert "discriminator" not in (project.path / "metrics" / "history.csv").read_text()
