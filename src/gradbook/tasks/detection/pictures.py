"""Detection's sections of the report."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis.average_precision import RECALLS, Matches
from gradbook.analysis.resampling import fixed_sample
from gradbook.features.boxes import CLASS, BoxPreprocessing, box_sides, class_counts, is_object
from gradbook.features.image import open_image
from gradbook.tasks.detection.answers import class_colour, draw_boxes
from gradbook.tasks.detection.mistakes import KINDS, Mistakes
from gradbook.tasks.panels import Panel, Picture, Plot, Table

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.prepared import Arrays

SHOWN = 3  # training images
CURVES = 6
SIDE = 288
SIZE_BOUNDS = (0, 16, 32, 96, np.inf)


def with_boxes(pixels: np.ndarray, boxes: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Only the first box of each class is named, which leaves a crowded image in view."""
    image = open_image(pixels)
    image = image.resize([max(round(side * SIDE / max(image.size)), 1) for side in image.size])
    boxes = boxes[boxes[:, CLASS] >= 0]
    labels = boxes[:, CLASS].astype(int).tolist()
    drawn = [
        (
            box[:4] * np.tile(image.size, 2),
            classes[label] if labels.index(label) == at else "",
            class_colour(label),
        )
        for at, (box, label) in enumerate(zip(boxes, labels, strict=True))
    ]
    return np.asarray(draw_boxes(image, sorted(drawn, key=lambda each: not each[1])))


def shown_rows(boxes: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(is_object(boxes).any(axis=1))
    return rows[fixed_sample(len(rows), SHOWN)]


def classes_panel(fitted: BoxPreprocessing, train: np.ndarray, matches: Matches, least: np.ndarray) -> Panel:
    curves, on_dev = matches.curves()[:, 0], matches.objects.sum(axis=0)
    on_train, (hits, false_alarms) = class_counts(train, len(fitted.classes)), matches.counts(least)
    worst_first = np.argsort(curves.mean(axis=1), kind="stable")
    rows = [
        [
            fitted.classes[label],
            int(on_train[label]),
            int(on_dev[label]),
            float(curves[label].mean()) if on_dev[label] else None,
            *(
                hits[label] / total if total else None
                for total in (hits[label] + false_alarms[label], on_dev[label])
            ),
            round(float(least[label]), 2),
        ]
        for label in worst_first
    ]
    commonest = np.argsort(-on_dev, kind="stable")[: min(CURVES, np.count_nonzero(on_dev))]
    series = {fitted.classes[label]: (RECALLS, curves[label]) for label in commonest}
    return Panel(
        "Classes on dev",
        "A detection is right if its IoU with a box of its class is 0.5 or more. Precision and recall count "
        "those that reach their class's least score, as predict does.",
        tables=[Table(["class", "in train", "in dev", "map50", "precision", "recall", "least score"], rows)],
        plots=[Plot("The area under each curve is that class's map50", "recall", "precision", series)]
        if series
        else [],
    )


def mistakes_panel(fitted: BoxPreprocessing, dev: np.ndarray, mistakes: Mistakes) -> Panel:
    sides = np.sqrt(box_sides(dev, fitted.image.height, fitted.image.width).prod(axis=1))
    missed = mistakes.missed[is_object(dev)]
    by_size: list[list[str | int]] = []
    for low, high in pairwise(SIZE_BOUNDS):
        if (among := (low <= sides) & (sides < high)).any():
            span = f"{low} to {high}" if high < np.inf else f"{low} or more"
            by_size.append([span, int(among.sum()), int(missed[among].sum())])
    return Panel(
        "Kinds of mistake on dev",
        "Sides are in pixels of the resized images. Each pair of pictures on this page has the labels first, "
        "and then the detections.",
        tables=[
            Table(
                ["wrong detection", "count"], [[kind, int((mistakes.kinds == kind).sum())] for kind in KINDS]
            ),
            Table(["object's side", "objects", "missed"], by_size),
        ],
    )


def boxes_panel(fitted: BoxPreprocessing, train: Arrays, origins: pd.Series, moved: Arrays | None) -> Panel:
    sides = box_sides(train["boxes"], fitted.image.height, fitted.image.width)
    points = {"boxes": sides[fixed_sample(len(sides), 500)], "anchors": np.array(fitted.anchors)}
    series = {name: (each[:, 0], each[:, 1]) for name, each in points.items()}
    strips = [
        [
            Picture(
                with_boxes(train["image"][row], train["boxes"][row], fitted.classes), str(origins.iloc[row])
            )
            for row in shown_rows(train["boxes"])
        ]
    ]
    if moved:
        pairs = zip(moved["image"], moved["boxes"], strict=True)
        strips.append([Picture(with_boxes(*pair, fitted.classes), "augmented") for pair in pairs])
    return Panel(
        "The boxes of train",
        "Boxes that sit beside their objects here were read wrongly, or drawn on other images.",
        plots=[
            Plot("Sizes in pixels, and the anchors fitted to them", "width", "height", series, joined=False)
        ],
        strips=strips,
    )
