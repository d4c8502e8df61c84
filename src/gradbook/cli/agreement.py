"""`gradbook agreement`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gradbook.errors import GradbookError


def agreement(
    first: Annotated[Path, typer.Argument(metavar="A", help="A table, or a folder with a folder per class.")],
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
    import pandas as pd

    from gradbook.analysis.agreement import class_agreement, number_agreement
    from gradbook.analysis.findings import show_number
    from gradbook.workflows.agreement import paired_labels

    pairs = paired_labels(first, second, target, key)
    if numbers:
        values = pairs.apply(pd.to_numeric, errors="coerce")
        if len(words := pairs.to_numpy()[~values.abs().lt(float("inf")).to_numpy()]):
            raise GradbookError(f'--numbers was given, but one of the labels is "{words[0]}".')
        result = asdict(number_agreement(*values.to_numpy(float).T))
        lines = [f"{name}: {show_number(value)}" for name, value in result.items()]
    else:
        found = class_agreement(*pairs.to_numpy(str).T)
        result = asdict(found)
        lines = [
            "agreement: {:.4f} (95% interval {:.4f} to {:.4f})".format(
                found.agreement, *found.agreement_interval
            )
        ]
        if found.kappa is not None and found.kappa_interval:
            lines.append(
                "kappa: {:.4f} (95% interval {:.4f} to {:.4f})".format(found.kappa, *found.kappa_interval)
            )
        else:
            lines.append("kappa: undefined, as both gave one class throughout")
        lines += [f"  {count:,} times, A said {a!r} and B said {b!r}" for a, b, count in found.disagreements]
        lines.append(f"As a ceiling for a model, set evaluate.human_error: {1 - found.agreement:.3g}")
    if as_json:
        print(
            json.dumps({"format_version": 1, "examples": len(pairs), **result}, indent=2, ensure_ascii=False)
        )
    else:
        print(f"examples: {len(pairs):,}", *lines, sep="\n")
