"""From prepared arrays back to the columns of the user's table."""

from collections.abc import Sequence

import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.features.schema import Feature

TABLE_KINDS = ("numbers", "categories")


def is_table(features: Sequence[Feature]) -> bool:
    return all(feature.kind in TABLE_KINDS for feature in features)


def table_columns(features: Sequence[Feature], arrays: Arrays) -> dict[str, np.ndarray]:
    """The (rows, positions) that each number, date and category column became."""
    columns: dict[str, list[np.ndarray]] = {}
    for feature in features:
        if feature.kind in TABLE_KINDS:
            for column, values in zip(feature.columns, np.asarray(arrays[feature.name]).T, strict=True):
                columns.setdefault(column, []).append(values)
    return {column: np.stack(values, axis=1) for column, values in columns.items()}


def without_columns(features: Sequence[Feature], arrays: Arrays, columns: Sequence[str]) -> Arrays:
    """`arrays`, with those columns the same in every row."""
    tables = [feature for feature in features if feature.kind in TABLE_KINDS]
    return {**arrays, **{each.name: arrays[each.name] * ~np.isin(each.columns, columns) for each in tables}}
