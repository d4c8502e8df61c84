import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

import gradbook
from gradbook.analysis.stored import Stored
from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task

TINTS = np.array([(0, 0, 0), (150, 0, 0), (0, 0, 150)])
VALUES = np.array([0, 1, 4], "uint8")
SMALL = {"model.channels": [8, 8], "model.depth": 1, "train.epochs": 12, "model.pretrained": None}


def scene(seed, size):
    """Red and blue blocks under noise, and their mask."""
    rng = np.random.default_rng(seed)
    classes = np.kron(rng.integers(3, size=np.add(size, 15) // 16), np.ones((16, 16), int))[
        : size[0], : size[1]
    ]
    return (TINTS[classes] + rng.integers(100, size=(*size, 3))).astype("uint8"), VALUES[classes]


def write(root, pairs):
    for number, pair in enumerate(pairs):
        for folder, array in zip(("images", "masks"), pair, strict=True):
            (root / folder).mkdir(exist_ok=True)
            Image.fromarray(array).save(root / folder / f"{number}.png")
    return root


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    pairs = [scene(seed, (33 + seed % 9, 48 - seed % 7)) for seed in range(30)]
    for _, mask in pairs:
        mask[0] = 255
    return write(tmp_path_factory.mktemp("scenes"), pairs)


@pytest.fixture(scope="module")
def project(start, data):
    project = start(data, SMALL)
    project.told = project.printed
    return project.run()


def test_init_knows_the_layout_and_says_what_it_ignores(project):
    assert (project.params.task, project.params.data.ignore_label) == ("segmentation", [255])
    assert "3 classes: 0, 1, 4" in project.told


def test_predict_writes_the_masks_that_were_scored(project, data):
    names = project.prepared.rows("dev")["origin"]
    printed = project.command(
        "predict", *(data / name for name in names), "--output", "out", "--draw", "drawn"
    )
    answers = [
        np.asarray(Image.open(project.path / p)) for p in pd.read_csv(io.StringIO(printed))["prediction"]
    ]
    masks = [np.asarray(Image.open(data / name.replace("images", "masks"))) for name in names]
    assert [answer.shape for answer in answers] == [mask.shape for mask in masks]
    truth, given = (np.concatenate([each[1:].ravel() for each in side]) for side in (masks, answers))
    scored = project.json("metrics/scores.json")["dev"]["mean_iou"]
    assert scored == pytest.approx(jaccard_score(truth, given, average="macro"))
    assert scored > 0.8
    assert len(list((project.path / "drawn").iterdir())) == len(names)


def test_an_image_far_larger_than_any_in_training_is_tiled(project):
    image, mask = scene(99, (203, 310))
    answer = gradbook.load(project.path / "models").predict([image])["prediction"][0]
    assert np.mean(answer == mask) > 0.9


def test_a_mask_is_the_same_alone_and_among_images_of_other_sizes(project):
    model, images = gradbook.load(project.path / "models"), [scene(n, (20 + 15 * n, 40))[0] for n in range(4)]
    for image, answer in zip(images, model.predict(images)["prediction"], strict=True):
        np.testing.assert_array_equal(answer, model.predict([image])["prediction"][0])


def test_drift_watches_the_shares_of_the_masks_that_predict_gives(project, data):
    model, dev = gradbook.load(project.path / "models"), project.prepared.arrays("dev")
    paths = [data / name for name in project.prepared.rows("dev")["origin"]]
    shares = [np.bincount(each.ravel(), minlength=3) / each.size for each in model.predict(paths)["classes"]]
    np.testing.assert_allclose(model.bundle.learner.observe(model.model, dev)["shares"], shares)
    assert {shift.size for shift in model.drift(paths * 20).shifts} == {0}
    red = model.drift(
        (TINTS[1] + np.random.default_rng(0).integers(100, size=(60, 36, 44, 3))).astype("uint8")
    )
    assert red.drifted
    assert {shift.signal: shift.change for shift in red.shifts}["predicted share of 1"] == "higher"


def test_a_class_is_not_called_unseen_for_missing_from_the_scored_images(project):
    task, prepared = load_task("segmentation", project.prepared.summary["preprocessing"]), project.prepared
    study, evaluation = (
        Stored.read(project.path / "reports" / name, prepared.summary["fingerprint"], "")
        for name in ("baselines", "evaluation")
    )
    evaluation.arrays["train"] = {name: sums * [1, 1, 0] for name, sums in evaluation.arrays["train"].items()}
    findings = task.diagnostics(project.params).findings(prepared, study, evaluation, None)
    assert "imbalance" not in [finding.kind for finding in findings]


def test_an_earlier_model_reads_larger_masks_that_are_spelt_anew(project, start, tmp_path):
    image, mask = scene(0, (60, 70))
    data = write(tmp_path, [(image + shade, 9 - mask) for shade in range(6)])
    later = start(data, SMALL | {"data.mask_classes": {9: "0", 8: "1", 5: "4"}}).run("prepare")
    then, today = (load_task("segmentation", p.prepared.summary["preprocessing"]) for p in (project, later))
    arrays = then.preprocessing.with_room_for(today.preprocessing).encode(today.read(later.params))
    np.testing.assert_array_equal(VALUES[arrays["mask"][0]], mask)


def test_the_report_has_baselines_and_classes_and_its_advice_is_valid(project):
    for phrase in ("commonest class at each place", "Each class on dev", "of the pixels are wrong"):
        assert phrase in project.page
    task = load_task("segmentation", project.prepared.summary["preprocessing"])
    remedies = task.diagnostics(project.params).remedies
    advised = [
        remedies.for_bias(),
        remedies.for_variance(),
        remedies.for_high_rate(),
        remedies.for_stuck_units(),
    ]
    for changes in [
        *(each[1] for each in advised),
        *(f["next"] for f in project.json("reports/findings.json")),
    ]:
        task.validate(with_changes(project.params, changes))


def test_resizing_invents_no_class(start, data):
    project = start(data, {"data.image_size": 24, "data.ignore_label": [1, 255]}).run("prepare")
    masks = project.prepared.arrays("train")["mask"]
    assert (masks.shape[1:], np.unique(masks).tolist()) == ((24, 24), [0, 1, 255])


@pytest.mark.parametrize(("thin", "size"), [(False, [192, 256]), (True, None)])
def test_init_shrinks_large_images_unless_their_masks_are_too_fine(start, tmp_path, thin, size):
    mask = np.zeros((480, 640), "uint8")
    mask[:, slice(None, None, 9) if thin else slice(200)] = 1
    params = start(write(tmp_path, [(mask + shade, mask) for shade in range(6)])).params
    assert params.data.image_size == size
    assert params.augment.flip == thin  # the block is always on the left


def test_a_corrected_mask_changes_dev_s_fingerprint_but_not_its_images(start, tmp_path):
    project = start(write(tmp_path, [scene(seed, (20, 20)) for seed in range(10)])).run("prepare")
    before, names = project.prepared.summary["splits"]["dev"], project.prepared.rows("dev")["origin"]
    mask = tmp_path / names[0].replace("images", "masks")
    Image.fromarray(np.tri(20, dtype="uint8")).save(mask)
    assert project.run("prepare").prepared.summary["splits"]["dev"] != before
    assert project.prepared.rows("dev")["origin"].equals(names)
    Image.new("L", (20, 19)).save(mask)
    with pytest.raises(GradbookError, match=rf"{mask.name} is 20 by 19"):
        project.run("prepare")


@pytest.mark.parametrize(
    "changes", [{"augment.mixup": 0.2}, {"model.architecture": "vgg"}, {"model.fine_tune": 1}]
)
def test_keys_that_would_be_ignored_are_refused(start, data, changes):
    with pytest.raises(GradbookError, match=next(iter(changes))):
        start(data, {"task": "segmentation", **SMALL, **changes})


@pytest.mark.slow
def test_a_pretrained_encoder_on_resized_images_exposes_swapped_masks(start, tmp_path, tiny_resnet):
    pairs = [scene(seed, (64, 80)) for seed in range(40)]
    pairs[:4] = [(image, pairs[-1][1]) for image, _ in pairs[:4]]
    settings = {"model.pretrained": str(tiny_resnet), "data.image_size": [32, 40], "train.epochs": 20}
    project = start(write(tmp_path, pairs), SMALL | settings).run()
    (finding,) = [each for each in project.json("reports/findings.json") if each["kind"] == "label_noise"]
    assert any(f"images/{number}.png" in finding["evidence"] for number in range(4))
    image, mask = scene(99, (64, 80))
    assert np.mean(gradbook.load(project.path / "models").predict([image])["prediction"][0] == mask) > 0.8


@pytest.mark.slow
def test_the_first_of_two_seeds_gives_the_same_weights_again(project, tmp_path):
    again = project.copy(tmp_path / "again").set({"train.runs": 2}).run("train evaluate")
    first, second = (gradbook.load(each.path / "models").model.get_weights() for each in (project, again))
    np.testing.assert_equal(first, second)
    assert again.json("metrics/scores.json")["dev"]["mean_iou_std"] > 0
