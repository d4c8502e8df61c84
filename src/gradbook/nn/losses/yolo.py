"""The loss of a detector on a grid of anchors."""

from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.anchors import AnchorGrid, as_grid
from gradbook.nn.boxes import giou, iou


@keras.saving.register_keras_serializable("gradbook")
class YoloLoss(keras.losses.Loss):
    """For each image, a sum over the slots of `grid`.

        a slot with an object:  box_weight·(1 - GIoU) + KL(IoU ‖ objectness) + cross-entropy(class)
        an empty slot:          empty_weight·KL(0 ‖ objectness)

    Nearly all slots are empty, and `empty_weight`, the paper's λ_noobj, keeps them from drowning the rest.
    As in the paper, objectness learns the box's own IoU, so that better boxes rank higher; its squared
    errors have given way to GIoU and cross-entropy. KL is the binary cross-entropy less the least that it can
    be, so it has the same gradient, and a perfect detector has no loss.

    `y_true` is (batch, objects, 5): left, top, right and bottom as shares of the image, and the class,
    which is -1 for padding. A sixth column may mark crowds, inside which no slot counts as empty.
    `y_pred` is what `DecodeBoxes` gives: (batch, slots, 4 + 1 + classes).

    Reference: Redmon et al., CVPR 2016.
    """

    def __init__(
        self,
        grid: AnchorGrid | dict[str, Any],
        box_weight: float = 2.0,
        empty_weight: float = 0.5,
        reduction: str | None = "sum_over_batch_size",
        name: str = "yolo_loss",
        dtype: Any = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.grid = as_grid(grid)
        self.box_weight = box_weight
        self.empty_weight = empty_weight

    def call(self, y_true: Any, y_pred: Any) -> Any:
        y_true, y_pred = ops.cast(y_true, self.dtype), ops.cast(y_pred, self.dtype)
        columns = y_true.shape[-1]
        if len(y_true.shape) != 3 or columns not in (5, 6) or y_pred.shape[1] != self.grid.slots:
            raise ValueError(
                f"YoloLoss takes targets of (batch, objects, 5 or 6) and outputs of "
                f"(batch, {self.grid.slots}, 5 + classes), but got {y_true.shape} and {y_pred.shape}."
            )
        present, counted = y_true[..., 4] >= 0, 1.0
        if columns == 6:
            crowds = present & (y_true[..., 5] > 0)
            present, counted = present & ~crowds, 1 - ops.cast(self._covered(y_true, crowds), self.dtype)
        owners = self.grid.assign(y_true[..., :4], present)  # (batch, slots)
        batch, objects = ops.shape(y_true)[:2]
        rows = ops.arange(batch, dtype="int32")[:, None] * objects + ops.maximum(owners, 0)
        targets = kernels.gather(ops.reshape(y_true, (-1, columns)), rows)  # (batch, slots, columns)

        boxes, objectness, logits = ops.split(y_pred, [4, 5], axis=-1)
        objectness = objectness[..., 0]
        classes = ops.one_hot(
            ops.cast(ops.maximum(targets[..., 4], 0), "int32"), logits.shape[-1], dtype=self.dtype
        )
        if_empty = ops.softplus(objectness)
        overlap = ops.clip(ops.stop_gradient(iou(boxes, targets[..., :4])), 1e-6, 1 - 1e-6)
        entropy = -overlap * ops.log(overlap) - (1 - overlap) * ops.log(1 - overlap)
        if_object = (
            self.box_weight * (1 - giou(boxes, targets[..., :4]))
            + (if_empty - objectness * overlap - entropy)
            - ops.sum(classes * ops.log_softmax(logits), axis=-1)
        )
        return ops.sum(ops.where(owners >= 0, if_object, self.empty_weight * if_empty * counted), axis=1)

    def _covered(self, y_true: Any, crowds: Any) -> Any:
        """Whether each slot's cell has its centre in a crowd: (batch, slots)."""
        centres = ops.cast(self.grid.centres, self.dtype)
        inside = (centres >= y_true[:, :, None, :2]) & (centres <= y_true[:, :, None, 2:4])
        return ops.any(inside[..., 0] & inside[..., 1] & crowds[..., None], axis=1)

    def get_config(self) -> dict[str, Any]:
        own = {
            "grid": self.grid.get_config(),
            "box_weight": self.box_weight,
            "empty_weight": self.empty_weight,
        }
        return super().get_config() | own
