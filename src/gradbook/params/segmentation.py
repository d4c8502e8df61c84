"""The keys of segmentation."""

from gradbook.params.section import Section, key


class SegmentationData(Section):
    masks: str | None = key(
        None, "text that only the masks' paths hold, such as _gt; null finds them", min_length=1, rare=True
    )
    ignore_label: int | str | list[int | str] | None = key(
        None, "mask values or '#rrggbb' colours that are no class; [] for none, null guesses", rare=True
    )
    mask_classes: dict[int | str, str] = key(
        {}, "a name for each mask value or colour; values of one name are one class", rare=True
    )


class SegmentationModel(Section):
    tile: int = key(
        160, "side of the pieces that training cuts; prediction takes twice that", ge=16, le=2048, rare=True
    )


class SegmentationTrain(Section):
    dice_weight: float = key(1.0, "weight of the Dice loss beside cross-entropy", ge=0, rare=True)
