"""The settings that `init` writes for autoencoding."""

import math

from gradbook.features.schema import Feature
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.tasks.recipes import batch_size_for
from gradbook.tasks.task import Settings

DENSE_VALUES = 32 * 32  # up to here, dense layers reconstruct an image better for the time that they take


def architecture_for(params: Params, feature: Feature) -> str:
    if (name := UserCode.of(params.model.architecture).name) != "auto":
        return name
    return "convnet" if feature.kind == "image" and math.prod(feature.shape) > DENSE_VALUES else "mlp"


def usual_units(architecture: str, feature: Feature) -> list[int]:
    if architecture != "mlp":
        return []
    return [512, 256] if math.prod(feature.shape) > 128 else [128, 64]


def suggest(params: Params, feature: Feature, examples: int) -> Settings:
    architecture, values = architecture_for(params, feature), math.prod(feature.shape)
    batch_size = batch_size_for(0.6 * examples**0.5, most=256)
    # A linear network's steps are cheap, and it needs many to part components of nearly equal variance.
    steps = {"linear": 30_000, "convnet": 1500}.get(architecture, 4000)
    epochs = min(max(round(steps * batch_size / examples), 3), 100)
    # With as many numbers as a table has columns, the network would only copy them, anomalies too.
    code_size = values // 16 if feature.kind == "image" else len(set(feature.columns)) // 3
    settings: Settings = {
        "model.architecture": architecture,
        "model.code_size": min(max(code_size, 2), 32, max(values - 1, 1), max(examples // 4, 1)),
        "model.dropout": 0.0,
        "model.normalization": "batch" if architecture == "convnet" else "none",
        "train.epochs": epochs,
        "train.batch_size": batch_size,
        "train.learning_rate": 0.002,
        "train.weight_decay": 0.0 if architecture == "linear" else 0.01,
        "train.schedule": "linear",
        "train.patience": max(5, epochs // 2),  # every value of every row is scored, so a small dev will do
        "evaluate.metric": "rmse",
    }
    if architecture == "linear":
        return settings | {"train.learning_rate": 0.004, "train.precision": "float32", "train.patience": None}
    units = usual_units(architecture, feature)
    return settings | {"model.activation": "silu"} | ({"model.units": units} if units else {})
