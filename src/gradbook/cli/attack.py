"""`gradbook attack`."""

from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer


class Method(StrEnum):
    fgsm = "fgsm"
    pgd = "pgd"


def _share(text: str) -> float:
    try:
        if 0 <= (share := Fraction(text)) <= 1:
            return float(share)
    except (ValueError, ZeroDivisionError):
        pass
    raise typer.BadParameter(f"{text} is no share of the pixels' range, from 0 to 1, such as 0.25 or 8/255.")


def attack(
    method: Annotated[list[Method] | None, typer.Option(help="May be repeated; both by default.")] = None,
    epsilon: Annotated[
        list[float] | None,
        typer.Option(
            parser=_share, metavar="E", help="The most that a pixel moves, from 0 to 1. May be repeated."
        ),
    ] = None,
    defence: Annotated[
        str | None, typer.Option(metavar="D", help="Also score behind bits:N, median:N or jpeg:N.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Of PGD.")] = 40,
    examples: Annotated[int, typer.Option(min=1, help="Attack at most this many of a split.")] = 500,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Of several; by default the first.")
    ] = None,
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where pictures go.")] = Path("reports/attack"),
) -> None:
    """Print accuracy against ε under FGSM and PGD, on dev, and on test under evaluate.test."""
    from gradbook.data.spreadsheet import csv_text
    from gradbook.workflows.attack import Plan, attack_project
    from gradbook.workflows.project import Project

    plan = Plan(
        [each.value for each in method or Method], epsilon or (), steps, examples, output, defence, target
    )
    print(csv_text(attack_project(Project.here(), plan)), end="")
