"""The half of pretraining that needs no Keras."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from gradbook.errors import GradbookError
from gradbook.params.data import SharedData
from gradbook.tasks.keys import PARTS, dotted, keys_of, refusal, refuse_unheeded
from gradbook.tasks.network_keys import check_network
from gradbook.tasks.pretraining.recipe import VIEW_KEYS, recipe
from gradbook.tasks.task import Scorer, Settings
from gradbook.tasks.unlabelled_images import FromImagesAlone
from gradbook.tasks.watching import Watched, input_signals

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

FEWEST_LABELS = 100  # dev is drawn from the labelled rows, and fewer would leave it too small to judge by
CONTRASTED = 128  # images among whose views each seeks its twin, when a split is scored


class Pretraining(FromImagesAlone):
    """Labels, where there are any, only score the features. Dev and test are then a classifier's own."""

    keys = (
        keys_of("data", SharedData)
        | PARTS
        | dotted("split", "group stable time repeats production_train")
        | dotted("augment", VIEW_KEYS)
        | dotted("model", "architecture channels depth units skip_connections bottleneck whitening")
        | {"train.contrast_temperature"}
    )
    offers = frozenset({"predict", "export", "drift"})
    logged = ("loss", "match_accuracy", "neighbour_accuracy")
    most_scored = 3000

    @property
    def metrics(self) -> dict[str, bool]:  # type: ignore[override]
        probe = {"neighbour_accuracy": True} if self.preprocessing.targets else {}
        return probe | {"loss": False, "match_accuracy": True}

    def suggest(self, params: Params, train: Examples) -> Settings:
        from gradbook.tasks.by_column import shape_keys

        settings = recipe(self.preprocessing.features[0].shape, len(train)) | shape_keys(self.preprocessing)
        return settings | {"evaluate.metric": next(iter(self.metrics))}

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        from gradbook.tasks.by_column import account

        for label, text in account(self.preprocessing, params):
            yield ("probe", f"{text}; scored, never learnt") if label == "target" else (label, text)

    @staticmethod
    def usable(examples: Examples) -> Examples:
        """With the first target that is a class, if enough rows have it."""
        from gradbook.data.reading import images_alone
        from gradbook.data.unlabelled import set_unlabelled_aside

        examples = images_alone(examples, "pretraining")
        for name, kind in examples.targets.items():
            if kind == "class" and examples.column(name).count() >= FEWEST_LABELS:
                labelled = set_unlabelled_aside(replace(examples, targets={name: kind}))
                return replace(labelled, notes=examples.notes)  # none is lost: the rest join train
        if not examples.targets:
            return examples
        text = f"The labels are not used: a probe needs {FEWEST_LABELS} images that have one class each."
        return replace(examples, targets={}).with_notes({"kind": "unused_labels", "text": text, "count": 0})

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        from gradbook.data.unlabelled import with_unlabelled_in_train

        return with_unlabelled_in_train(super().split(examples, params), params.split)

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        if len(train) < 2:
            raise GradbookError("pretraining tells images apart, so train needs two at least. Add images.")
        return super().fit(train, params)

    def validate(self, params: Params) -> None:
        refuse_unheeded(params, self.keys)
        check_network(params, self.preprocessing.features)
        if params.augment.tint and self.preprocessing.features[0].shape[2] == 1:
            raise refusal("augment.tint", "the images are grey", ["augment.colour"])
        if not params.augment.changed(*VIEW_KEYS):
            raise GradbookError(
                "params.yaml: without augmentation an image's two views are the same, and pretraining has "
                "nothing to learn. Set augment.crop to 0.4."
            )
        if params.train.batch_size < 2 or params.train.strategy != "single":
            raise GradbookError(
                "params.yaml: pretraining compares each image with the rest of its batch, on one device. "
                "It needs a train.batch_size of 2 or more, and train.strategy single."
            )
        if params.evaluate.metric == "neighbour_accuracy" and not self.preprocessing.targets:
            raise GradbookError(
                f"params.yaml: evaluate.metric neighbour_accuracy needs {FEWEST_LABELS} labels. Use loss."
            )
        self.metric(params)

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.pretraining.learner import PretrainingLearner

        return PretrainingLearner(self.preprocessing.features[0], params)

    def scoring_keys(self, params: Params) -> frozenset[str]:
        """Views that differ less are easier to match, whatever the features are worth."""
        if self.metric(params)[0] == "neighbour_accuracy":
            return frozenset()
        return dotted("augment", VIEW_KEYS) | {"train.contrast_temperature"}

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        means = {name: _mean(values) for name, values in _by_row(arrays, predictions).items()}
        return {name: value for name, value in means.items() if np.isfinite(value)}

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        values = _by_row(arrays, predictions)[self.metric(params)[0]]
        return lambda rows: _mean(values[rows])

    def scored_rows(self, train: Arrays) -> np.ndarray:
        """Labelled ones first, for the probes. Rows lie in a random order."""
        lacking = train["target"] < 0 if "target" in train else np.zeros(len(train["image"]))
        return np.sort(np.argsort(lacking, kind="stable")[: self.most_scored])

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.pretraining.diagnosing import PretrainingDiagnostics

        return PretrainingDiagnostics(self, params)

    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """`feature_1`, `feature_2` and so on: what a network that starts from this one is given."""
        import pandas as pd

        features = predictions["features"]
        return pd.DataFrame(features, columns=[f"feature_{at + 1}" for at in range(features.shape[1])])

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        return Watched(input_signals(self.preprocessing, arrays))


def _by_row(arrays: Arrays, predictions: Arrays) -> dict[str, np.ndarray]:
    """Each score's value for each row, or NaN. A baseline may have only some."""
    values = {name: predictions[name] for name in ("loss", "match_accuracy") if name in predictions}
    if (answers := predictions.get("neighbour")) is not None:
        values["neighbour_accuracy"] = np.where(answers < 0, np.nan, answers == arrays["target"])
    return values


def _mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean(dtype=np.float64)) if len(defined) else np.nan
