"""The half of classification and regression that needs no Keras."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.analysis.scores import LOWER_IS_BETTER, mean_of_defined
from gradbook.data.prepared import Arrays
from gradbook.errors import GradbookError, suggestion
from gradbook.features.by_column import ByColumn
from gradbook.params.data import SharedData, SplitParams
from gradbook.params.encoders import EncoderModel
from gradbook.params.model import SharedAugment, SharedModel
from gradbook.params.train import SharedTrain
from gradbook.params.user_code import UserCode
from gradbook.tasks.keys import dotted, keys_of, refuse_unheeded
from gradbook.tasks.supervised.heads import Head, RowScore, head_for
from gradbook.tasks.supervised.unlabelled import check_pseudo_labels, pseudo_label_recipe
from gradbook.tasks.supervised.user_metric import UserMetric
from gradbook.tasks.supervised.validation import refuse_ignored_keys
from gradbook.tasks.supervised.watching import watch_answers
from gradbook.tasks.task import Decisions, Scorer, Settings, Task
from gradbook.tasks.watching import Watched, input_signals

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner


class Supervised(Task):
    """One head per target.

    With several, each score is given as `<column>/<score>`, and under its plain name as the mean over the
    targets that have it. `loss` is their sum, as in training.
    """

    keys = (
        keys_of("data", SharedData)
        | dotted("split", SplitParams.model_fields)
        | keys_of("augment", SharedAugment)
        | keys_of("model", SharedModel, EncoderModel)
        | keys_of("train", SharedTrain)
    )
    offers = Task.offers | {"explain", "attack", "export", "drift", "rescore"}
    preprocessing: ByColumn
    preprocessing_type = ByColumn

    def __init__(self, preprocessing: ByColumn) -> None:
        super().__init__(preprocessing)
        self.heads = [head_for(target) for target in preprocessing.targets]
        self._user_metrics: dict[str, UserMetric] = {}

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        from gradbook.data.reading import survey_examples

        return survey_examples(params, given)

    def suggest_pretrained(self, params: Params, train: Examples) -> str | None:
        from gradbook.tasks.supervised.defaults import suggest_pretrained

        return suggest_pretrained(params, self.preprocessing, len(train))

    def suggest(self, params: Params, train: Examples) -> Settings:
        from gradbook.tasks.by_column import shape_keys
        from gradbook.tasks.supervised.defaults import suggest
        from gradbook.tasks.supervised.precautions import metric_for_rare_classes, without_idle_columns

        features, targets = self.preprocessing.features, self.preprocessing.targets
        return {
            **suggest(features, targets, len(train), params),
            **shape_keys(self.preprocessing),
            **metric_for_rare_classes(train),
            **without_idle_columns(self.preprocessing, train, params),
        }

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        from gradbook.tasks.by_column import account

        yield from account(self.preprocessing, params)
        yield "metric", self._metric_name(params)

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.data.reading import read_examples

        return read_examples(params)

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        answers = watch_answers(self.preprocessing.targets, predictions)
        return Watched(input_signals(self.preprocessing, arrays) | answers.signals, answers.doubt)

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.supervised.learner import SupervisedLearner

        return SupervisedLearner(self.preprocessing.features, self.heads, params)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.supervised.diagnosing import SupervisedDiagnostics

        return SupervisedDiagnostics(self, params)

    def validate(self, params: Params) -> None:
        refuse_unheeded(params, self.keys)
        refuse_ignored_keys(params, self.preprocessing.features, self.heads)
        self._metric_name(params)

    def metric(self, params: Params) -> tuple[str, bool]:
        name = self._metric_name(params)
        if code := _metric_code(params):
            return name, self._user_metric(code, self.heads[0], params).higher_is_better
        return name, name.rpartition("/")[2] not in LOWER_IS_BETTER

    def decide(self, dev: Arrays, outputs: Arrays, params: Params) -> Decisions:
        return {
            head.name: head.decide(np.asarray(dev[head.name]), outputs[head.name], params.model)
            for head in self.heads
        }

    def predictions(self, outputs: Arrays, decisions: Decisions | None = None) -> dict[str, Any]:
        """Per target: `<name>` (the answer), `<name>_logits` and, for classes, `<name>_probabilities`."""
        arrays = {}
        for head in self.heads:
            arrays.update(head.predict(outputs[head.name], (decisions or {}).get(head.name, {})))
        return arrays

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        chosen = self._metric_name(params).rpartition("/")[2]
        overall, by_target = {}, {}
        for name in dict.fromkeys([*(name for head in self.heads for name in head.reported), chosen]):
            scorers = self._scorers(name, arrays, predictions, params)
            values = {column: score(slice(None)) for column, score in scorers.items()}
            overall[name] = _overall(name, values)
            by_target.update({f"{column}/{name}": value for column, value in values.items()})
        scores = overall | by_target if len(self.heads) > 1 else overall
        return {name: float(value) for name, value in scores.items() if np.isfinite(value)}

    def metric_value(self, arrays: Arrays, predictions: Arrays, params: Params) -> float:
        """NaN where these rows leave it undefined, as one class alone does `roc_auc`."""
        return self._metric_scorer(arrays, predictions, params)(slice(None))

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        return self._metric_scorer(arrays, predictions, params)

    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """`prediction` and `probability_<class>`; with several targets, each led by `<column>/`."""
        import pandas as pd

        columns, separator = {}, self.preprocessing.settings.get("label_separator", ";")
        for head in self.heads:
            prefix = f"{head.target.column}/" if len(self.heads) > 1 else ""
            decoded = head.decode(predictions, separator)
            columns.update({prefix + name: values for name, values in decoded.items()})
        return pd.DataFrame(columns)

    def _metric_name(self, params: Params) -> str:
        if code := _metric_code(params):
            name = code.name.partition(":")[2]
            taken = any(name in head.reported + head.optional for head in self.heads)
            return f"custom_{name}" if taken else name
        if params.evaluate.metric is None:
            return self.heads[0].default_metric if len(self.heads) == 1 else "loss"
        name = UserCode.of(params.evaluate.metric).name
        pairs = [
            (head.target.column, score) for head in self.heads for score in head.reported + head.optional
        ]
        choices = dict.fromkeys(score for _, score in pairs)
        if len(self.heads) > 1:
            choices.update(dict.fromkeys(f"{column}/{score}" for column, score in pairs))
        if name not in choices:
            raise GradbookError(
                f'params.yaml: evaluate.metric is "{name}", which is no score of this {params.task}. '
                f"{suggestion(name, choices)}"
            )
        return name

    def _metric_scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> RowScore:
        column, _, name = self._metric_name(params).rpartition("/")
        scorers = self._scorers(name, arrays, predictions, params)
        if column:
            return scorers[column]
        return lambda rows: _overall(name, {column: score(rows) for column, score in scorers.items()})

    def _scorers(self, name: str, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, RowScore]:
        """By column, for the targets that have this score."""
        code, scorers = _metric_code(params), {}
        for head in self.heads:
            truth = np.asarray(arrays[head.name])
            if name in head.reported + head.optional:
                scorers[head.target.column] = head.scorer(name, truth, predictions, params.model)
            elif code and name == self._metric_name(params):
                scorers[head.target.column] = self._user_metric(code, head, params).scorer(truth, predictions)
        return scorers

    def _user_metric(self, code: UserCode, head: Head, params: Params) -> UserMetric:
        positive = head.positive(params.model)
        key = repr((code, head.name, positive))
        if key not in self._user_metrics:
            self._user_metrics[key] = UserMetric(code, head, positive)
        return self._user_metrics[key]


class Classification(Supervised):
    """Binary, multi-class and multi-label."""

    keys = Supervised.keys | dotted("train", "pseudo_labels pseudo_confidence")

    def suggest(self, params: Params, train: Examples) -> Settings:
        recipe = super().suggest(params, train)
        return recipe | pseudo_label_recipe(recipe, self.preprocessing, params, len(train))

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        yield from super().account(params)
        if params.train.pseudo_labels:
            yield (
                "no label",
                "the network labels such rows itself, and learns from them (train.pseudo_labels)",
            )

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        from gradbook.data.unlabelled import with_unlabelled

        return with_unlabelled(super().split(examples, params), params.split)

    def validate(self, params: Params) -> None:
        super().validate(params)
        check_pseudo_labels(params, self.preprocessing)

    def learner(self, params: Params) -> Learner:
        if not params.train.pseudo_labels:
            return super().learner(params)
        from gradbook.tasks.supervised.pseudo_labels import PseudoLabelling

        return PseudoLabelling(self.preprocessing.features, self.heads, params)


class Regression(Supervised):
    """Numbers, in the user's units."""


def _metric_code(params: Params) -> UserCode | None:
    code = params.evaluate.metric and UserCode.of(params.evaluate.metric)
    return code if code and code.module else None


def _overall(name: str, by_target: dict[str, float]) -> float:
    defined = [value for value in by_target.values() if not np.isnan(value)]
    return sum(defined) if name == "loss" and defined else mean_of_defined(defined)
