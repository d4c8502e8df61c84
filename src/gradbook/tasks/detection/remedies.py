"""The changes to params.yaml that a detector's findings call for."""

from dataclasses import dataclass
from typing import Any

from gradbook.analysis.remedies import Remedies, Remedy
from gradbook.tasks.detection.recipe import USUAL_PRETRAINED


@dataclass(frozen=True)
class DetectionRemedies(Remedies):
    def for_bias(self) -> Remedy:
        if not self.is_frozen:
            return super().for_bias()
        return "Let the pretrained network learn. More data will not help.", {"model.fine_tune": "all"}

    def for_variance(self, can_pick_epoch: bool = True) -> Remedy:
        model, augment = self.params.model, self.params.augment
        more_data = "More labelled images are the surest cure."
        if not (model.pretrained or model.channels or model.depth or self.params.train.examples):
            transfer: dict[str, Any] = {"model.pretrained": USUAL_PRETRAINED, "model.fine_tune": "all"}
            return f"Start from a pretrained network. {more_data}", transfer
        if augment.rescale < 0.5 and not self.params.train.examples:
            stronger = {"augment.rescale": 0.5, "augment.colour": max(augment.colour, 0.25)}
            return f"Augment more, with augment.flip too if a mirror changes no class. {more_data}", stronger
        return super().for_variance(can_pick_epoch)
