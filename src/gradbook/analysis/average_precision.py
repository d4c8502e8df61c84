"""Mean average precision as COCO defines it, for any choice of images.

pycocotools matches detections to boxes, once. Only its last step, from matches to precision, is repeated
here, so that it can run on hundreds of resamples.

Both sides are (images, boxes, 6): left, top, right, bottom, the class (-1 for padding), and then for a true
box whether it is a crowd, and for a detection its score. Scaling an axis changes no IoU, so any unit will do.
"""

import contextlib
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradbook.features.boxes import CLASS, CROWD, is_object

SCORE = 5
OVERLAPS = np.linspace(0.5, 0.95, 10)  # the IoUs that `map` averages over
RECALLS = np.linspace(0, 1, 101)
MOST_DETECTIONS = 100  # that count, of one class in one image


@dataclass(frozen=True)
class Matches:
    """Every detection, by class and then by falling score."""

    images: np.ndarray  # (detections,)
    places: np.ndarray  # its position in its image's row
    classes: np.ndarray
    scores: np.ndarray
    partners: np.ndarray  # the position of the true box that it found at the first IoU, or -1
    hits: np.ndarray  # (overlaps, detections)
    false_alarms: np.ndarray  # a detection on a crowd is neither
    objects: np.ndarray  # (images, classes): how many there are to find

    def curves(self, rows: np.ndarray | None = None) -> np.ndarray:
        """(classes, overlaps, recalls): the best precision at each recall or beyond. NaN for an absent class.

        `rows` are the images to count, and may repeat.
        """
        images, classes = self.objects.shape
        repeats = np.ones(images, int) if rows is None else np.bincount(rows, minlength=images)
        totals, weights = repeats @ self.objects, repeats[self.images]
        curves = np.full((classes, len(self.hits), len(RECALLS)), np.nan)
        bounds = np.searchsorted(self.classes, np.arange(classes + 1))
        for label in np.flatnonzero(totals):
            own = slice(bounds[label], bounds[label + 1])
            right, wrong = (
                np.cumsum(each[:, own] * weights[own], axis=1) for each in (self.hits, self.false_alarms)
            )
            precision = np.pad(right / np.maximum(right + wrong, 1), ((0, 0), (0, 1)))  # 0 past the last
            best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            for at, recall in enumerate(right / totals[label]):
                curves[label, at] = best[at, np.searchsorted(recall, RECALLS)]
        return curves

    def mean_precision(self, rows: np.ndarray | None = None) -> float:
        """Over the classes that these images have, and over all the IoUs that were matched."""
        defined = (curves := self.curves(rows))[~np.isnan(curves)]
        return float(defined.mean()) if defined.size else np.nan

    def counts(self, least_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By class, the hits and the false alarms at the first IoU, given each class's least score."""
        sure, classes = self.scores >= least_scores[self.classes], self.objects.shape[1]
        hits, false_alarms = (
            np.bincount(self.classes[sure & each[0]], minlength=classes)
            for each in (self.hits, self.false_alarms)
        )
        return hits, false_alarms

    def best_threshold(self, label: int | None = None) -> float | None:
        """The score with the best F1 at the first IoU, for one class or for all. None without a hit."""
        order = np.argsort(-self.scores, kind="stable")
        order = order if label is None else order[self.classes[order] == label]
        if not self.hits[0, order].any():
            return None
        scores, objects = (
            self.scores[order],
            (self.objects if label is None else self.objects[:, label]).sum(),
        )
        right, wrong = np.cumsum(self.hits[0, order]), np.cumsum(self.false_alarms[0, order])
        below = np.append(scores[1:], 0)
        best = np.argmax(np.where(scores > below, 2 * right / (right + wrong + objects), 0))
        return float(scores[best] + below[best]) / 2


def match_boxes(
    truth: np.ndarray, found: np.ndarray, classes: int, overlaps: np.ndarray = OVERLAPS[:1]
) -> Matches:
    from pycocotools.cocoeval import COCOeval

    truth, found = np.asarray(truth, float), np.asarray(found, float)
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its progress
        judge = COCOeval(_as_coco(truth, classes, "iscrowd"), _as_coco(found, classes, "score"), "bbox")
        judge.params.iouThrs, judge.params.maxDets = overlaps, [MOST_DETECTIONS]
        judge.params.areaRng = [[0, np.inf]]
        judge.evaluate()
    results = [result for result in judge.evalImgs if result]
    ids = np.array([number for result in results for number in result["dtIds"]], int)
    partners, ignored = (
        np.hstack([np.zeros((len(overlaps), 0)), *(result[name] for result in results)]).astype(int)
        for name in ("dtMatches", "dtIgnore")
    )
    images, places = np.divmod(ids - 1, max(found.shape[1], 1))
    labels, scores = found[images, places, CLASS].astype(int), found[images, places, SCORE]
    hits, false_alarms = (partners > 0) & (ignored == 0), (partners == 0) & (ignored == 0)
    objects = np.zeros((len(truth), classes), int)
    real = is_object(truth)
    np.add.at(objects, (np.nonzero(real)[0], truth[real][:, CLASS].astype(int)), 1)
    partner = np.where(hits[0], (partners[0] - 1) % max(truth.shape[1], 1), -1)
    order = np.lexsort((-scores, labels))
    each = (array[..., order] for array in (images, places, labels, scores, partner, hits, false_alarms))
    return Matches(*each, objects=objects)  # type: ignore[misc]


def is_sure(found: np.ndarray, least_scores: np.ndarray) -> np.ndarray:
    """Which of one image's detections reach their class's least score."""
    return found[:, SCORE] >= least_scores[found[:, CLASS].astype(int)]


def no_detections(images: int, room: int) -> np.ndarray:
    return np.tile(np.array([0, 0, 0, 0, -1, 0], np.float32), (images, room, 1))


def overlaps_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of each of `first`, (n, 4 or more), with each of `second`, for stages without Keras."""
    from pycocotools.mask import iou

    found = iou(_corner_and_size(first), _corner_and_size(second), [0] * len(second))
    return np.reshape(found, (len(first), len(second)))


def _corner_and_size(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]]).astype(float)


def _as_coco(boxes: np.ndarray, classes: int, last_column: str) -> Any:
    from pycocotools.coco import COCO

    images, places = np.nonzero(boxes[..., CLASS] >= 0)
    real = boxes[images, places]
    ids = images * boxes.shape[1] + places + 1  # pycocotools takes 0 for no match
    columns = (ids, images, real[:, CLASS].astype(int), _corner_and_size(real), real[:, CROWD])
    keys = ("id", "image_id", "category_id", "bbox", last_column)
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(boxes))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [
            {"area": 1, **dict(zip(keys, values, strict=True))}
            for values in zip(*(column.tolist() for column in columns), strict=True)
        ],
    }
    coco.createIndex()
    return coco
