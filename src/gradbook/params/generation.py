"""The keys of generation. Image translation shares the judge and the adversarial game."""

from typing import Literal

from pydantic import PositiveInt

from gradbook.params.section import Section, key

TRAINED_JUDGE = "trained"


class GenerationModel(Section):
    noise_size: int = key(64, "random numbers from which each sample is made", ge=1, le=4096, rare=True)
    conditional: bool = key(True, "false keeps the labels from the generator", rare=True)
    discriminator_channels: list[PositiveInt] | None = key(
        None, "width of each of the discriminator's stages; null suits the input", min_length=1, rare=True
    )
    judge: str = key(
        TRAINED_JUDGE,
        "whose features judge samples: trained, timm/resnet18.a1_in1k, or a folder of such weights",
        min_length=1,
        rare=True,
    )

    @property
    def judge_folder(self) -> str | None:
        return None if self.judge == TRAINED_JUDGE or self.judge.startswith("timm/") else self.judge


class GenerationTrain(Section):
    adversarial_loss: Literal["non_saturating", "minimax"] = key(
        "non_saturating", "the generator's loss: non_saturating or minimax", rare=True
    )
    discriminator_steps: int = key(
        1, "the discriminator's steps for each of the generator's", ge=1, le=20, rare=True
    )
    discriminator_rate: float = key(
        1.0, "the discriminator's multiple of train.learning_rate", gt=0, rare=True
    )
    generator_average: float = key(
        0.999,
        "momentum of the average of the generator's weights, which is what is kept; 0 for none",
        ge=0,
        lt=1,
        rare=True,
    )
    passes: int = key(1, "passes over the training set that count as one epoch", ge=1, rare=True)
