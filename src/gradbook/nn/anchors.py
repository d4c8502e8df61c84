"""YOLO's grid: where each prediction stands, what its numbers mean, and which object it answers for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from gradbook.nn import kernels

GOOD_FIT = 0.4  # an anchor whose shape has this IoU with an object's answers for it too
_MOST_GROWTH = 5.0  # of a side's logarithm, so that an untrained network cannot overflow
_RANKS = 1000  # claims are compared as whole numbers


class AnchorGrid:
    """Grids of cells over an image of `image_size` (height, width), with anchors in every cell.

    `anchors` are (width, height) in pixels. `strides` gives the side of each one's cells, or of all.
    A slot is one anchor in one cell. Slots are ordered by stride, row, column and anchor, which is how
    a convolution's outputs reshape. Boxes are (left, top, right, bottom), as shares of the image's sides.

        centre = cell's centre + (2·σ(t_xy) - 1)·stride,   size = anchor·exp(t_wh)

    The centre reaches a whole cell either way, as in YOLOv5, so the four cells round an object's centre can
    all learn from it. YOLOv2's σ(t_xy) stays within one cell.

    >>> AnchorGrid((32, 64), [(10, 10), (10, 30)], strides=16).slots
    16

    Reference: Redmon and Farhadi, CVPR 2017.
    """

    def __init__(
        self, image_size: Sequence[int], anchors: Sequence[Sequence[float]], strides: int | Sequence[int]
    ) -> None:
        sizes = np.asarray(anchors, float)
        if sizes.ndim != 2 or sizes.shape[1] != 2 or not (sizes > 0).all():
            raise ValueError(f"`anchors` must be pairs of a positive width and height, but are {anchors}.")
        self.image_size = tuple(map(int, image_size))
        self.anchors = sizes.tolist()
        self.strides = np.broadcast_to(strides, len(sizes)).astype(int).tolist()
        self.levels = {stride: self.strides.count(stride) for stride in sorted(set(self.strides))}

        sides = np.array(self.image_size[::-1])
        self._sizes = (sizes / sides).astype("float32")  # (anchors, 2)
        self._steps = (np.array(self.strides)[:, None] / sides).astype("float32")  # a cell's sides
        self._cells = -(-sides // np.array(self.strides)[:, None])  # columns and rows
        self._first, priors, self.slots = np.zeros(len(sizes), int), [], 0
        for stride in self.levels:
            own = np.flatnonzero(np.equal(self.strides, stride))
            self._first[own] = self.slots + np.arange(len(own))
            row, column, anchor = np.meshgrid(*map(np.arange, self._cells[own[0], ::-1]), own, indexing="ij")
            centres = (np.stack([column, row], -1) + 0.5) * self._steps[anchor]
            priors.append(np.concatenate([centres, self._steps[anchor], self._sizes[anchor]], -1))
            self.slots += anchor.size
        flat = np.concatenate([level.reshape(-1, 6) for level in priors]).astype("float32")
        self.centres, self._slot_steps, self._slot_sizes = np.split(flat, 3, axis=1)  # each (slots, 2)

    def decode(self, offsets: Any) -> Any:
        """The box that each slot's t_x, t_y, t_w and t_h stand for. Both are (..., slots, 4)."""
        offsets = ops.convert_to_tensor(offsets)
        centres, steps, sizes = self._priors(offsets)
        centres = centres + ops.tanh(offsets[..., :2] / 2) * steps  # 2·σ(t) - 1
        halves = ops.exp(ops.minimum(offsets[..., 2:], _MOST_GROWTH)) * sizes / 2
        return ops.concatenate([centres - halves, centres + halves], axis=-1)

    def encode(self, boxes: Any) -> Any:
        """The inverse of `decode`. A slot has finite numbers only for a box whose centre it can reach."""
        boxes = ops.convert_to_tensor(boxes)
        centres, steps, sizes = self._priors(boxes)
        starts, ends = boxes[..., :2], boxes[..., 2:]
        moves = 2 * ops.arctanh(((starts + ends) / 2 - centres) / steps)
        return ops.concatenate([moves, ops.log((ends - starts) / sizes)], axis=-1)

    def assign(self, boxes: Any, present: Any) -> Any:
        """For each slot, the position of its object, or -1: (batch, slots).

        `boxes` are (batch, objects, 4), and `present` (batch, objects) is false for padding. Each object
        first gets the free anchor of its own cell that fits it best, so two objects with one centre use
        two anchors. Slots that are still free then go to objects near them whose shape fits.
        """
        boxes, present = ops.cast(boxes, "float32"), ops.cast(present, "bool")
        batch, objects = ops.shape(boxes)[:2]
        sizes = (boxes[..., 2:] - boxes[..., :2])[:, :, None]
        shared = ops.prod(ops.minimum(sizes, self._sizes), axis=-1)  # (batch, objects, anchors)
        fit = shared / (ops.prod(sizes, axis=-1) + ops.prod(self._sizes, axis=-1) - shared)
        slots, distances = self._nearby(boxes)
        own = slots[..., 0]

        # A claim is its rank and the object's position in one number, so that the largest names the winner.
        positions = ops.arange(objects, dtype="int32")[:, None]
        claims = ops.cast(fit * _RANKS, "int32") * objects + positions

        def settle(owners: Any, wanted: Any, claims: Any, allowed: Any) -> Any:
            offers = ops.reshape(ops.where(allowed, claims, -1), (-1,))
            best = ops.segment_max(offers, ops.reshape(wanted, (-1,)), batch * self.slots)
            return ops.where((owners < 0) & (best >= 0), best % objects, owners)

        owners = ops.full((batch * self.slots,), -1, "int32")
        waiting = present[..., None]
        for _ in self.anchors:  # in each round an object wins an anchor, or sees one taken
            free = waiting & (kernels.gather(owners, own) < 0)
            choice = ops.argmax(ops.where(free, fit, -1.0), axis=-1)[..., None]
            owners = settle(
                owners, own, claims, free & (choice == ops.arange(len(self.anchors), dtype="int32"))
            )
            waiting = waiting & ~ops.any(kernels.gather(owners, own) == positions, axis=-1, keepdims=True)

        suits = present[..., None] & (fit >= ops.minimum(ops.max(fit, axis=-1, keepdims=True), GOOD_FIT))
        claims = ops.cast(fit[..., None] * (1 - distances) * _RANKS, "int32") * objects + positions[..., None]
        return ops.reshape(
            settle(owners, slots, claims, suits[..., None] & (distances < 1)), (-1, self.slots)
        )

    def _nearby(self, boxes: Any) -> tuple[Any, Any]:
        """The slots of the four cells round each box's centre, its own first; and their distances in cells.

        Both are (batch, objects, anchors, 4). Slots count through the whole batch.
        """
        places = ops.divide((boxes[..., :2] + boxes[..., 2:])[:, :, None], 2 * self._steps)[..., None, :]
        towards = ops.where(places - ops.floor(places) < 0.5, -1.0, 1.0)
        cells = ops.floor(places) + towards * ops.array([[0, 0], [1, 0], [0, 1], [1, 1]], "float32")
        cells = ops.minimum(ops.maximum(cells, 0.0), (self._cells[:, None] - 1).astype("float32"))
        distances = ops.max(ops.abs(cells + 0.5 - places), axis=-1)
        cells = ops.cast(cells, "int32")
        columns, per_cell, first = (
            ops.array(values, "int32")[:, None]
            for values in (self._cells[:, 0], [self.levels[stride] for stride in self.strides], self._first)
        )
        examples = ops.arange(ops.shape(boxes)[0], dtype="int32")[:, None, None, None]
        return examples * self.slots + (cells[..., 1] * columns + cells[..., 0]) * per_cell + first, distances

    def _priors(self, like: Any) -> list[Any]:
        return [ops.cast(each, like.dtype) for each in (self.centres, self._slot_steps, self._slot_sizes)]

    def get_config(self) -> dict[str, Any]:
        return {"image_size": list(self.image_size), "anchors": self.anchors, "strides": self.strides}


def as_grid(grid: AnchorGrid | dict[str, Any]) -> AnchorGrid:
    """A grid, from itself or from its config."""
    return grid if isinstance(grid, AnchorGrid) else AnchorGrid(**grid)
