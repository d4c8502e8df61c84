"""From the values in target columns to a fixed list of classes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples
from gradbook.data.limits import MAX_CLASSES
from gradbook.errors import GradbookError, suggestion
from gradbook.params.data import DataParams

_AS_QUANTITY = "If it is a quantity, use `task: regression`."


class UnusableTargetError(GradbookError):
    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(f"{problem} {advice}".strip())
        self.problem = problem


def settle_targets(examples: Examples, data: DataParams) -> Examples:
    """Apply `data.label_map`, and list the classes."""
    spellings = {str(other): str(label) for other, label in data.label_map.items()}
    label_separator = examples.settings.get("label_separator") or data.label_separator
    table, classes, seen = examples.table.copy(deep=False), {}, set()
    for name, kind in examples.targets.items():
        if kind == "number":
            continue
        separator = label_separator if kind == "labels" else None
        cells = {cell: labels_in(cell, separator) for cell in table[name].dropna().unique()}
        seen |= {label for labels in cells.values() for label in labels}
        mapped = {cell: sorted({spellings.get(one, one) for one in labels}) for cell, labels in cells.items()}
        joined = {cell: (separator or "").join(labels) for cell, labels in mapped.items()}
        table[name] = table[name].astype("category").map(joined).astype("str").astype("category")
        known = [spellings.get(label, label) for label in examples.classes.get(name, ())]
        present = {label for labels in mapped.values() for label in labels}
        classes[name] = tuple(dict.fromkeys([*known, *sorted(present, key=_natural_order)]))
        _check_classes(name, classes[name], least=1 if separator else 2)
        if kind == "class" and len(present) > max(50, 0.8 * table[name].count()):
            raise UnusableTargetError(
                f'The target "{name}" is different in nearly every row, so its classes cannot be learned.',
                _AS_QUANTITY,
            )
    if spellings and seen.isdisjoint([*spellings, *spellings.values()]):
        label = next(iter(spellings))
        raise GradbookError(
            f'params.yaml: data.label_map has "{label}", which is no label. {suggestion(label, sorted(seen))}'
        )

    settings = {**examples.settings, "label_separator": label_separator}
    for name in examples.targets:
        if table[name].isna().all():
            raise UnusableTargetError(f'The target "{name}" has no values.')
    return replace(examples, table=table, classes=classes, settings=settings)


def labels_in(cell: str, separator: str | None) -> list[str]:
    return [label.strip() for label in cell.split(separator) if label.strip()] if separator else [cell]


def other_spellings(cells: pd.Series, separator: str | None) -> dict[str, str]:
    """Map labels that differ only in case, spacing or a final full stop to the commonest of them."""
    counts: Counter[str] = Counter()
    for cell, count in cells.value_counts().items():
        counts.update(dict.fromkeys(labels_in(cell, separator), count))
    alike: dict[str, list[str]] = {}
    for label in sorted(counts, key=lambda label: (label.endswith("."), -counts[label], label)):
        folded = " ".join(label.rstrip(".").split())
        # Single letters differ by case on purpose, as in handwriting.
        alike.setdefault(folded.casefold() if len(folded) > 1 else folded, []).append(label)
    return {other: first for first, *others in alike.values() for other in others}


def _natural_order(label: str) -> tuple[float, list[str | int], str]:
    """Numbers by value, and `class 2` before `class 10`."""
    number = float(label) if re.fullmatch(r"[-+]?\d+(\.\d+)?", label) else np.inf
    pieces: Iterable[str] = re.split(r"(\d{1,18})", label.casefold())
    return number, [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], label


def _check_classes(name: str, classes: tuple[str, ...], least: int) -> None:
    if len(classes) < least:
        found = f'only the value "{classes[0]}"' if classes else "no values"
        raise UnusableTargetError(f'The target "{name}" has {found}, so there is nothing to tell apart.')
    if len(classes) > MAX_CLASSES:
        raise UnusableTargetError(
            f'The target "{name}" has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}.',
            _AS_QUANTITY,
        )
