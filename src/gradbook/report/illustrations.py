"""The heat maps and augmented examples that `evaluate` stored, as pictures for the page."""

from collections.abc import Sequence

import numpy as np

from gradbook.report.diagnosis import Diagnosis
from gradbook.report.figures import thumbnail
from gradbook.report.pictures import captions, overlay
from gradbook.tasks.diagnosing import Case


def heat_pictures(diagnosis: Diagnosis, errors: Sequence[Case]) -> dict[int, list[str]]:
    """By position in `errors`: Grad-CAM for the prediction, and for the label."""
    if not (stored := diagnosis.evaluation.arrays.get("error_heat")):
        return {}
    images = diagnosis.dev[_image_name(diagnosis)]
    return {
        at: [thumbnail(overlay(images[errors[at].row], heat), "image") for heat in pair]
        for at, pair in zip(stored["cases"].tolist(), stored["maps"], strict=True)
    }


def augmented_strips(diagnosis: Diagnosis) -> list[tuple[str, list[str]]]:
    """For each example, its label, and the original followed by its draws."""
    if not (stored := diagnosis.evaluation.arrays.get("augmented")):
        return []
    train, target = diagnosis.prepared.arrays("train"), diagnosis.task.preprocessing.targets[0]
    originals = train[_image_name(diagnosis)][stored["rows"]]
    strips = np.concatenate([originals[:, None], stored["images"]], axis=1)
    return [
        (label, [thumbnail(image, "image") for image in strip])
        for label, strip in zip(captions(target, train[target.name][stored["rows"]]), strips, strict=True)
    ]


def _image_name(diagnosis: Diagnosis) -> str:
    return next(feature.name for feature in diagnosis.task.preprocessing.features if feature.kind == "image")
