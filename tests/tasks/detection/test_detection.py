import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import gradbook
from gradbook.analysis.stored import Stored
from gradbook.errors import GradbookError
from gradbook.features.boxes import fit_anchors
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.detection import mistakes
from gradbook.tasks.detection.task import Detection

TINY = {
    "data.image_size": [40, 56],  # no multiple of the strides
    "data.anchors": 2,
    "model.channels": [8, 16, 16, 16, 16],
    "model.depth": 1,
    "model.embedding": 16,
    "train.epochs": 25,
    "train.learning_rate": 0.02,
    "train.batch_size": 6,
}


@pytest.fixture(scope="module")
def project(start, blocks):
    return start(blocks["coco"], TINY).run()


@pytest.fixture(scope="module")
def task(project):
    return load_task("detection", project.prepared.summary["preprocessing"])


def test_one_data_set_in_all_three_formats_prepares_to_the_same_boxes(start, blocks):
    prepared = [start(data, {"data.image_size": 32}).run("prepare").prepared for data in blocks.values()]
    assert len({json.dumps([each.summary["fingerprint"], each.summary["splits"]]) for each in prepared}) == 1
    labels = np.concatenate([prepared[0].arrays(split)["boxes"][..., 4] for split in prepared[0].splits])
    assert np.bincount((labels >= 0).sum(axis=1)).tolist() == [3, 0, 27]


def test_init_starts_from_a_pretrained_network_unless_told_not_to(start, blocks):
    usual, own = (start(blocks["voc"], given).params for given in ({}, {"model.pretrained": None}))
    assert (usual.task, usual.model.pretrained, own.model.pretrained) == (
        "detection",
        "timm/resnet18.a1_in1k",
        None,
    )
    assert own.train.epochs > usual.train.epochs


def test_a_dev_set_with_no_boxes_is_refused(start, blocks, tmp_path):
    data = shutil.copytree(blocks["voc"], tmp_path / "data")
    (data / "val.txt").write_text("00\n10\n")
    with pytest.raises(GradbookError, match=r"No image in dev \(supplied"):
        start(data)


def test_class_folders_with_captions_are_not_taken_for_boxes(tmp_path):
    for name in ("cats", "dogs"):
        (tmp_path / name).mkdir()
        Image.new("L", (4, 4)).save(tmp_path / name / "1.png")
        (tmp_path / name / "1.txt").write_text(f"2 {name} on a mat")
    assert not Detection.recognizes(tmp_path)


def test_it_learns_and_the_report_shows_real_baselines(project, task):
    assert project.json("metrics/scores.json")["dev"]["map50"] > 0.7
    study = Stored.read(
        project.path / "reports/baselines", project.prepared.summary["fingerprint"], "baseline"
    )
    dev = project.prepared.arrays("dev")
    places, windows = (
        task.metric_value(dev, found, project.params)
        for found in task.diagnostics(project.params).baselines(study, dev).values()
    )
    assert places < windows > 0.6
    for words in ("sliding windows", "Classes on dev", "Kinds of mistake", "augmented"):
        assert words in project.page


def test_pycocotools_gives_the_recorded_scores_for_what_predict_prints(project, blocks):
    origins = project.prepared.rows("dev")["origin"].tolist()
    answers = json.loads(project.command("predict", *(blocks["coco"] / name for name in origins)))
    truth = COCO(blocks["coco"] / "cajas/boxes.json")
    ids = {each["name"]: each["id"] for each in truth.dataset["categories"]}
    found = [
        {"image_id": int(answer["input"][-6:-4]), "category_id": ids[each["label"]], "score": each["score"]}
        | {"bbox": [*each["box"][:2], *np.subtract(each["box"][2:], each["box"][:2])]}
        for answer in answers
        for each in answer["prediction"] + answer["doubtful"]
    ]
    judge = COCOeval(truth, truth.loadRes(found), "bbox")
    judge.params.imgIds = [int(name[-6:-4]) for name in origins]
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    scores = project.json("metrics/scores.json")["dev"]
    # Printed boxes are rounded, which may carry one across one of the ten overlaps.
    assert [scores["map"], scores["map50"]] == pytest.approx(judge.stats[:2], abs=0.02)


def test_boxes_are_in_the_pixels_of_the_upright_original_and_can_be_drawn(project, blocks, tmp_path):
    image, exif = Image.open(blocks["coco"] / project.prepared.rows("train")["origin"].max()), Image.Exif()
    exif[0x0112] = 6
    large = image.resize((900, 600))
    large.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.png", exif=exif)
    (printed,) = json.loads(project.command("predict", tmp_path / "phone.png", "--draw", tmp_path / "drawn"))
    (plain,) = gradbook.load(project.path / "models").predict([np.asarray(image)])["prediction"]
    assert (printed["width"], printed["height"]) == (900, 600)
    first = min(
        printed["prediction"], key=lambda each: np.abs(np.divide(each["box"], 10) - plain[0]["box"]).max()
    )
    assert first["box"] == pytest.approx(10 * np.array(plain[0]["box"]), abs=30)
    left, top, _, bottom = first["box"]
    edge = (int(left) + 1, int(top + bottom) // 2)
    assert Image.open(tmp_path / "drawn/phone.png").getpixel(edge) != large.getpixel(edge)


def test_drift_sees_objects_vanish_and_nothing_in_dev_itself(project, blocks):
    model = gradbook.load(project.path / "models")
    dev = [np.asarray(Image.open(blocks["coco"] / name)) for name in project.prepared.rows("dev")["origin"]]
    assert {shift.size for shift in model.drift(dev * 20).shifts} == {0}
    empty = model.drift(np.random.default_rng(0).integers(90, 130, (60, *dev[0].shape), np.uint8))
    assert empty.drifted
    assert {shift.signal: shift.change for shift in empty.shifts}["predicted boxes"] == "lower"


def test_a_box_near_its_least_score_is_the_most_doubtful(task):
    padding, box = [0, 0, 0, 0, -1, 0], [0, 0, 0.5, 0.125]
    found = np.array([[[*box, 1, score], padding] for score in (0.4, 0.7, 1.0, 0.1)])
    predictions = {"detections": found, "min_scores": np.tile([0.9, 0.4], (4, 1))}
    watched = task.watch({"image": np.zeros((4, 1, 1, 3))}, predictions)
    assert watched.doubt == pytest.approx([1 / 2, 1 / 3, 0, 1 / 5])
    assert watched.signals["predicted boxes of red"].values.tolist() == [1, 1, 1, 0]
    np.testing.assert_equal(watched.signals["size of predicted boxes"].values, [0.25, 0.25, 0.25, np.nan])


def test_thresholds_are_chosen_on_dev_unless_given(project, task):
    """Two objects overlap by 0.55, and a false alarm scores below both."""
    objects = [[0, 0, 0.31, 1], [0.09, 0, 0.4, 1]]
    dev = {"boxes": np.array([[[*box, 0, 0] for box in objects]])}
    outputs = {
        "candidates": np.array([[[*objects[0], 0, 0.4], [*objects[1], 0, 0.3], [0.7, 0, 1, 1, 0, 0.1]]])
    }
    assert task.decide(dev, outputs, project.params) == {"nms_iou": 0.6, "min_scores": [0.2, 0.2]}
    given = with_changes(project.params, {"model.nms_iou": 0.3, "model.min_score": 0.9})
    assert task.decide(dev, outputs, given) == {"nms_iou": 0.3, "min_scores": [0.9, 0.9]}


def test_each_wrong_detection_gets_its_kind(task):
    truth = np.array([[[0, 0, 2, 2, 0, 0], [4, 4, 6, 6, 1, 0]]])
    found = [
        [0, 0, 2, 2, 0, 0.9],
        [0, 0, 2, 2.1, 0, 0.8],
        [4, 4, 6, 6, 0, 0.7],
        [1, 0, 3, 2, 0, 0.6],
        [8, 8, 9, 9, 0, 0.5],
    ]
    detections = np.array([[*found, [4, 4, 6, 6, 1, 0.1]]])
    matches = task.matches({"boxes": truth}, {"detections": detections})
    result = mistakes.find_mistakes(truth, detections, matches, np.array([0.3, 0.3]))
    assert (tuple(result.kinds), result.missed.tolist()) == (mistakes.KINDS, [[False, True]])


def test_unlabelled_objects_are_found(project, task, tmp_path):
    prepared = project.copy(tmp_path / "copy").prepared
    boxes = np.load(prepared.folder / "train/boxes.npy")
    detections = boxes.copy()
    detections[..., 5] = 0.9
    predictions = {"detections": detections, "min_scores": np.full((len(boxes), 2), 0.5)}
    evaluation = Stored("", arrays={"train": predictions})
    diagnostics = task.diagnostics(project.params)
    assert not diagnostics.doubtful_labels(prepared, None, evaluation, None)

    boxes[::2, 1, 4] = -1
    np.save(prepared.folder / "train/boxes.npy", boxes)
    doubted = diagnostics.doubtful_labels(prepared, None, evaluation, None)
    assert {case.row for case in doubted} == set(np.flatnonzero(boxes[..., 4] != detections[..., 4]) // 2)
    stored = [
        Stored.read(project.path / "reports" / name, prepared.summary["fingerprint"], "")
        for name in ("baselines", "evaluation")
    ]
    stored[1].arrays["train"] = predictions
    assert "label_noise" in [finding.kind for finding in diagnostics.findings(prepared, *stored, None)]


@pytest.mark.parametrize("pretrained", [None, "timm/resnet18.a1_in1k"])
def test_every_remedy_gives_params_that_are_accepted(project, task, pretrained):
    params = with_changes(
        project.params, {"model.channels": None, "model.depth": None, "model.pretrained": pretrained}
    )
    for name in (
        "for_bias",
        "for_variance",
        "for_variance",
        "for_variance",
        "for_high_rate",
        "for_stuck_units",
    ):
        changed = with_changes(params, getattr(task.diagnostics(params).remedies, name)()[1])
        task.validate(changed)
        assert changed != params
        params = changed


@pytest.mark.parametrize("change", [{"augment.mixup": 0.2}, {"model.fine_tune": 1}, {"model.channels": [8]}])
def test_a_key_that_would_be_ignored_is_refused(project, task, change):
    with pytest.raises(GradbookError, match=next(iter(change))):
        task.validate(with_changes(project.params, change))


def test_anchors_are_the_common_shapes_even_where_one_is_rare():
    sides = np.repeat([[40, 10], [8, 8], [100, 100]], [500, 5, 5], axis=0)
    assert fit_anchors(sides, 3) == [[8, 8], [40, 10], [100, 100]]
    assert fit_anchors(sides[:9], 2) == [[40, 10], [40, 10]]


@pytest.mark.slow
def test_a_pretrained_backbone_trains_alike_twice(start, blocks, tiny_resnet):
    settings = {
        "model.pretrained": str(tiny_resnet),
        "data.image_size": 64,
        "train.epochs": 2,
        "augment.rotation": 10,
    }
    project = start(blocks["yolo"], settings).run("prepare train")
    first = (project.path / "models/model.keras").read_bytes()
    assert (project.run("train").path / "models/model.keras").read_bytes() == first


@pytest.mark.slow
def test_check_overfits_one_batch(project):
    assert "overfits one batch" in project.command("check")
