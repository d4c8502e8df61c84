"""The keys of pseudo-labelling and of `task: pretraining`."""

from gradbook.params.section import Section, key


class UnlabelledAugment(Section):
    tint: float = key(
        0.0, "pretraining: turn the hue, and fade to grey, by up to this share", ge=0, le=1, rare=True
    )


class UnlabelledTrain(Section):
    pseudo_labels: int = key(
        0, "unlabelled rows per labelled one in a batch, labelled by the network", ge=0, le=64, rare=True
    )
    pseudo_confidence: float = key(
        0.7, "how sure it must be to learn such a label: 0 is a guess, 1 certain", ge=0, lt=1, rare=True
    )
    contrast_temperature: float = key(
        0.2, "pretraining: lower values press harder on the most alike images", ge=0.01, le=10, rare=True
    )
