"""From raw inputs to answers in the user's own labels and units."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples
from gradbook.errors import GradbookError
from gradbook.params import Params, load_params
from gradbook.shipping.bundle import Bundle

if TYPE_CHECKING:
    import keras

    from gradbook.shipping.drift import Drift
    from gradbook.shipping.gallery import Gallery


class Predictor:
    """The codecs, network and thresholds that `evaluate` scored, and so the same predictions."""

    def __init__(self, folder: Path) -> None:
        self.bundle = Bundle(folder)
        if self.bundle.summary["modules"]:
            self.bundle.project_params = _params_here()

    @property
    def model(self) -> keras.Model:
        """The network alone. It takes encoded arrays, and gives logits or standardized numbers."""
        return self.bundle.model

    def predict(self, raw: Any) -> pd.DataFrame:
        """One row per input, in order: `prediction`, and what the task adds, such as `probability_<class>`.

        `raw` is a DataFrame, paths (of tables, images, clips, texts or folders), arrays or strings.
        """
        answers = self.answer(self.read(raw))
        if isinstance(raw, pd.DataFrame | pd.Series) and len(raw) == len(answers):
            answers.index = raw.index  # so that assigning a column back pairs the right rows
        return answers

    def sample(
        self,
        count: int | None = None,
        *,
        class_name: str | int | None = None,
        prompt: str | None = None,
        temperature: float | None = None,
        length: int | None = None,
        seed: int = 0,
    ) -> list[str] | np.ndarray:
        """Generated texts, or images as bytes of (count, height, width, channels). A seed repeats them."""
        self.bundle.task.require("sample")
        limits = {
            "count": (count, 1),
            "length": (length, 1),
            "temperature": (temperature, 0),
            "seed": (seed, 0),
        }
        for name, (value, least) in limits.items():
            if value is not None and not least <= value < math.inf:
                raise GradbookError(f"The {name} is {value}, but it must be a number from {least} up.")
        learner = self.bundle.learner
        from gradbook.tasks.learner import Order

        wanted = None if class_name is None else str(class_name)
        return learner.sample(self.model, Order(count, seed, wanted, prompt, temperature, length))

    def drift(self, raw: Any) -> Drift:
        """How new inputs differ from dev, and which of them are most worth labelling."""
        self.bundle.task.require("drift")
        examples, _ = self.read(raw), self.model
        from gradbook.shipping.drift import measure_drift

        return measure_drift(self.bundle, examples)

    def encode(self, raw: Any) -> dict[str, np.ndarray]:
        """The arrays that `model` takes."""
        return self.bundle.task.preprocessing.encode_raw(raw)

    def gallery(self, path: str | os.PathLike[str] = "gallery.npz") -> Gallery:
        """For verification: the enrolled identities, to `enroll` more or `identify` images."""
        from gradbook.shipping.gallery import Gallery

        return Gallery(self, path)

    def read(self, raw: Any) -> Examples:
        self.bundle.task.require("predict")
        return self.bundle.task.preprocessing.read_raw(raw)

    def answer(self, examples: Examples) -> pd.DataFrame:
        task, decisions = self.bundle.task, self.bundle.decisions
        return task.answer(
            examples,
            lambda arrays: task.predictions(self.bundle.learner.infer(self.model, arrays), decisions),
        )


def _params_here() -> Params | None:
    """Only the project that the user is standing in may say what to import, never the bundle's own."""
    path = Path("params.yaml")
    return load_params(path) if path.is_file() else None
