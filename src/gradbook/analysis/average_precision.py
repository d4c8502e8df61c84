"""Mean average precision as COCO defines it, for any choice of images.

The figures are those of pycocotools, which gives the overlaps. Its matching is repeated here, since it takes
time with the square of an image's objects; and so is its last step, which must run on hundreds of resamples.

Both sides are (images, boxes, 6): left, top, right, bottom, the class (-1 for padding), and then for a true
box whether it is a crowd, and for a detection its score. Scaling an axis changes no IoU, so any unit will do.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradbook.features.boxes import CLASS, CROWD, is_object

SCORE = 5
OVERLAPS = np.linspace(0.5, 0.95, 10)  # the IoUs that `map` averages over
RECALLS = np.linspace(0, 1, 101)
MOST_DETECTIONS = 100  # that COCO counts, of one class in one image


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
    """In order of score, each detection takes the free object of its class that it overlaps most."""
    truth, found = np.asarray(truth, float), np.asarray(found, float)
    is_crowded = truth.shape[1] > MOST_DETECTIONS  # then COCO's limit would count found objects as missed
    images, places = _ranked(found, found.shape[1] if is_crowded else MOST_DETECTIONS)
    labels, scores = found[images, places, CLASS].astype(int), found[images, places, SCORE]
    partners, on_crowd = np.full((len(overlaps), len(images)), -1), np.zeros(len(images))
    for image, own in pd.Series(images).groupby(images).indices.items():
        is_crowd = truth[image, :, CROWD] > 0
        iou = overlaps_of(found[image, places[own]], truth[image], is_crowd)
        iou *= labels[own, None] == truth[image, :, CLASS]
        on_crowd[own] = iou[:, is_crowd].max(axis=1, initial=0)
        partners[:, own] = _claimed(iou * ~is_crowd, overlaps)
    hits = partners >= 0
    objects, real = np.zeros((len(truth), classes), int), is_object(truth)
    np.add.at(objects, (np.nonzero(real)[0], truth[real][:, CLASS].astype(int)), 1)
    false_alarms = ~hits & (on_crowd < overlaps[:, None])
    return Matches(images, places, labels, scores, partners[0], hits, false_alarms, objects)


def _ranked(found: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Images and places, by class and then by falling score: at most `most` of a class in an image."""
    images, places = np.nonzero(found[..., CLASS] >= 0)
    labels, scores = found[images, places, CLASS], found[images, places, SCORE]
    order = np.lexsort((-scores, labels))
    order = order[pd.Series(order).groupby([images[order], labels[order]]).cumcount() < most]
    return images[order], places[order]


def _claimed(iou: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """(overlaps, detections): the object that each takes, or -1. `iou` is (detections, objects)."""
    rows, columns = np.nonzero(iou >= overlaps.min())
    order = np.lexsort((-columns, -iou[rows, columns], rows))  # a tie goes to the later object, as in COCO
    claims = np.full((len(overlaps), len(iou)), -1)
    for own, least in zip(claims, overlaps, strict=True):
        near, taken = order[iou[rows[order], columns[order]] >= least], set()
        for row, column in zip(rows[near].tolist(), columns[near].tolist(), strict=True):
            if column not in taken and own[row] < 0:
                own[row] = column
                taken.add(column)
    return claims


def is_sure(found: np.ndarray, least_scores: np.ndarray) -> np.ndarray:
    """Which of one image's detections reach their class's least score."""
    return found[:, SCORE] >= least_scores[found[:, CLASS].astype(int)]


def no_detections(images: int, most_boxes: int) -> np.ndarray:
    """Padding, with room for the detections of images that have up to `most_boxes` objects."""
    room = max(MOST_DETECTIONS, 2 * most_boxes)
    return np.tile(np.array([0, 0, 0, 0, -1, 0], np.float32), (images, room, 1))


def overlaps_of(first: np.ndarray, second: np.ndarray, is_crowd: np.ndarray | None = None) -> np.ndarray:
    """The IoU of each of `first`, (n, 4 or more), with each of `second`; for a crowd, the share inside it."""
    from pycocotools.mask import iou

    crowds = np.zeros(len(second)) if is_crowd is None else is_crowd
    found = iou(_corner_and_size(first), _corner_and_size(second), crowds.astype(np.uint8))
    return np.reshape(found, (len(first), len(second)))


def _corner_and_size(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]]).astype(float)
