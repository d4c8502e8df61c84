"""Images at one size with their boxes, and anchors fitted to those boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gradbook.data.box_formats import Box, boxes_of
from gradbook.data.parallel import parallel_map
from gradbook.features.image import ImageCodec
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.schema import Feature, Target

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.params import Params

CLASS, CROWD = 4, 5  # columns of `boxes`, after left, top, right and bottom
SMALL_SIDE = 16  # pixels: smaller objects are often missed
USUAL_SIDES = (224, 448)  # of a square with the area that images get
COARSEST = 32  # the largest stride, of which the usual sides are multiples


@dataclass
class BoxPreprocessing(Preprocessing):
    """`image` is stretched to one size. `boxes` is (most_boxes, 6) in shares of it, padded with class -1."""

    image: ImageCodec
    classes: list[str]
    most_boxes: int
    anchors: list[list[float]]  # width and height in pixels of `image`, the smallest first
    format: str
    inputs: dict[str, str] = field(default_factory=lambda: {"image": "image"}, init=False)
    settings: dict[str, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.features: list[Feature] = [self.image.feature("image")]
        self.targets = [Target("boxes", "array", "boxes", tuple(self.classes))]

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        data = params.data
        classes, most = list(train.classes["boxes"]), train.settings["most_boxes"]
        boxes = padded_boxes(boxes_of(train), classes, most)
        size = data.image_size or _suitable_size(boxes, upright_sizes(train))
        image = ImageCodec.fit(train, "image", data.model_copy(update={"image_size": size}))
        anchors = fit_anchors(box_sides(boxes, image.height, image.width), data.anchors)
        return cls(image, classes, most, anchors, train.settings["format"])

    @property
    def strides(self) -> list[int]:
        """Of each anchor's grid: an object spans from two to six cells, where the strides allow."""
        sides = [math.sqrt(width * height) for width, height in self.anchors]
        return [8 if side < 32 else 16 if side < 96 else COARSEST for side in sides]

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        arrays = {"image": self.image.encode(examples)}
        if "boxes" in examples.targets:
            arrays["boxes"] = padded_boxes(boxes_of(examples), self.classes, self.most_boxes)
        return arrays

    def with_room_for(self, today: Self) -> Self:
        return replace(self, most_boxes=max(self.most_boxes, today.most_boxes))

    def saved(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in ("inputs", "settings")}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        rest = {name: value for name, value in saved.items() if name != "image"}
        return cls(ImageCodec(**saved["image"]), **rest)


def is_object(boxes: np.ndarray) -> np.ndarray:
    """Neither padding nor a crowd."""
    return (boxes[..., CLASS] >= 0) & (boxes[..., CROWD] == 0)


def class_counts(boxes: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(boxes[is_object(boxes)][:, CLASS].astype(int), minlength=classes)


def box_sides(boxes: np.ndarray, height: Any, width: Any) -> np.ndarray:
    """(objects, 2): widths and heights in pixels. The images' sides are numbers, or have a row per image."""
    scale = np.stack([width, height], axis=-1).reshape(-1, 1, 2)
    return ((boxes[..., 2:4] - boxes[..., :2]) * scale)[is_object(boxes)]


def fit_anchors(sides: np.ndarray, count: int) -> list[list[float]]:
    """k-means on the sides' logarithms, so that being twice too wide counts alike at every size."""
    from sklearn.cluster import KMeans

    distinct, repeats = np.unique(np.log(np.maximum(sides.round(), 1)), axis=0, return_counts=True)
    means = KMeans(min(count, len(distinct)), n_init=4, random_state=0).fit(distinct, sample_weight=repeats)
    # Where objects have fewer shapes than that, shapes repeat, so that a cell can still hold several objects.
    anchors = np.resize(np.exp(means.cluster_centers_), (count, 2)).round(1).tolist()
    return sorted(anchors, key=lambda anchor: (anchor[0] * anchor[1], anchor))


def upright_sizes(examples: Examples) -> np.ndarray:
    """(images, 2): each one's width and height, as a viewer shows it."""
    from gradbook.data.images import stored_size

    def upright(item: Any) -> tuple[int, int]:
        if isinstance(item, Path | bytes):
            size, orientation = stored_size(item)
            return size[::-1] if orientation > 4 else size
        return (0, 0) if item is None else item.shape[1::-1] if isinstance(item, np.ndarray) else item.size

    return np.array(parallel_map(upright, examples.items("image"))).reshape(-1, 2)


def padded_boxes(images: Sequence[Sequence[Box]], classes: Sequence[str], most: int) -> np.ndarray:
    positions = {name: position for position, name in enumerate(classes)}
    padded = np.zeros((len(images), most, 6), np.float32)
    padded[..., CLASS] = -1
    for row, boxes in zip(padded, images, strict=True):
        known = [(*box[:4], positions[box.label], box.is_crowd) for box in boxes if box.label in positions]
        row[: len(known)] = np.reshape(known, (-1, 6))
    return padded


def _suitable_size(boxes: np.ndarray, sizes: np.ndarray) -> list[int]:
    """The usual proportions, at the least size at which 19 objects in 20 are easy to see."""
    small = np.quantile(np.sqrt(box_sides(boxes, 1, 1).prod(axis=1)), 0.05)
    own = np.sqrt(np.median(sizes.prod(axis=1)))
    side = np.clip(SMALL_SIDE / small, *np.minimum(USUAL_SIDES, 2 * own))
    stretch = np.sqrt(np.median(sizes[:, 1] / sizes[:, 0]))
    return [COARSEST * max(round(side * factor / COARSEST), 1) for factor in (stretch, 1 / stretch)]
