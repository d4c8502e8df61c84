"""Examples from table files. The first file settles what the columns are, and the others follow it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.conventions import Contents, read_columns, read_known_columns
from gradbook.data.examples import Examples, Note, concatenate, make_places
from gradbook.data.naming import split_named, tidy_name
from gradbook.data.roles import Roles
from gradbook.data.sheets import Sheet, read_sheet, unused_keys
from gradbook.errors import GradbookError, suggestion
from gradbook.params import Params
from gradbook.params.data import DataParams

READING_KEYS = ("encoding", "delimiter", "decimal", "date_order", "missing")


@dataclass(frozen=True)
class TableFile:
    path: Path
    name: str
    split: str = ""
    source: str = "main"
    is_unlabelled: bool = False  # as its name says, so that it need not have the targets


def read_tables(files: Sequence[TableFile], params: Params, needs_labels: bool = True) -> Examples:
    data = params.data
    named = [data.target] if isinstance(data.target, str | int) else data.target or []
    known = [name for name in (*named, *data.columns) if isinstance(name, str)]
    first, *others = files
    for key in data.changed(*unused_keys(first.path)):
        raise GradbookError(f"params.yaml: data.{key} would do nothing for {first.name}. Remove it.")
    sheet = read_sheet(first.path, first.name, data, data.header, known)
    examples, kinds = read_first_sheet(sheet, params, first.split, needs_labels)
    del sheet
    parts = [examples]
    for file in others:
        if file.source == "production":  # saved by other people, in their own way
            data = data.model_copy(update={"header": "auto", "sheet": None})
        header = "none" if data.header == "none" else expected_header(examples.settings)
        sheet = read_sheet(file.path, file.name, data, header, examples.settings["names"])
        parts.append(read_later_sheet(sheet, examples, kinds, data, file, needs_labels))
    return concatenate(parts)


def read_first_sheet(
    sheet: Sheet, params: Params, split: str, needs_labels: bool
) -> tuple[Examples, dict[str, str]]:
    """The examples, and the kind that each column of their table was read as."""
    if not len(sheet.rows):
        raise GradbookError(f"{sheet.name} has no rows below its header.")
    roles = Roles(sheet, params, needs_labels)
    contents = read_columns(sheet, sheet.columns, roles.kind_to_read, params.data)
    inputs = roles.inputs()
    settings = {
        **params.data.model_dump(include=set(READING_KEYS)),
        **contents.conventions,
        **sheet.layout,
        "columns": roles.kinds(),
        "inferred": sorted(roles.inferred),
        "target": list(roles.targets),
        "label_separator": roles.label_separator,
        "split_column": roles.split_column,
        "names": list(sheet.columns),
        "named": sheet.named,
    }
    examples = _examples(sheet, contents, inputs, split, "main", roles.split_column)
    notes = (*sheet.notes, *roles.notes())
    return replace(
        examples, targets=roles.target_kinds(), ignored=roles.ignored(), settings=settings, notes=notes
    ), contents.kinds


def read_later_sheet(
    sheet: Sheet,
    first: Examples,
    kinds: Mapping[str, str],
    data: DataParams,
    file: TableFile,
    needs_labels: bool,
) -> Examples:
    settings, split, source = first.settings, file.split, file.source
    sheet = aligned(sheet, settings)
    if needs_labels and split == "test" and sheet.columns.keys().isdisjoint(first.targets):
        text = f"Skipped {sheet.name}, which has no target to score. `gradbook predict` takes it as it is."
        empty = {name: values[:0] for name, values in first.media.items()}
        note = Note(kind="unlabelled", text=text, count=len(sheet.rows))
        return replace(first, table=first.table[:0], places=first.places[:0], media=empty, notes=(note,))
    require_columns(
        sheet, [*first.inputs, *(first.targets if needs_labels and not file.is_unlabelled else ())]
    )
    data = data.model_copy(update={key: settings[key] for key in ("decimal", "date_order")})
    contents = read_known_columns(sheet, {name: kinds[name] for name in kinds if name in sheet.columns}, data)
    split_column = settings["split_column"] if settings["split_column"] in contents.values else None
    examples = _examples(sheet, contents, first.inputs, split, source, split_column)
    absent = {
        name: first.table[name][:0].reindex(examples.table.index)
        for name in kinds
        if name not in contents.values
    }
    notes = list(sheet.notes)
    if extra := [name for name in sheet.columns if name not in kinds]:
        text = f"{sheet.name}: left out the columns that the first table lacks: {', '.join(extra[:10])}."
        notes.append(Note(kind="left_out_columns", text=text, count=len(extra)))
    return replace(examples, table=examples.table.assign(**absent)[list(kinds)], notes=tuple(notes))


def read_inputs(
    sheet: Sheet, inputs: Mapping[str, str], settings: Mapping[str, Any], data: DataParams
) -> Examples:
    """For prediction: the input columns alone, in any order."""
    sheet = aligned(sheet, settings, inputs)
    require_columns(sheet, inputs)
    examples = _examples(sheet, read_known_columns(sheet, inputs, data), inputs, "", "main", None)
    return examples.with_notes(*sheet.notes)


def expected_header(settings: Mapping[str, Any]) -> str:
    return "auto" if settings.get("named", True) else "unlikely"


def aligned(sheet: Sheet, settings: Mapping[str, Any], inputs: Collection[str] = ()) -> Sheet:
    """Give the columns the first table's names: by name where both have a header, else by position."""
    names = settings.get("names", list(inputs))
    known, titles = set(names), list(sheet.columns)
    if not known.issuperset(titles):
        by_tidy_name = {tidy_name(name): name for name in names}
        titles = [title if title in known else by_tidy_name.get(tidy_name(title), title) for title in titles]
    by_name = sheet.named and (settings.get("named", True) or known.issuperset(titles))
    notes = sheet.notes
    if len(sheet.columns) == len(names) == 1 and "header" not in sheet.layout:
        titles = names
    elif not by_name:
        layouts = (names, [name for name in names if name not in settings.get("target", ())], list(inputs))
        titles = next((layout for layout in layouts if len(layout) == len(sheet.columns)), [])
        if not titles:
            raise GradbookError(
                f"{sheet.name} has {len(sheet.columns)} columns that cannot be matched by name, but the "
                f"training data has {len(layouts[1])}, or {len(names)} with the target."
            )
        if "header" in sheet.layout and sheet.named != settings.get("named", True):
            has = "a header" if sheet.named else "no header"
            text = f"{sheet.name} has {has}, unlike the training data, so columns were matched by position."
            notes = (*notes, Note(kind="matched_by_position", text=text, count=len(titles)))
    if len(set(titles)) < len(titles):
        raise GradbookError(f"{sheet.name} has two columns whose names differ only in case or spacing.")
    return replace(sheet, columns=dict(zip(titles, sheet.columns.values(), strict=True)), notes=notes)


def require_columns(sheet: Sheet, names: Collection[str]) -> None:
    if absent := [name for name in names if name not in sheet.columns]:
        others = [title for title in sheet.columns if title not in names]
        near = suggestion(absent[0], others) if others else ""
        listed = ", ".join(f'"{name}"' for name in absent[:10])
        advice = near if near.startswith("Did") else "Add it, with empty cells where the value is unknown."
        raise GradbookError(f"{sheet.name} lacks the column {listed}. {advice}")


def _examples(
    sheet: Sheet,
    contents: Contents,
    inputs: Mapping[str, str],
    split: str,
    source: str,
    split_column: str | None,
) -> Examples:
    table = pd.DataFrame(contents.values, copy=False)
    splits = table[split_column].map(split_named).astype("str").fillna("") if split_column else split
    places = make_places(sheet.name, np.asarray(sheet.rows), splits, source)
    media = {name: files for name, files in contents.files.items() if name in inputs}
    return Examples(table, inputs, places, media=media)
