"""The recipe that `init` writes for a GAN."""

import math

from gradbook.features.image import DEFAULT_SIDE
from gradbook.params import Params
from gradbook.params.generation import TRAINED_JUDGE
from gradbook.tasks.task import Settings

PHOTO_JUDGE = "timm/resnet18.a1_in1k"
USUAL_RATE, USUAL_DISCRIMINATOR_RATE = 0.005, 0.2  # under batch norm, the generator needs the larger steps
FEW_IMAGES = 5000  # a discriminator learns fewer by heart, unless what it sees is augmented
EPOCH_STEPS = 400  # at least, since samples are judged after each epoch


def suitable_judge(shape: tuple[int, ...]) -> str:
    """A pretrained network knows photos, but makes little of thumbnails, drawings or scans."""
    height, width, channels = shape
    return PHOTO_JUDGE if channels == 3 and height * width > 0.8 * DEFAULT_SIDE**2 else TRAINED_JUDGE


def suggest(shape: tuple[int, ...], examples: int, conditional: bool, given: Params) -> Settings:
    # With no label to hold it, a generator that is losing retreats to the images that are easiest to draw.
    outmatched = examples < FEW_IMAGES or not conditional
    side, chosen = min(shape[:2]), given.train.model_fields_set
    batch_size = given.train.batch_size if "batch_size" in chosen else 32 if outmatched else 64
    steps_per_pass = math.ceil(examples / batch_size)
    # Whoever sets the epochs means passes over the data.
    passes = given.train.passes if {"epochs", "passes"} & chosen else math.ceil(EPOCH_STEPS / steps_per_pass)
    steps = 8000 * (examples / 50_000) ** 0.2
    epochs = given.train.epochs if "epochs" in chosen else max(round(steps / (passes * steps_per_pass)), 3)
    augment = {"augment.shift": side // 8, "augment.cutout": side // 3}
    return {
        **(augment if outmatched else {}),
        "model.judge": suitable_judge(shape),
        "train.epochs": epochs,
        **({"train.passes": passes} if passes > 1 else {}),
        "train.batch_size": batch_size,
        "train.optimizer": "adam",
        "train.optimizer_options": {"beta_2": 0.99} if given.train.optimizer.startswith("adam") else {},
        "train.learning_rate": USUAL_RATE,
        "train.discriminator_rate": USUAL_DISCRIMINATOR_RATE,
        "train.momentum": 0.5,
        "train.weight_decay": 0.0,
        "train.schedule": "linear",
        "train.warmup": 0.02,
        "train.patience": epochs,  # a GAN often recovers, so this only keeps the best epoch
        "evaluate.metric": "frechet_distance",
    }
