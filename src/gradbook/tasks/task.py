"""The half of a task that needs no Keras: its data, decisions and scores.

Inputs, targets and predictions are all arrays with one row per example. Padded boxes and token
ids fit that as well as class probabilities do, so a stage can resample or slice any task's rows.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.errors import GradbookError, suggestion
from gradbook.params.user_code import UserCode
from gradbook.tasks.keys import refuse_unheeded

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    from PIL.Image import Image

    from gradbook.data.examples import Examples
    from gradbook.data.splits import Splits
    from gradbook.features.preprocessing import Preprocessing
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner
    from gradbook.tasks.watching import Watched

Decisions = dict[str, Any]
"""What is chosen on dev after training, such as thresholds and temperatures. Plain JSON."""
Settings = dict[str, Any]
"""Values of params, by dotted key."""
Scorer = Callable[[np.ndarray], float]
"""One score of the rows given, which may repeat. NaN where they leave it undefined."""


class Task(ABC):
    preprocessing_type: ClassVar[type[Preprocessing]]
    keys: ClassVar[frozenset[str]]  # the dotted keys that it heeds, beyond `keys.COMMON`
    metrics: ClassVar[Mapping[str, bool]]  # whether higher is better; the usual one first, and always `loss`
    offers: ClassVar[frozenset[str]] = frozenset({"predict", "overfit"})  # the commands that apply
    logged: ClassVar[tuple[str, ...]] = ("loss", "accuracy")  # dev scores for history.csv, beside the metric
    learns_labels: ClassVar[bool] = True  # then no network that starts from its model is scored on its train
    answers_images: ClassVar[bool] = False
    most_scored: ClassVar[int] = 200_000  # training examples that `evaluate` scores

    def __init__(self, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing

    # Starting a project

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        """Whether `init` may choose this task unasked: only for an unmistakable layout, and quickly."""
        return False

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        """`read` for `init`, with what was inferred on the way set in the params. The user's `given` wins."""
        return cls.read(params), params

    @classmethod
    def suggest_split(cls, examples: Examples, params: Params) -> Settings:
        from gradbook.data.shares import split_settings

        return split_settings(examples, params)

    def suggest_pretrained(self, params: Params, train: Examples) -> str | None:
        """A network to start from, where the user has set none. `init` then fits the task again."""
        return None

    @abstractmethod
    def suggest(self, params: Params, train: Examples) -> Settings:
        """The recipe that `init` writes. The user's own choices are in `params` already, and win."""

    @abstractmethod
    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        """What `init` tells of the data, as short labels and their texts."""

    # Preparing: these may read only `task`, `data`, `split` and `model.pretrained`

    @classmethod
    @abstractmethod
    def read(cls, params: Params) -> Examples:
        """The user's examples, not yet split or encoded."""

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        from gradbook.data.splits import split_examples
        from gradbook.tasks.learnt import without_learnt

        return without_learnt(split_examples(examples, params.split), params.model)

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        return cls(cls.preprocessing_type.fit(train, params))

    # Training

    def validate(self, params: Params) -> None:
        """Refuse keys and values that this task, on this data, would ignore."""
        refuse_unheeded(params, self.keys)
        self.metric(params)

    @abstractmethod
    def learner(self, params: Params) -> Learner:
        """The Keras half. Import it inside this method, so that other stages start fast."""

    def overfit_rows(self, train: Arrays, count: int, params: Params) -> np.ndarray:
        """The batch that `check` overfits. Equal inputs may have two labels, which nothing could fit."""
        return np.sort(np.unique(train["example_hash"], return_index=True)[1])[:count]

    def overfit_batch(self, train: Arrays, count: int, params: Params) -> Arrays:
        """Those rows, or pieces of them where whole ones would take too long."""
        return take_rows(train, self.overfit_rows(train, count, params))

    def decide(self, dev: Arrays, outputs: Arrays, params: Params) -> Decisions:
        """Choose on dev what turns the network's outputs into predictions."""
        return {}

    def predictions(self, outputs: Arrays, decisions: Decisions | None = None) -> dict[str, Any]:
        """Arrays of answers from `Learner.infer`'s outputs. None means before any choice on dev."""
        return dict(outputs)

    # Judging

    def metric(self, params: Params) -> tuple[str, bool]:
        """The name of the one score to optimize, and whether higher is better."""
        name = UserCode.of(params.evaluate.metric or next(iter(self.metrics))).name
        if name not in self.metrics:
            raise GradbookError(
                f'params.yaml: evaluate.metric is "{name}", which is no score of {params.task}. '
                f"{suggestion(name, self.metrics)}"
            )
        return name, self.metrics[name]

    def scoring_keys(self, params: Params) -> frozenset[str]:
        """The keys that change what the metric means, so that `search` and `compare` allow no change."""
        return frozenset()

    @abstractmethod
    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        """Every score that is defined on these rows, all finite, `loss` among them."""

    def metric_value(self, arrays: Arrays, predictions: Arrays, params: Params) -> float:
        """The one score that `params` names. NaN if undefined."""
        return self.scores(arrays, predictions, params).get(self.metric(params)[0], math.nan)

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        """`metric_value` for hundreds of resamples. A slow score works out each row's part once, here."""
        targets = {target.name: np.asarray(arrays[target.name]) for target in self.preprocessing.targets}
        return lambda rows: self.metric_value(take_rows(targets, rows), take_rows(predictions, rows), params)

    def scored_rows(self, train: Arrays) -> np.ndarray:
        """The rows of train that are scored, and whose predictions the report gets."""
        from gradbook.analysis.resampling import fixed_sample
        from gradbook.analysis.stored import studied_rows

        rows = studied_rows(train)
        return rows if len(rows) <= self.most_scored else fixed_sample(count_rows(train), self.most_scored)

    @abstractmethod
    def diagnostics(self, params: Params) -> Diagnostics:
        """The baselines, findings and pictures that apply to this task."""

    # Answering

    def require(self, feature: str) -> None:
        if feature not in self.offers:
            from gradbook.tasks import name_of, tasks_offering

            raise GradbookError(
                f"{feature} does not apply to {name_of(type(self))}. "
                f"It is for {', '.join(tasks_offering(feature))}."
            )

    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """A row for each of `predictions`, in the user's own labels and units, with a column `prediction`."""
        raise NotImplementedError

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """A row for each example, in order. `predict` takes encoded arrays, and gives `predictions`."""
        import pandas as pd

        chunks = [self.decode(predict(arrays)) for arrays in self.encoded_chunks(examples)]
        return pd.concat(chunks, ignore_index=True)

    def encoded_chunks(self, examples: Examples) -> Iterator[Arrays]:
        values = sum(math.prod(feature.shape) for feature in self.preprocessing.features)
        for rows in row_chunks(len(examples), values):
            yield self.preprocessing.encode(examples.take(rows))

    def answer_text(self, examples: Examples, answers: pd.DataFrame) -> str:
        """What `gradbook predict` prints."""
        from gradbook.data.spreadsheet import csv_text

        return csv_text(answers.assign(input=examples.origins())[["input", *answers.columns]])

    def answer_images(self, answers: pd.DataFrame) -> Iterator[Image]:
        """Under `answers_images`: one per example, which `predict` saves in place of printing."""
        raise NotImplementedError

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        """For a task that offers `drift`: what to compare between dev and new examples, targets aside."""
        raise NotImplementedError

    def drawings(self, examples: Examples, answers: pd.DataFrame) -> Iterator[Image]:
        """For a task that offers `draw`: each input with its answer drawn on it."""
        raise NotImplementedError
