"""The preprocessing of verification: an image, and a number for its identity."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from gradbook.features.by_column import ByColumn
from gradbook.features.targets import encode_target

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.params import Params

IDENTITY = "target"


class ImagesByIdentity(ByColumn):
    """It saves no names, so that a model does not carry a list of the people it was trained on."""

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        fitted = super().fit(train, params)
        return replace(fitted, targets=[replace(target, classes=()) for target in fitted.targets])

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        arrays, (target,) = super().encode(replace(examples, targets={})), self.targets
        if target.column in examples.targets:
            arrays[IDENTITY] = encode_target(
                replace(target, classes=examples.classes[target.column]), examples
            )
        return arrays
