import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from gradbook.analysis.average_precision import OVERLAPS, match_boxes


def scene(seed):
    """True boxes with crowds and padding, and detections that are near them, repeated or of other classes."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 0.6, (8, 6, 2))
    labels, crowds = rng.integers(-1, 3, (8, 6)), rng.random((8, 6)) < 0.15
    labels[0] = -1
    truth = np.dstack([starts, starts + rng.uniform(0.2, 0.4, (8, 6, 2)), labels, crowds])
    found = np.tile(truth, (1, 2, 1))
    found[..., :4] += rng.normal(0, 0.025, (8, 12, 4))
    found[..., 4] = np.where(rng.random((8, 12)) < 0.3, rng.integers(-1, 4, (8, 12)), found[..., 4])
    found[..., 5] = rng.random((8, 12))
    return truth, found


def by_pycocotools(truth, found):
    """`map` and `map50` as its own summary gives them, for images of 640 by 480."""

    def entries(boxes, last):
        return [
            {"image_id": image, "category_id": int(label), last: value}
            | {"bbox": [640 * x, 480 * y, 640 * (right - x), 480 * (bottom - y)]}
            for image, row in enumerate(boxes.tolist())
            for x, y, right, bottom, label, value in row
            if label >= 0
        ]

    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(truth))],
        "categories": [{"id": label} for label in range(4)],
        "annotations": [
            {"id": at, "area": 99, **each} for at, each in enumerate(entries(truth, "iscrowd"), 1)
        ],
    }
    coco.createIndex()
    judge = COCOeval(coco, coco.loadRes(entries(found, "score")), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    return judge.stats[:2]


@pytest.mark.parametrize("seed", range(3))
def test_any_resample_has_the_figures_of_pycocotools(seed):
    truth, found = scene(seed)
    matched = [match_boxes(truth, found, 4, OVERLAPS), match_boxes(truth, found, 4)]
    for rows in (np.arange(8), np.random.default_rng(seed).integers(8, size=8)):
        figures = [matches.mean_precision(rows) for matches in matched]
        assert figures == pytest.approx(by_pycocotools(truth[rows], found[rows]), abs=1e-12)
        assert 0 < figures[0] < figures[1] < 1


def test_ties_and_the_limit_of_detections_fall_as_in_pycocotools():
    truth, found = (np.tile(side, (1, times, 1)) for side, times in zip(scene(3), (2, 40), strict=True))
    found[..., 5] = np.random.default_rng(0).integers(20, size=found.shape[:2]) / 20
    figures = [match_boxes(truth, found, 4, each).mean_precision() for each in (OVERLAPS, OVERLAPS[:1])]
    assert figures == pytest.approx(by_pycocotools(truth, found), abs=1e-12)


def test_every_object_of_a_crowded_image_can_be_found():
    truth = np.array([[[at, 0, at + 1, 1, 0, 0] for at in range(250)]], float)
    found = truth + np.linspace(0.9, 0.5, 250)[:, None] * np.eye(6)[5]
    matches = match_boxes(truth, found, 1)
    assert matches.mean_precision() == 1
    assert matches.best_threshold() < 0.5


def test_no_detections_score_zero_and_no_objects_leave_it_undefined():
    truth, found = scene(0)
    assert np.isnan(match_boxes(truth, found, 4).mean_precision(np.array([0, 0])))
    found[..., 4] = -1
    matches = match_boxes(truth, found, 4)
    assert (matches.mean_precision(), matches.best_threshold()) == (0, None)


def test_the_best_threshold_lies_between_the_last_useful_detection_and_the_next():
    truth = np.array([[[0, 0, 1, 1, 0, 0], [2, 2, 3, 3, 0, 0]]])
    found = np.array(
        [[[0, 0, 1, 1, 0, 0.9], [5, 5, 6, 6, 0, 0.8], [2, 2, 3, 3, 0, 0.6], [7, 7, 8, 8, 0, 0.2]]]
    )
    matches = match_boxes(truth, found, 1)
    assert matches.best_threshold() == pytest.approx(0.4)
    assert np.ravel(matches.counts(np.array([0.4]))).tolist() == [2, 1]
    assert matches.partners.tolist() == [0, -1, 1, -1]
