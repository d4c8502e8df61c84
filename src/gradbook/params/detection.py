"""The keys of detection."""

from gradbook.params.section import Section, key


class DetectionData(Section):
    anchors: int = key(
        5, "shapes of box to fit on train, which detections start from", ge=1, le=16, rare=True
    )


class DetectionAugment(Section):
    rescale: float = key(0.0, "enlarge or shrink images and boxes by up to this share", ge=0, le=3, rare=True)


class DetectionModel(Section):
    min_score: float | None = key(
        None, "the least score of a detection; null chooses each class's on dev", ge=0.01, lt=1, rare=True
    )
    nms_iou: float | None = key(
        None,
        "boxes of one class that overlap more are one object; null chooses it on dev",
        ge=0,
        le=1,
        rare=True,
    )


class DetectionTrain(Section):
    box_weight: float = key(2.0, "weight of a box's position in the loss", gt=0, rare=True)
    empty_weight: float = key(0.5, "weight of a cell with no object, against one with", gt=0, rare=True)
