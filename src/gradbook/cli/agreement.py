"""`gradbook agreement`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gradbook.errors import GradbookError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Told = tuple[dict[str, Any], list[str]]
"""A result as JSON, and as lines of text."""


def agreement(
    first: Annotated[
        Path, typer.Argument(metavar="A", help="A table, a folder with a folder per class, or boxes.")
    ],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another labeller's, of the same examples.")],
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The labels; else `label`, or the last.")
    ] = None,
    key: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="Names each example; else the first.")
    ] = None,
    numbers: Annotated[
        bool, typer.Option("--numbers", help="The labels are quantities, not classes.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """How far two labellers agree: a ceiling for any model."""
    from gradbook.workflows.agreement import paired_boxes, paired_labels

    if boxes := paired_boxes(first, second):
        if target or key or numbers:
            raise GradbookError("--target, --id and --numbers are for tables, not boxes. Leave them out.")
        count, (result, lines) = len(boxes[0]), _on_boxes(*boxes)
    else:
        pairs = paired_labels(first, second, target, key)
        count, (result, lines) = len(pairs), _on_numbers(pairs) if numbers else _on_classes(pairs)
    if as_json:
        print(json.dumps({"format_version": 1, "examples": count, **result}, indent=2, ensure_ascii=False))
    else:
        print(f"examples: {count:,}", *lines, sep="\n")


def _on_numbers(pairs: "pd.DataFrame") -> Told:
    import pandas as pd

    from gradbook.analysis.agreement import number_agreement
    from gradbook.analysis.findings import show_number

    values = pairs.apply(pd.to_numeric, errors="coerce")
    if len(words := pairs.to_numpy()[~values.abs().lt(float("inf")).to_numpy()]):
        raise GradbookError(f'--numbers was given, but one of the labels is "{words[0]}".')
    result = asdict(number_agreement(*values.to_numpy(float).T))
    return result, [f"{name}: {show_number(value)}" for name, value in result.items()]


def _on_classes(pairs: "pd.DataFrame") -> Told:
    from gradbook.analysis.agreement import class_agreement

    found = class_agreement(*pairs.to_numpy(str).T)
    kappa = "kappa: undefined, as both gave one class throughout"
    if found.kappa is not None and found.kappa_interval:
        kappa = _with_interval("kappa", found.kappa, found.kappa_interval)
    share = _with_interval("agreement", found.agreement, found.agreement_interval)
    return asdict(found), [share, kappa, *_ending(found.disagreements, found.agreement)]


def _on_boxes(first: "np.ndarray", second: "np.ndarray", classes: list[str]) -> Told:
    from gradbook.analysis.agreement import box_agreement

    found = box_agreement(first, second, classes)
    return asdict(found), [
        "boxes: {:,} by A and {:,} by B".format(*found.boxes),
        "without a partner: {:,} of A's and {:,} of B's".format(*found.unpaired),
        _with_interval("agreement", found.agreement, found.agreement_interval),
        *([] if found.mean_iou is None else [f"mean IoU of the pairs: {found.mean_iou:.4f}"]),
        f"map50 of one against the other: {found.map50:.4f}",
        *_ending(found.disagreements, found.map50),
    ]


def _with_interval(name: str, value: float, interval: tuple[float, float]) -> str:
    return "{}: {:.4f} (95% interval {:.4f} to {:.4f})".format(name, value, *interval)


def _ending(disagreements: list[tuple[str, str, int]], ceiling: float) -> list[str]:
    return [
        *(f"  {count:,} times, A said {a!r} and B said {b!r}" for a, b, count in disagreements),
        f"As a ceiling for a model, set evaluate.human_error: {1 - ceiling:.3g}",
    ]
