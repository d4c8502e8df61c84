"""What `init` changes after a look at the training rows: the metric for a rare class, and idle columns."""

from dataclasses import replace

from gradbook.analysis.columns import TABLE_KINDS
from gradbook.analysis.data_findings import RARE
from gradbook.data.examples import Examples
from gradbook.features.by_column import ByColumn
from gradbook.params import Params
from gradbook.tasks.task import Settings

MANY_VALUES = 100
FEW_ROWS = 100  # a value
TESTED_ROWS = 200_000


def metric_for_rare_classes(train: Examples) -> Settings:
    """Where one class dwarfs all the others, always naming it is accurate, and so is every epoch."""
    if list(train.targets.values()) != ["class"]:
        return {}
    counts = train.column(next(iter(train.targets))).value_counts()
    return {"evaluate.metric": "macro_f1"} if counts.max() >= RARE * (counts.sum() - counts.max()) else {}


def without_idle_columns(preprocessing: ByColumn, train: Examples, params: Params) -> Settings:
    """Only a column of many rare values does such harm, and only one whose kind the user did not give."""
    suspects = [
        name
        for name in train.settings.get("inferred", ())
        if train.inputs.get(name) == "category"
        and train.column(name).value_counts().between(2, FEW_ROWS).sum() >= MANY_VALUES
    ]
    if not suspects or len(suspects) == len(train.inputs):
        return {}
    from gradbook.analysis.idle_categories import idle_categories  # scikit-learn is slow to import

    table = replace(
        preprocessing,
        codecs={name: codec for name, codec in preprocessing.codecs.items() if name in TABLE_KINDS},
    )
    idle = idle_categories(
        suspects, table.features, table.targets, table.encode(train.take(slice(TESTED_ROWS)))
    )
    return {"data.columns": {**params.data.columns, **dict.fromkeys(idle, "ignore")}} if idle else {}
