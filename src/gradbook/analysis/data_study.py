"""All that can be learnt of labelled data without the network: baselines, leaks and shifts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from gradbook.analysis import leaks
from gradbook.analysis.baselines import BASELINES, MOST_BOOSTED, baseline_outputs, out_of_fold_outputs
from gradbook.analysis.columns import is_table, table_columns, without_columns
from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.stored import Stored, studied_rows
from gradbook.analysis.vectors import Vectors, fit_vectorizer
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.features.schema import Feature, Target

COLUMN_ROWS = 4000
STRONG = 0.4  # of the error of knowing nothing: a column that leaves more gives nothing away
DECISIVE = 0.02


def study_data(prepared: Prepared, features: Sequence[Feature], targets: Sequence[Target]) -> Stored:
    """Arrays: each baseline's outputs on dev, and `second_opinion`: the judge's, out of fold, on train."""
    train = take_rows(prepared.arrays("train"), studied_rows(prepared.arrays("train")))
    study = Stored(prepared.summary["fingerprint"])
    # Small fits gain nothing from threads, and one thread gives the same bytes on any number of cores.
    with threadpool_limits(1):
        vectorize = fit_vectorizer(features, train)
        seen, dev = vectorize(train), vectorize(prepared.arrays("dev"))
        judge, shift = _best_judge(features, targets), shift_auc(prepared, features)
        # The judge's dev error only measures a shift.
        for name in [*BASELINES, judge] if shift else BASELINES:
            study.arrays[name] = {
                target.name: baseline_outputs(name, target, seen, train[target.name], dev)
                for target in targets
            }
        study.arrays["second_opinion"] = {
            target.name: out_of_fold_outputs(judge, target, seen, train[target.name]) for target in targets
        }
        study.summary = {
            "baselines": list(BASELINES),
            "judge": judge,
            "shift_auc": shift,
            "twins": _twins(prepared, features, train, seen, dev),
            "telling_columns": [
                column for target in targets for column in _telling_columns(features, target, train)
            ],
        }
    return study


def _best_judge(features: Sequence[Feature], targets: Sequence[Target]) -> str:
    """The quick model that usually does best on this kind of input."""
    kinds = {feature.kind for feature in features}
    if kinds <= {"image", "audio"}:
        return "neighbours"
    has_many_classes = any(len(target.classes) > MOST_BOOSTED for target in targets)
    return "cautious_linear" if "text" in kinds or has_many_classes else "blend"


def shift_auc(prepared: Prepared, features: Sequence[Feature]) -> float | None:
    """Whatever was fitted on train suits train best, which must not pass for a difference in the data."""
    kinds = {feature.kind for feature in features}
    has_train_dev = prepared.summary["splits"]["train_dev"]["examples"] >= 100
    if "text" in kinds and not has_train_dev:
        return None
    source = "train_dev" if has_train_dev and kinds & {"text", "categories"} else "train"
    sides = [prepared.arrays(split) for split in (source, "dev")]
    count = min(*map(count_rows, sides), leaks.QUERIES)
    if count < 30:
        return None
    pooled = {
        name: np.concatenate([side[name][fixed_sample(count_rows(side), count)] for side in sides])
        for name in sides[0]
    }
    return leaks.separability(fit_vectorizer(features, pooled)(pooled).compact, np.repeat([0, 1], count))


def _twins(
    prepared: Prepared, features: Sequence[Feature], train: Arrays, seen: Vectors, dev: Vectors
) -> dict[str, Any]:
    """Dev examples that are nearly copies of training examples."""
    # Rows of a table have few dimensions, so some lie close together by chance.
    rows, twins, searched = leaks.near_duplicates(seen, dev, ratio=0.03 if is_table(features) else 0.35)
    inexact = prepared.arrays("dev")["example_hash"][rows] != train["example_hash"][twins]
    if prepared.summary["natural_repeats"]:
        inexact[:] = False
    pairs = zip(rows[inexact], studied_rows(prepared.arrays("train"))[twins[inexact]], strict=True)
    return {"searched": searched, "pairs": [[int(row), int(twin)] for row, twin in pairs]}


def _telling_columns(features: Sequence[Feature], target: Target, train: Arrays) -> list[dict[str, Any]]:
    """Columns that alone predict the target almost perfectly, or far better than all the rest together."""
    train = take_rows(train, fixed_sample(len(train[target.name]), COLUMN_ROWS))
    columns, truth = table_columns(features, train), train[target.name]
    has_other_inputs = len(columns) > 1 or not is_table(features)
    if not has_other_inputs or len(truth) < 50:
        return []
    if target.kind == "labels":
        return [
            column
            for position, label in enumerate(target.classes)
            if min((truth[:, position] == 1).sum(), (truth[:, position] == 0).sum()) >= 20
            for column in _telling_columns(
                features,
                Target(target.name, "class", f"{target.column}: {label}", ("no", "yes")),
                {**train, target.name: truth[:, position]},
            )
        ]
    alone = {column: leaks.column_alone(target, values, truth) for column, values in columns.items()}
    strong = sorted((column for column in alone if alone[column] < STRONG), key=alone.__getitem__)
    telling = []
    for count, column in enumerate(strong[:3], start=1):
        rest = _error_without(strong[:count], features, target, train)
        if alone[column] < DECISIVE or (count == 1 and alone[column] < rest / 2 and rest < 0.95):
            telling.append({"column": column, "target": target.column, "alone": alone[column], "rest": rest})
    return telling


def _error_without(columns: list[str], features: Sequence[Feature], target: Target, train: Arrays) -> float:
    blanked = without_columns(features, train, columns)
    vectors = fit_vectorizer(features, blanked)(blanked)
    outputs = out_of_fold_outputs(
        "boosted" if is_table(features) else _best_judge(features, [target]),
        target,
        vectors,
        train[target.name],
    )
    guesses = outputs if target.kind == "number" else special.softmax(outputs, axis=1)
    return leaks.error_left(target, train[target.name], guesses)
