import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gradbook
from gradbook.errors import GradbookError
from gradbook.networks import dcgan
from gradbook.networks.parts import Parts
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.training import checkpoints, trainer
from gradbook.workflows.fitting import fit_runs

COLOURS = ("blue", "green", "red")
SMALL = {"task": "generation", "model.channels": [8], "model.discriminator_channels": [8]}


def swatch(rng, colour):
    """9 by 11 pixels, of which one channel is bright."""
    pixels = rng.normal(50, 5, (9, 11, 3)) + rng.uniform(-30, 30, 3)
    pixels[..., 2 - colour] += 150
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def labelled(start, tmp_path_factory):
    data, rng = tmp_path_factory.mktemp("swatches"), np.random.default_rng(0)
    for index in range(150):
        (data / COLOURS[index % 3]).mkdir(exist_ok=True)
        swatch(rng, index % 3).save(data / COLOURS[index % 3] / f"{index}.png")
    (data / "unlabelled").mkdir()
    swatch(rng, 0).save(data / "unlabelled" / "one.png")
    settings = {"train.epochs": 3, "train.passes": 30, "train.discriminator_steps": 2}
    return start(data, SMALL | settings).run()


def test_samples_are_of_the_class_asked_for_and_repeat_with_the_seed(labelled):
    model = gradbook.load(labelled.path / "models")
    for index, colour in enumerate(COLOURS):
        images = model.sample(20, class_name=colour)
        assert (images.shape, images.dtype) == ((20, 9, 11, 3), np.uint8)
        assert np.mean(images.mean(axis=(1, 2)).argmax(axis=1) == 2 - index) >= 0.9
    paths = labelled.command("sample", "--count", 2, "--class", "red", "--seed", 4).split()
    saved = np.array([Image.open(labelled.path / path) for path in paths])
    np.testing.assert_array_equal(saved, model.sample(5, class_name="red", seed=4)[:2])
    assert not np.array_equal(saved, model.sample(2, class_name="red", seed=5))


def test_the_epoch_with_the_least_distance_is_kept_and_shown(labelled):
    history, dev = (
        pd.read_csv(labelled.path / "metrics/history.csv"),
        labelled.json("metrics/scores.json")["dev"],
    )
    assert dev["frechet_distance"] == pytest.approx(history["val_frechet_distance"].min(), rel=1e-5)
    assert dev["accuracy"] >= 0.9
    model = gradbook.load(labelled.path / "models")
    followed = model.bundle.snapshots["images"]
    np.testing.assert_array_equal(followed[history["val_frechet_distance"].idxmin()], model.sample(10))
    for words in (
        "not comparable with published FID",
        "epoch 3",
        "Nearest training",
        "Gaussian over the pixels",
    ):
        assert words in labelled.page


def test_what_does_not_apply_is_refused_by_name(labelled):
    model = gradbook.load(labelled.path / "models")
    for call, words in [
        (lambda: model.sample(class_name="gren"), "green"),
        (lambda: model.sample(prompt="a cat"), "takes no prompt"),
        (lambda: model.sample(10**9), "at most"),
        (lambda: model.predict(np.zeros((1, 9, 11, 3), np.uint8)), "gradbook sample"),
    ]:
        with pytest.raises(GradbookError, match=words):
            call()
    task = load_task("generation", labelled.prepared.summary["preprocessing"])
    for changes, words in [
        ({"augment.mixup": 0.2}, "augment.mixup would be ignored"),
        ({"model.conditional": False, "evaluate.metric": "accuracy"}, "asked for no class"),
        ({"model.channels": [8] * 6}, "Give fewer"),
    ]:
        with pytest.raises(GradbookError, match=words):
            task.validate(with_changes(labelled.params, changes))


def test_a_run_killed_in_the_judge_and_in_the_gan_resumes_to_the_same_bytes(labelled, tmp_path, monkeypatch):
    project, write, stops = labelled.copy(tmp_path / "copy"), checkpoints.Checkpoint.write, []

    def write_and_die(checkpoint, state):
        write(checkpoint, state)
        if checkpoint.path.stem not in stops and state.get("record", {}).get("step", 0) > 2:
            stops.append(checkpoint.path.stem)
            raise ZeroDivisionError

    monkeypatch.setattr(checkpoints.Checkpoint, "write", write_and_die)
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", property(lambda self: self.path.stem not in stops))
    monkeypatch.setattr(trainer, "CHUNK_SECONDS", 1e-9)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            project.run("train")
    project.run("train")
    assert stops == ["fit-judge", "fit-0"]
    for path in (*(labelled.path / "models").iterdir(), labelled.path / "metrics/history.csv"):
        assert (project.path / path.relative_to(labelled.path)).read_bytes() == path.read_bytes(), path.name


@pytest.mark.slow
def test_each_seed_equals_its_own_run_and_no_setting_moves_the_judge(labelled):
    params = with_changes(
        labelled.params, {"train.passes": 1, "train.examples": 40, "model.conditional": False}
    )
    both = fit_runs(with_changes(params, {"train.runs": 2}), labelled.prepared)
    alone = fit_runs(with_changes(params, {"seed": 1}), labelled.prepared)
    assert both.runs[1].history == alone.runs[0].history != both.runs[0].history
    assert alone.setting["judge"] == labelled.json("models/training.json")["judge"]


@pytest.mark.slow
def test_a_continued_run_carries_on_with_both_networks(labelled, tmp_path):
    constant = {"train.schedule": "constant", "train.warmup": 0.0, "train.passes": 1}
    project = labelled.copy(tmp_path / "copy").set(constant | {"train.epochs": 2}).run("train")
    params = with_changes(project.params, {"train.epochs": 3})
    whole = fit_runs(params, project.prepared).runs[0]
    carried = with_changes(params, {"train.continue_from": str(project.path / "models")})
    assert fit_runs(carried, project.prepared).runs[0].history == whole.history


@pytest.mark.slow
def test_a_generator_with_one_number_of_noise_is_found_to_have_collapsed(start, tmp_path, tiny_resnet):
    images = np.random.default_rng(0).integers(0, 256, (200, 12, 12), np.uint8)
    np.savez(tmp_path / "grey.npz", x=images)
    settings = {"model.noise_size": 1, "model.judge": str(tiny_resnet), "train.epochs": 2}
    project = start(tmp_path / "grey.npz", SMALL | settings).run()
    (finding,) = (
        each for each in project.json("reports/findings.json") if "mode collapse" in each["evidence"]
    )
    assert (finding["kind"], finding["next"]["model.noise_size"]) == ("unstable", 64)
    assert "accuracy" not in project.json("metrics/scores.json")["dev"]
    with pytest.raises(GradbookError, match="unconditional"):
        project.command("sample", "--class", "0")


def test_too_few_images_are_refused(start, tmp_path):
    np.savez(tmp_path / "few.npz", x=np.random.default_rng(0).integers(0, 256, (10, 8, 8), np.uint8))
    with pytest.raises(GradbookError, match="no fewer than 4"):
        start(tmp_path / "few.npz", SMALL)


@pytest.mark.parametrize("shape", [(1, 1, 1), (28, 28, 1), (5, 37, 3), (130, 97, 3)])
def test_the_networks_fit_any_size(shape):
    parts = Parts(Params(), 10)
    assert dcgan.generator(shape, 0, parts).output.shape == (None, *shape)
    assert dcgan.discriminator(shape, 0, parts).output["real"].shape == (None, 1)
