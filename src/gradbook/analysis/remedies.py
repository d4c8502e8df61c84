"""The change to params.yaml that each finding calls for.

Bias gets capacity or training and never more regularization; variance gets regularization and never capacity.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from gradbook.params import Params

Remedy = tuple[str, dict[str, Any]]
"""Advice in words, and params keys with their new values."""

AMPLE_WIDTHS = {"channels": 32, "units": 128, "embedding": 16}
AMPLE_VOCABULARY = 8000
USUAL_RATES = {"adam": 0.003, "adamw": 0.003, "rmsprop": 0.003, "muon": 0.003, "adagrad": 0.1}


@dataclass(frozen=True)
class Remedies:
    params: Params
    inputs: Collection[str]  # of image, audio, text and table
    heeded: Collection[str]  # the keys of `model` that this network uses
    can_augment: bool = True  # moving an image or speeding up a clip may change a number that it stands for
    image_side: int = 28

    @property
    def usual_rate(self) -> float:
        return USUAL_RATES.get(self.params.train.optimizer, 0.05)

    @property
    def is_frozen(self) -> bool:
        return bool(self.params.model.pretrained) and not self.params.model.fine_tune

    def for_bias(self) -> Remedy:
        model, train = self.params.model, self.params.train
        if self.is_frozen and train.learning_rate >= self.usual_rate / 10:
            tuning = {"model.fine_tune": 2, "train.optimizer": "adamw", "train.learning_rate": 0.003}
            return "Let the last layers of the pretrained network learn. More data will not help.", tuning
        changes: dict[str, Any] = {}
        steps = []
        if model.architecture == "linear":
            changes["model.architecture"] = "auto"
        for key, ample in AMPLE_WIDTHS.items():
            if key in self.heeded and (widths := getattr(model, key)):
                wider = [max(2 * width, ample) for width in ([widths] if key == "embedding" else widths)]
                changes[f"model.{key}"] = wider[0] if key == "embedding" else wider
        if "units" in self.heeded and model.units == [] and "channels" not in self.heeded:
            changes["model.units"] = [AMPLE_WIDTHS["units"]]
        if "text" in self.inputs and self.params.data.vocabulary < AMPLE_VOCABULARY:
            changes["data.vocabulary"] = AMPLE_VOCABULARY
        if model.activation == "linear":
            changes["model.activation"] = "relu"
        if changes:
            steps.append("use a larger network")
        if train.learning_rate < self.usual_rate / 10:
            changes["train.learning_rate"] = self.usual_rate
            steps.append("raise the learning rate")
        heavy = {
            "model.dropout": (model.dropout, 0.5),
            "train.weight_decay": (train.weight_decay, 1.0),
            "train.l1": (train.l1, 1.0),
            "train.l2": (train.l2, 10.0),
        }
        if lighter := {key: _tidy(value / 5) for key, (value, most) in heavy.items() if value > most}:
            changes |= lighter
            steps.append("ease what holds the weights back")
        changes["train.epochs"] = max(train.epochs * (2 if changes else 3), 5)
        steps.append("train for longer")
        return f"{_listed(steps)}. More data will not help.", changes

    def for_variance(self, can_pick_epoch: bool = True) -> Remedy:
        model, train, augment = self.params.model, self.params.train, self.params.augment
        changes: dict[str, Any] = {}
        if train.examples:
            return "Train on all the data that there is.", {"train.examples": None}
        # Augmentation would make a frozen backbone run at every step, rather than once.
        augmentable = self.inputs if self.can_augment and not self.is_frozen else ()
        if "image" in augmentable and not augment.shift:
            changes["augment.shift"] = max(1, self.image_side // 14)
        elif "image" in augmentable and not augment.rotation:
            changes["augment.rotation"] = 10.0
        if "audio" in augmentable and not augment.speed:
            changes["augment.speed"] = 0.1
        steps = ["augment the examples"] if changes else []
        if not changes:
            if model.dropout < 0.5:
                changes["model.dropout"] = _tidy(min(model.dropout + 0.2, 0.5))
            if train.weight_decay < 1:
                changes["train.weight_decay"] = _tidy(min(max(10 * train.weight_decay, 0.1), 1.0))
            steps += ["regularize more"] if changes else []
        if train.patience is None and can_pick_epoch:
            changes["train.patience"] = max(5, train.epochs * 3 // 4)  # the rate falls, so gains come late
            steps.append("stop at the best epoch")
        more_data = "More training data is the surest cure."
        return f"{_listed(steps)}. {more_data}" if steps else more_data, changes

    def for_high_rate(self) -> Remedy:
        train = self.params.train
        changes: dict[str, Any] = {
            "train.learning_rate": _tidy(min(train.learning_rate / 3, self.usual_rate))
        }
        if not train.warmup:
            changes["train.warmup"] = 0.1
        return "Lower the learning rate before changing anything else.", changes

    def for_stuck_units(self) -> Remedy:
        model = self.params.model
        changes: dict[str, Any] = {}
        if "activation" in self.heeded and model.activation in ("relu", "sigmoid", "tanh"):
            changes["model.activation"] = "leaky_relu" if model.activation == "relu" else "relu"
        if "normalization" in self.heeded and model.normalization in (None, "none"):
            changes["model.normalization"] = "batch"
        if not model.initializer.startswith("he"):
            changes["model.initializer"] = "he"
        return (
            "Keep the signal alive with normalization, He initialization and units that do not stick.",
            changes,
        )


def _tidy(value: float) -> float:
    return float(f"{value:.2g}")


def _listed(steps: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(steps[:-1]), steps[-1]])).capitalize()
