"""From raw inputs to answers in the user's own labels and units."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples
from gradbook.params import Params, load_params
from gradbook.shipping.bundle import Bundle

if TYPE_CHECKING:
    import keras

CHUNK_VALUES = 2**25  # encoded at a time, so that memory does not grow with the number of inputs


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
        """One row per input, in order: `prediction`, and a calibrated `probability_<class>` for each class.

        `raw` is a DataFrame, paths (of tables, images, clips, texts or folders), arrays or strings.
        """
        answers = self.answer(self.read(raw))
        if isinstance(raw, pd.DataFrame | pd.Series) and len(raw) == len(answers):
            answers.index = raw.index  # so that assigning a column back pairs the right rows
        return answers

    def read(self, raw: Any) -> Examples:
        return self.bundle.task.preprocessing.read_raw(raw)

    def answer(self, examples: Examples) -> pd.DataFrame:
        task, model = self.bundle.task, self.model
        learner = task.learner(self.bundle.params)
        values = sum(int(np.prod(feature.shape)) for feature in task.preprocessing.features)
        size = max(CHUNK_VALUES // values, 1)
        chunks = []
        for start in range(0, max(len(examples), 1), size):
            outputs = learner.infer(
                model, task.preprocessing.encode(examples.take(slice(start, start + size)))
            )
            chunks.append(task.decode(task.predictions(outputs, self.bundle.decisions)))
        return pd.concat(chunks, ignore_index=True)


def _params_here() -> Params | None:
    """Only the project that the user is standing in may say what to import, never the bundle's own."""
    path = Path("params.yaml")
    return load_params(path) if path.is_file() else None
