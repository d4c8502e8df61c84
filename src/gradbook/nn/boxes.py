"""Overlaps of boxes, and non-maximum suppression.

A box is (left, top, right, bottom) along the last axis, in any unit. Its width is right - left, with no
pixel added, as in COCO and torchvision.
"""

from typing import Any

import numpy as np
from keras import ops

_TINY = 1e-12  # boxes with no area overlap nothing, rather than give 0 / 0


def iou(first: Any, second: Any) -> Any:
    """Intersection over union, from 0 to 1.

        IoU = |A ∩ B| / |A ∪ B|

    The other axes broadcast, so `iou(a[:, None], b[None])` compares every pair.

    >>> round(float(iou([0.0, 0.0, 2.0, 2.0], [1.0, 1.0, 3.0, 3.0])), 4)
    0.1429
    """
    shared, union = _overlap(_as_floats(first), _as_floats(second), ops)
    return shared / union


def giou(first: Any, second: Any) -> Any:
    """Generalized IoU, from -1 to 1. It has a gradient even where two boxes do not touch.

        GIoU = IoU - (|C| - |A ∪ B|) / |C|,   C the smallest box round both

    >>> round(float(giou([0.0, 0.0, 1.0, 1.0], [2.0, 0.0, 3.0, 1.0])), 4)
    -0.3333

    Reference: Rezatofighi et al., CVPR 2019.
    """
    first, second = _as_floats(first), _as_floats(second)
    shared, union = _overlap(first, second, ops)
    starts, ends = ops.minimum(first[..., :2], second[..., :2]), ops.maximum(first[..., 2:], second[..., 2:])
    return shared / union - 1 + union / ops.maximum(_area(starts, ends, ops), _TINY)


def non_max_suppression(
    boxes: Any, scores: Any, classes: Any = None, iou_threshold: float = 0.5, limit: int | None = None
) -> np.ndarray:
    """The positions of the boxes to keep, the highest score first, and at most `limit` of them.

    Keep the best box, drop those of its class whose IoU with it is above `iou_threshold`, and repeat.
    Boxes of different classes never suppress each other, so a person on a bicycle keeps both. It takes
    one image's `boxes` (n, 4), `scores` (n,) and `classes` (n,), and runs in NumPy, outside any graph.

    >>> boxes = [[0, 0, 10, 10], [1, 0, 11, 10], [0, 1, 10, 11]]
    >>> non_max_suppression(boxes, scores=[0.9, 0.8, 0.7], classes=[0, 0, 1]).tolist()
    [0, 2]
    """
    boxes, scores = _as_numpy(boxes).reshape(-1, 4), _as_numpy(scores)
    classes = np.zeros(len(boxes)) if classes is None else _as_numpy(classes)
    if not scores.shape == classes.shape == (len(boxes),):
        raise ValueError(
            f"{len(boxes)} boxes need a score and a class each, but those have shapes {scores.shape} "
            f"and {classes.shape}."
        )
    order = np.argsort(-scores, kind="stable")
    boxes, classes = np.asfortranarray(boxes[order]), classes[order]  # so that NumPy runs down the columns
    alive, kept = np.ones(len(order), bool), list[int]()
    while alive.any() and len(kept) != limit:
        kept.append(best := int(alive.argmax()))
        shared, union = _overlap(boxes[best], boxes[best:], np)
        alive[best:] &= (shared <= iou_threshold * union) | (classes[best:] != classes[best])
        alive[best] = False
    return order[kept]


def _overlap(first: Any, second: Any, xp: Any) -> tuple[Any, Any]:
    """The areas of the intersection and the union. `xp` is NumPy or `keras.ops`."""
    starts, ends = xp.maximum(first[..., :2], second[..., :2]), xp.minimum(first[..., 2:], second[..., 2:])
    shared = _area(starts, ends, xp)
    both = _area(first[..., :2], first[..., 2:], xp) + _area(second[..., :2], second[..., 2:], xp)
    return shared, xp.maximum(both - shared, _TINY)


def _area(starts: Any, ends: Any, xp: Any) -> Any:
    sides = xp.maximum(ends - starts, 0.0)
    return sides[..., 0] * sides[..., 1]


def _as_floats(boxes: Any) -> Any:
    boxes = ops.convert_to_tensor(boxes)
    if boxes.shape[-1] != 4:
        raise ValueError(f"Boxes have four numbers along their last axis, but the shape is {boxes.shape}.")
    return boxes if ops.dtype(boxes) == "float64" else ops.cast(boxes, "float32")


def _as_numpy(values: Any) -> np.ndarray:
    return np.asarray(ops.convert_to_numpy(values) if ops.is_tensor(values) else values, np.float64)
