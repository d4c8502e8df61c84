"""The half of autoencoding that needs no Keras."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gradbook.analysis.drift import Signal
from gradbook.data.reading import images_alone, read_examples, survey_examples
from gradbook.errors import GradbookError, suggestion
from gradbook.features.flat_rows import OneArray
from gradbook.params.loading import with_changes
from gradbook.params.user_code import UserCode
from gradbook.tasks.autoencoding import defaults
from gradbook.tasks.by_column import account, shape_keys
from gradbook.tasks.keys import PARTS, SPLITTING, dotted, refusal
from gradbook.tasks.task import Decisions, Scorer, Settings, Task
from gradbook.tasks.watching import Watched, input_signals

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

USUAL_SHARE = 0.99  # of dev has an anomaly score below the threshold
TINY = 1e-12
_HIDDEN = ("units", "activation", "dropout", "dropout_kind")
SHAPING = {"linear": (), "mlp": _HIDDEN, "convnet": ("channels", *_HIDDEN)}  # the keys that each heeds


class Autoencoding(Task):
    """Predictions are each row's `code`, its mean squared `error`, and the position of its `worst` value."""

    preprocessing: OneArray
    preprocessing_type = OneArray
    keys = (
        SPLITTING
        | PARTS
        | dotted("data", "image_size image_channels manual_dir media target label_map")
        | dotted("data", "sheet encoding delimiter header decimal date_order missing columns label_separator")
        | dotted("split", "time repeats")
        | dotted("augment", "noise masking")
        | dotted("model", "architecture channels units code_size")
        | dotted("train", "batch_growth")
    )
    metrics: ClassVar = {"rmse": False, "loss": False}
    offers = Task.offers | {"export", "drift"}

    def __init__(self, preprocessing: OneArray) -> None:
        super().__init__(preprocessing)
        (self.feature,) = preprocessing.features

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        examples, params = survey_examples(params, given, needs_labels=False)
        unusable = _unusable(examples)
        if "columns" in examples.settings and 0 < len(unusable) < len(examples.inputs):
            columns = {
                name: "ignore" if name in unusable else kind for name, kind in params.data.columns.items()
            }
            examples, params = survey_examples(with_changes(params, {"data.columns": columns}), {}, False)
        return _reconstructible(examples), params

    def suggest(self, params: Params, train: Examples) -> Settings:
        return defaults.suggest(params, self.feature, len(train)) | shape_keys(self.preprocessing)

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        for label, text in account(self.preprocessing, params):
            yield ("labels", f"{text}; they only colour the map") if label == "target" else (label, text)
        if ignored := [str(name) for name, kind in params.data.columns.items() if kind == "ignore"]:
            yield "ignored", ", ".join(ignored)
        yield "code", f"{params.model.code_size} numbers for {math.prod(self.feature.shape):,} values"

    @classmethod
    def read(cls, params: Params) -> Examples:
        return _reconstructible(read_examples(params, needs_labels=False))

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        """Without regard to any labels, so that they change nothing but the map's colours."""
        splits = super().split(replace(examples, targets={}), params)
        parts = {
            name: replace(part, examples=replace(part.examples, targets=examples.targets))
            for name, part in splits.parts.items()
        }
        return replace(splits, parts=parts)

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        known = {name: kind for name, kind in train.targets.items() if train.column(name).notna().any()}
        return super().fit(replace(train, targets=known), params)

    def validate(self, params: Params) -> None:
        super().validate(params)
        model, name = params.model, defaults.architecture_for(params, self.feature)
        fitting = [each for each in SHAPING if each != "convnet" or self.feature.kind == "image"]
        if name not in fitting or UserCode.of(model.architecture).arguments:
            raise GradbookError(
                f'params.yaml: model.architecture "{name}" is no autoencoder for this data. '
                f"{suggestion(name, fitting)}"
            )
        for key in model.changed(*sorted({*SHAPING["convnet"]} - {*SHAPING[name]})):
            if getattr(model, key):
                raise refusal(f"model.{key}", f"{name} has no use for it")
        if model.code_size >= (values := math.prod(self.feature.shape)):
            raise GradbookError(
                f"params.yaml: model.code_size is {model.code_size}, but an example has {values} values, "
                f"which the network would just copy. {'Lower it' if values > 1 else 'Add columns'}."
            )

    def overfit_rows(self, train: Arrays, count: int, params: Params) -> np.ndarray:
        """No more than a linear network could hold."""
        return super().overfit_rows(train, min(count, params.model.code_size + 1), params)

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.autoencoding.learner import AutoencodingLearner

        return AutoencodingLearner(self.feature, params)

    def decide(self, dev: Arrays, outputs: Arrays, params: Params) -> Decisions:
        return {"threshold": float(np.quantile(outputs["error"], USUAL_SHARE))}

    def predictions(self, outputs: Arrays, decisions: Decisions | None = None) -> dict[str, Any]:
        if not decisions:
            return dict(outputs)
        error, threshold = outputs["error"], decisions["threshold"]
        return {**outputs, "is_anomaly": error > threshold, "doubt": error / (error + threshold + TINY)}

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        loss = float(predictions["error"].mean(dtype=np.float64))
        return {"loss": loss, "rmse": math.sqrt(loss)}

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        name = self.metric(params)[0]
        return lambda rows: self.scores({}, {"error": predictions["error"][rows]}, params)[name]

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.autoencoding.diagnosing import AutoencodingDiagnostics

        return AutoencodingDiagnostics(self, params)

    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """`prediction` (usual or anomaly), `anomaly_score`, a table's `worst_column`, and `code_0`, ..."""
        import pandas as pd

        columns = {
            "prediction": np.where(predictions["is_anomaly"], "anomaly", "usual"),
            "anomaly_score": predictions["error"],
        }
        if self.feature.kind != "image":
            columns["worst_column"] = np.array(self.feature.columns)[predictions["worst"]]
        return pd.DataFrame(columns).join(pd.DataFrame(predictions["code"]).add_prefix("code_"))

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        signals = input_signals(*self.preprocessing.by_column(arrays)) | {
            "anomaly_score": Signal(np.log(predictions["error"] + TINY)),  # or rounding would erase it
            "prediction": Signal(predictions["is_anomaly"].astype(int), ("usual", "anomaly")),
        }
        return Watched(signals, predictions["doubt"])


def _unusable(examples: Examples) -> list[str]:
    return [name for name, kind in examples.inputs.items() if kind in ("text", "audio")]


def _reconstructible(examples: Examples) -> Examples:
    if "image" in examples.inputs.values():
        return images_alone(examples, "autoencoding")
    for name in _unusable(examples):
        raise GradbookError(
            f'autoencoding takes images, or a table of numbers, dates and categories, but "{name}" is '
            f"{examples.inputs[name]}. If it is a column, set it to `ignore` in data.columns."
        )
    return examples
