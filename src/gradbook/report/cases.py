"""Single examples, for the page and for errors.csv, and the causes that the user gives them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from gradbook.analysis.breakdown import show_value
from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.text_table import read_text_table
from gradbook.data.spreadsheet import csv_text
from gradbook.errors import GradbookError
from gradbook.report.diagnosis import Diagnosis
from gradbook.report.figures import picture, thumbnail
from gradbook.tasks.diagnosing import Case

ERRORS_LISTED = 100
CASE_SIDE = 320


class Casebook:
    """Looks up what a case's example holds."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self._rows, self._arrays = cache(diagnosis.prepared.rows), cache(diagnosis.prepared.arrays)
        self._diagnosis, self._preprocessing = diagnosis, diagnosis.task.preprocessing

    def id(self, case: Case) -> str:
        """Stays with the example from run to run. The letter keeps a spreadsheet from reading a number."""
        return f"x{self._arrays(case.split)['example_hash'][case.row]:016x}"

    def origin(self, case: Case) -> str:
        return str(self._rows(case.split)["origin"].iloc[case.row])

    def values(self, cases: Sequence[Case]) -> list[dict[str, str]]:
        """Each case's inputs, by column."""
        found = {}
        for split in {case.split for case in cases}:
            table, rows = self._rows(split), [case.row for case in cases if case.split == split]
            names = [name for name in self._preprocessing.inputs if name in table]
            stored = [f"{name} (column)" if f"{name} (column)" in table else name for name in names]
            for row, values in zip(rows, table.iloc[rows][stored].to_numpy(object), strict=True):
                found[split, row] = dict(zip(names, map(show_value, values), strict=True))
        return [found[case.split, case.row] for case in cases]

    def pictures(self, case: Case) -> list[str]:
        if own := self._drawn(case):
            return [picture(pixels, CASE_SIDE) for pixels in own]
        features = [feature for feature in self._preprocessing.features if feature.kind in ("image", "audio")]
        return [
            thumbnail(self._arrays(case.split)[feature.name][case.row], feature.kind) for feature in features
        ]

    def is_drawn(self, case: Case) -> bool:
        return bool(self._drawn(case))

    def _drawn(self, case: Case) -> list[np.ndarray] | None:
        predictions = self._diagnosis.evaluation.arrays.get(case.split, {})
        return self._diagnosis.diagnostics.case_pictures(case, self._arrays(case.split), predictions)


def error_sample(errors: Sequence[Case]) -> list[Case]:
    """A fair sample rather than the most confident, so that each cause's share holds for all errors."""
    return [errors[index] for index in fixed_sample(len(errors), ERRORS_LISTED)]


def write_cases(path: Path, cases: Sequence[Case], book: Casebook) -> None:
    header = ["id", "cause", "split", "origin", "target", "label", "prediction", "confidence"]
    values = book.values(cases)
    inputs = [f"{name} (column)" if name in header else name for name in (values[0] if cases else ())]
    rows = [
        [
            book.id(case),
            "",
            case.split,
            book.origin(case),
            case.target,
            case.label,
            case.prediction,
            case.confidence and round(case.confidence, 4),
            *shown.values(),
        ]
        for case, shown in zip(cases, values, strict=True)
    ]
    path.write_text(csv_text(pd.DataFrame(rows, columns=header + inputs)), encoding="utf-8")


@dataclass(frozen=True)
class Tally:
    causes: list[tuple[str, int]]  # commonest first; an error may have several
    tagged: int  # that are still errors
    outdated: int  # tagged, but no longer errors


def tally_causes(path: Path, errors: Sequence[Case], book: Casebook) -> Tally:
    if not path.is_file():
        raise GradbookError(f"params.yaml: evaluate.error_tags names {path.name}, which does not exist.")
    table = read_text_table(path, known=("id", "cause"))
    if missing := [name for name in ("id", "cause") if name not in table]:
        raise GradbookError(
            f'{path.name} has no "{missing[0]}" column. Start from a copy of reports/errors.csv.'
        )
    tags: dict[str, set[str]] = {}
    for name, cell in zip(table["id"], table["cause"], strict=True):
        if causes := {cause.strip().casefold() for cause in cell.split(";")} - {""}:
            tags.setdefault(name, set()).update(causes)
    current = {book.id(case) for case in errors} & tags.keys()
    counts = Counter(cause for name in current for cause in tags[name])
    return Tally(
        sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])), len(current), len(tags) - len(current)
    )
