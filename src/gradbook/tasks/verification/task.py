"""The half of verification that needs no Keras."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gradbook.data.identities import (
    SHOOT,
    SHOOT_FOLDER,
    has_shoot_folders,
    identities_of,
    is_in_folders,
    paired_identities,
    read_identities,
    split_identities,
    with_one_identity,
)
from gradbook.data.reading import read_source, survey_examples
from gradbook.features.identities import IDENTITY, ImagesByIdentity
from gradbook.params.loading import with_changes
from gradbook.tasks.by_column import shape_keys
from gradbook.tasks.task import Decisions, Scorer, Settings, Task
from gradbook.tasks.verification import defaults
from gradbook.tasks.verification.pairs import Comparisons, compared_rows
from gradbook.tasks.verification.thresholds import choose_thresholds
from gradbook.tasks.verification.validation import KEYS, check_keys
from gradbook.tasks.watching import Watched, input_signals

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

EMBEDDING = "embedding"
ACTIVE = "active_share"  # in history.csv: of the triplets or pairs that were formed, those that still teach


class Verification(Task):
    """Predictions are each image's `embedding` and, once it is chosen, the `threshold` for a pair."""

    preprocessing: ImagesByIdentity
    preprocessing_type = ImagesByIdentity
    keys = KEYS
    metrics: ClassVar = {"roc_auc": True, "one_shot_accuracy": True, "loss": False}
    offers = frozenset({"predict", "overfit", "enroll", "identify", "export", "drift", "rescore"})
    logged = ("loss", "roc_auc", "one_shot_accuracy")

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        source = read_source(params)
        if not is_in_folders(source):
            examples, params = survey_examples(params, given)
            return with_one_identity(examples), params
        if "split.group" not in given and has_shoot_folders(source):
            params = with_changes(params, {"split.group": SHOOT_FOLDER})
        return cls.read(params), params

    @classmethod
    def suggest_split(cls, examples: Examples, params: Params) -> Settings:
        return defaults.suggest_shares(len(paired_identities(examples)), params)

    def suggest_pretrained(self, params: Params, train: Examples) -> str | None:
        return defaults.suggest_pretrained(params, self.preprocessing.features[0], len(train))

    def suggest(self, params: Params, train: Examples) -> Settings:
        names, (image,) = identities_of(train), self.preprocessing.features
        self._told = f"{names.nunique():,} in train, such as {names.min()}; dev and test are strangers"
        return shape_keys(self.preprocessing) | defaults.suggest(params, image, len(train), names.nunique())

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        yield "identities", self._told
        size = params.data.image_size
        sides = [size, size] if isinstance(size, int) else size or []
        yield "image", " × ".join(map(str, [*sides, params.data.image_channels]))
        if params.split.group is not None:
            yield "shoots", "two images that split.group puts together are not scored as a pair"

    @classmethod
    def read(cls, params: Params) -> Examples:
        return read_identities(params)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        return split_identities(examples, params.split)

    def validate(self, params: Params) -> None:
        super().validate(params)
        check_keys(params, self.preprocessing.features)

    def overfit_rows(self, train: Arrays, count: int, params: Params) -> np.ndarray:
        """Four images each of the identities that have the most."""
        rows = np.unique(train["example_hash"], return_index=True)[1]
        identities = np.asarray(train[IDENTITY])[rows]
        largest = np.argsort(-np.bincount(identities), kind="stable")[: count // 4]
        return np.sort(np.concatenate([rows[identities == identity][:4] for identity in largest]))

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.verification.learner import VerificationLearner

        return VerificationLearner(self.preprocessing.features[0], params)

    def decide(self, dev: Arrays, outputs: Arrays, params: Params) -> Decisions:
        found = compare(dev, outputs)
        return {"thresholds": choose_thresholds(found.same.distances, found.different.distances)}

    def predictions(self, outputs: Arrays, decisions: Decisions | None = None) -> dict[str, Any]:
        chosen = (
            {"threshold": np.full(len(outputs[EMBEDDING]), decisions["thresholds"][0])} if decisions else {}
        )
        return {**outputs, **chosen}

    def scoring_keys(self, params: Params) -> frozenset[str]:
        return frozenset({"split.group"})  # which bars pairs, though dev stays the same

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        found = compare(arrays, predictions)
        weights = found.weights()
        scores = {name: getattr(found, name)(weights) for name in self.logged}
        if "threshold" in predictions:
            rejected = found.false_reject_rate(weights, predictions["threshold"][0])
            accepted = found.false_accept_rate(weights, predictions["threshold"][0])
            scores["accuracy"] = 1 - (rejected + accepted) / 2
            scores |= {"false_accept_rate": accepted, "false_reject_rate": rejected}
        return {name: float(value) for name, value in scores.items() if math.isfinite(value)}

    def metric_value(self, arrays: Arrays, predictions: Arrays, params: Params) -> float:
        return self.scorer(arrays, predictions, params)(np.arange(len(arrays[IDENTITY])))

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        found = compare(arrays, predictions)
        score: Callable[[np.ndarray], float] = getattr(found, self.metric(params)[0])
        return lambda rows: float(score(found.weights(rows)))

    def scored_rows(self, train: Arrays) -> np.ndarray:
        return np.sort(compared_rows(np.asarray(train[IDENTITY])))

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.verification.diagnosing import VerificationDiagnostics

        return VerificationDiagnostics(self, params)

    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """`embedding_0`, `embedding_1`, ...: a vector of length 1."""
        import pandas as pd

        return pd.DataFrame(predictions[EMBEDDING]).add_prefix(f"{EMBEDDING}_")

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        """An embedding alone is neither sure nor doubtful, so novelty ranks what to label."""
        return Watched(input_signals(self.preprocessing, arrays))


def compare(arrays: Arrays, predictions: Arrays) -> Comparisons:
    return Comparisons(predictions[EMBEDDING], arrays[IDENTITY], arrays[SHOOT])
