"""The settings that `init` writes for detection: rules of the number and size of the images."""

from gradbook.features.boxes import BoxPreprocessing
from gradbook.params import Params
from gradbook.tasks.task import Settings

USUAL_PRETRAINED = "timm/resnet18.a1_in1k"


def suggest(params: Params, preprocessing: BoxPreprocessing, examples: int) -> Settings:
    image, model = preprocessing.image, params.model
    # Few images need more passes, though fewer steps in all.
    passes = (20 if model.pretrained else 50) * (200 / examples) ** 0.55
    settings = {
        "data.image_size": [image.height, image.width],
        "data.image_channels": image.channels,
        # A mirror may turn one class into another, as it does a sign to turn left.
        "augment.flip": len(preprocessing.classes) == 1,
        "augment.shift": min(image.height, image.width) // 8,
        "augment.rescale": 0.25,
        "augment.colour": 0.15,
        "model.dropout": 0.0,
        "train.epochs": min(max(round(passes), 8), 200),
        "train.batch_size": 4 if examples < 100 else 8 if examples < 2000 else 16,
        "train.learning_rate": 0.004,
        "train.weight_decay": 0.05,
        "train.schedule": "linear",
        "train.patience": None,  # the last epochs, at a low rate, place boxes best
        "evaluate.metric": "map50",
    }
    return settings | ({"model.trim": True, "model.fine_tune": 5} if model.pretrained else {})
