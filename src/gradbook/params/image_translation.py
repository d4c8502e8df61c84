"""The keys of image translation. Those of its judge and its discriminator are generation's."""

from gradbook.params.section import Section, key


class ImageTranslationData(Section):
    input_side: str | None = key(
        None,
        "left or right, where pairs lie side by side; or text that only the inputs' paths hold",
        min_length=1,
        rare=True,
    )


class ImageTranslationTrain(Section):
    pixel_weight: float = key(20.0, "weight of the L1 distance from the target", ge=0, rare=True)
    matching_weight: float = key(
        10.0, "weight of the L1 distance between the discriminator's maps", ge=0, rare=True
    )
    pixel_loss_only: bool = key(False, "train on the pixels' L1 alone, with no discriminator", rare=True)
