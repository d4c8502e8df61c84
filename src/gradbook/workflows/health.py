"""The health of a network's layers under its own training loss."""

from typing import Any

import keras

from gradbook.analysis.probing import layer_health
from gradbook.data.prepared import Arrays, count_rows
from gradbook.tasks.learner import Learner


def learner_health(learner: Learner, model: keras.Model, train: Arrays) -> list[dict[str, Any]]:
    if (probed := learner.probed(model)) is None:
        return []
    update = learner.objective(model, train).updates[0]
    return layer_health(
        probed, learner.probed_rows(train), lambda batch: update.loss(batch).total / count_rows(batch)
    )
