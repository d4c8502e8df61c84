"""The part that each column of a table plays: target, input, or left out."""

import re

from gradbook.data.columns import Column
from gradbook.data.examples import MEDIA_KINDS, Note, TargetKind
from gradbook.data.naming import find_column, split_named, tidy_name
from gradbook.data.sheets import Sheet
from gradbook.errors import GradbookError
from gradbook.params import Params

LEFT_OUT = ("identifier", "ignore")
_TARGET_NAMES = ("label", "labels", "target", "class", "y")
_TARGET_KINDS: dict[str, TargetKind] = {
    "category": "class",
    "boolean": "class",
    "labels": "labels",
    "number": "number",
}
MOST_NUMBERED_CLASSES = 20  # whole numbers with more values than this are taken as a quantity


class Roles:
    """Kinds come from `data.columns`. The rest are inferred as each column is read."""

    def __init__(self, sheet: Sheet, params: Params, needs_labels: bool = True) -> None:
        self.sheet, self.params = sheet, params
        self._task_decides = needs_labels and "task" in params.model_fields_set
        names = list(sheet.columns)
        self.targets = _targets(sheet, params, needs_labels)
        self._kinds: dict[str, str] = {
            str(name) if name in sheet.columns else find_column(name, names, "data.columns"): kind
            for name, kind in params.data.columns.items()
        }
        self._reasons: dict[str, str] = {}
        self.inferred: set[str] = set()  # the inputs whose kind `data.columns` does not give
        self.label_separator: str | None = None  # if inferred
        self.time = None if params.split.time is None else find_column(params.split.time, names, "split.time")
        self.split_column = next((name for name in names if self._names_splits(name)), None)
        if self.split_column:
            self._leave_out(self.split_column, "it gives the split")
        if params.split.group is not None and not is_pattern(params.split.group, names):
            self._leave_out(find_column(params.split.group, names, "split.group"), "split.group")

    def kind_to_read(self, column: Column) -> str:
        name = column.name
        if name in self.targets:
            kind = self._kinds[name] = self._kinds.get(name) or self._infer_target(column)
            if kind not in _TARGET_KINDS:
                raise GradbookError(
                    f'data.columns: the target "{name}" must be a category, labels or a number.'
                )
            if kind == "labels":
                self.label_separator = self._separator_in(column) or self.label_separator
            # As a category, so that answers are spelt as the user spells them.
            return "category" if kind == "boolean" else kind
        if name not in self._kinds:
            self.inferred.add(name)
            self._kinds[name], reason = self._infer_input(column)
            self._reasons.update({name: reason} if reason else {})
        kind = self._kinds[name]
        if kind == "labels":
            raise GradbookError(f'data.columns: "{name}" is no target, so it cannot be labels. Make it text.')
        if name == self.time and kind not in ("number", "date"):
            return "number" if column.spelt_as() == "number" else "date"
        if kind == "ignore" and (spelt := column.spelt_as()) in ("number", "date", "boolean"):
            return spelt if column.is_readable(spelt) else "category"
        return "category" if kind == "ignore" or name == self.split_column else kind

    def kinds(self) -> dict[str, str]:
        return {name: self._kinds[name] for name in self.sheet.columns}

    def inputs(self) -> dict[str, str]:
        kinds = self.kinds()
        inputs = {
            name: kind for name, kind in kinds.items() if kind not in LEFT_OUT and name not in self.targets
        }
        if not inputs:
            why = "".join(f" {note['text']}" for note in self.notes())
            raise GradbookError(
                f"{self.sheet.name} has no column to predict from.{why} Give a column's kind in "
                "data.columns, or set data.delimiter if the columns were not told apart."
            )
        return inputs

    def target_kinds(self) -> dict[str, TargetKind]:
        return {name: _TARGET_KINDS[self._kinds[name]] for name in self.targets}

    def ignored(self) -> tuple[str, ...]:
        return tuple(name for name, kind in self.kinds().items() if kind == "ignore")

    def notes(self) -> list[Note]:
        names = [name for name, kind in self.kinds().items() if kind in LEFT_OUT]
        listed = [f'"{name}" ({self._reasons.get(name, self._kinds[name])})' for name in names[:12]]
        text = f"Left out {len(names)} column(s): {', '.join(listed)}{', ...' * (len(names) > 12)}."
        notes = [Note(kind="left_out_columns", text=text, count=len(names))] if names else []
        # Once init has listed the columns, one that appears later must not slip in unnoticed.
        if 0 < len(self.inferred) <= len(self.params.data.columns):
            listed = [f'"{name}" as {kind}' for name, kind in self.kinds().items() if name in self.inferred]
            text = f"Read {', '.join(listed[:12])}, as data.columns does not say."
            notes.append(Note(kind="inferred_columns", text=text, count=len(listed)))
        return notes

    def _leave_out(self, name: str, reason: str) -> None:
        if name not in self.targets and self._kinds.get(name) not in MEDIA_KINDS:
            self._kinds[name], self._reasons[name] = "identifier", reason

    def _names_splits(self, name: str) -> bool:
        if tidy_name(name) not in ("split", "set", "subset", "partition") or name in self.targets:
            return False
        values = self.sheet.text(name).unique().to_pylist()
        return self._kinds.get(name, "identifier") == "identifier" and all(map(split_named, values))

    def _infer_input(self, column: Column) -> tuple[str, str]:
        kind, reason = column.infer()
        if len(self.sheet.columns) == len(self.targets) + 1 and kind in ("identifier", "category"):
            # The only input is no identifier. Names or words are then told apart by their letters.
            if column.spelt_as() == "number":
                return ("number", "") if kind == "identifier" else (kind, reason)
            return ("text", "") if len(column.values) > len(column.codes) / 3 else (kind, reason)
        return kind, reason

    def _infer_target(self, column: Column) -> str:
        """By `task` if there is one target and `task` was given; otherwise by the values."""
        is_numeric = column.spelt_as() == "number"
        if self._task_decides:
            if self.params.task == "regression" and (is_numeric or len(self.targets) == 1):
                return "number"
            if len(self.targets) == 1 and is_numeric:
                return "category"
        if is_numeric:
            return "category" if column.is_few_codes(MOST_NUMBERED_CLASSES) else "number"
        return "labels" if self._separator_in(column) else "category"

    def _separator_in(self, column: Column) -> str | None:
        data = self.params.data
        separator = data.label_separator if data.changed("label_separator") else _label_separator_in(column)
        return separator if separator and column.values.str.contains(separator, regex=False).any() else None


def _label_separator_in(column: Column) -> str | None:
    """A mark that joins labels which also occur alone, or in other company."""
    cells = column.values[~column.missing].head(5000)
    for separator in ";|,":
        lists = cells.str.split(separator, regex=False)
        labels = lists.explode().str.strip()
        joined = labels[lists.str.len().reindex(labels.index) > 1]
        if len(joined) and (joined.map(labels.value_counts()) > 1).mean() > 0.7:
            return separator
    return None


def is_pattern(group: str | int, names: list[str]) -> bool:
    return isinstance(group, str) and group not in names and bool(re.search(r"[\\(\[^$*+]", group))


def _targets(sheet: Sheet, params: Params, needs_labels: bool) -> list[str]:
    names, wanted = list(sheet.columns), params.data.target
    if wanted is not None and wanted != []:
        listed = wanted if isinstance(wanted, list) else [wanted]
        try:
            return list(dict.fromkeys(find_column(name, names, "data.target") for name in listed))
        except GradbookError as error:
            hint = (
                "" if sheet.named else f" {sheet.name} seems to have no header; if it has, set data.header."
            )
            raise GradbookError(f"{error}{hint}") from None
    usual = [name for name in names if tidy_name(name) in _TARGET_NAMES]
    if not needs_labels:  # `y` is as often a coordinate, and `data.target: []` makes every column an input
        usual = [name for name in usual if tidy_name(name) != "y"]
        return usual if wanted is None and len(usual) == 1 else []
    if len(usual) != 1:
        choices = ", ".join(names[:30]) if sheet.named else f"1 to {len(names)}, or -1 for the last"
        raise GradbookError(
            f"Which column of {sheet.name} is to be predicted? Name it with --target (data.target): "
            f"{choices}."
        )
    return usual
