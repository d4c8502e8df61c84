"""How much a model of a table leans on each column."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd
from scipy import special

from gradbook.errors import GradbookError
from gradbook.explain.inputs import arranged
from gradbook.explain.probe import Probe
from gradbook.explain.taps import as_array


def column_importance(
    model: keras.Model,
    inputs: Any,
    labels: Any = None,
    columns: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    background: Any = None,
    repeats: int = 5,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """For each example and column, what is lost when the column takes another example's value.

    With `labels` that is the rise in loss, and its mean over examples is permutation importance:
    cross-entropy, or the squared error under `kind="number"`. Without, it is the fall in the log-odds
    of the model's own answer, or in its number. The other values come from `background`, or else
    from shuffling `inputs`, `repeats` times.

    `columns` names each position of the input, or of each input by its name. Positions with one name,
    such as a one-hot category, change together. An input with one name, such as an image, is one column.

    Reference: Breiman, Machine Learning, 2001.
    """
    if columns is None and isinstance(inputs, pd.DataFrame):
        columns = list(map(str, inputs.columns))
    probe = Probe(model, inputs, **options)
    donors = probe.arrays if background is None else arranged(model, background)[1]
    if repeats < 1 or (background is None and len(probe) < 2):
        raise GradbookError("Importance needs a repeat, and two examples or a `background` to draw from.")
    loss, places = _loss(probe, labels), _places(probe, columns)
    before, random = loss(probe.logits()), np.random.default_rng(seed)
    effects = {name: np.zeros(len(probe)) for name in places}
    for _ in range(repeats):
        rows = np.resize(random.permutation(len(donors[0])), len(probe))
        drawn = [array[rows] for array in donors]
        for name, masks in places.items():
            arrays = [
                np.where(masks[at], drawn[at], array) if at in masks else array
                for at, array in enumerate(probe.arrays)
            ]
            effects[name] += (loss(probe.logits(arrays=arrays)) - before) / repeats
    return pd.DataFrame(effects)


def _places(probe: Probe, columns: Any) -> dict[str, dict[int, np.ndarray]]:
    """For each column, its positions in each input that holds some of it."""
    by_input = columns if isinstance(columns, Mapping) else {probe.names[0]: columns}
    places: dict[str, dict[int, np.ndarray]] = {}
    for at, (name, array) in enumerate(zip(probe.names, probe.arrays, strict=True)):
        names, width = by_input.get(name), array.shape[1] if array.ndim == 2 else 1
        if names is None:
            prefix = f"{name} " if len(probe.arrays) > 1 else ""
            names = [f"{prefix}{position}" for position in range(width)] if width > 1 else [name]
        if len(names) not in (1, width):
            raise GradbookError(f"`columns` has {len(names)} names for an input of {width} columns.")
        for column in dict.fromkeys(names):
            places.setdefault(column, {})[at] = np.array([other == column for other in names])
    return places


def _loss(probe: Probe, labels: Any) -> Callable[[np.ndarray], np.ndarray]:
    """From logits to one value per example. A missing label is NaN for a number, and -1 among labels."""
    if labels is None or probe.kind == "class":
        ids = probe.classes(labels)

        def against(logits: np.ndarray) -> np.ndarray:
            odds = as_array(probe.log_odds(keras.ops.convert_to_tensor(logits), ids)).astype("float64")
            return -odds if labels is None else -special.log_expit(odds)

        return against
    truth = np.asarray(labels, "float64")
    if truth.size != len(probe) * probe.class_count:
        raise GradbookError(f"`labels` must hold {probe.class_count} for each of {len(probe)} examples.")
    truth = truth.reshape(len(probe), -1)
    if probe.kind == "number":
        return lambda outputs: np.mean((outputs - truth) ** 2, axis=1)
    return lambda logits: np.mean(-special.log_expit(np.where(truth == 1, logits, -logits)) * (truth >= 0), 1)
