"""`gradbook compare`."""

import json
import sys
from enum import StrEnum
from typing import Annotated

import typer


class Gate(StrEnum):
    better = "better"
    not_worse = "not-worse"


def compare(
    old: Annotated[str, typer.Argument(help="A git revision or DVC experiment.")] = "HEAD",
    new: Annotated[str, typer.Argument(help="Another, or the files on disk.")] = "workspace",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    fail_unless: Annotated[
        Gate | None, typer.Option(help="Exit with status 1 unless NEW earns this and meets its constraints.")
    ] = None,
) -> None:
    """Tell a real difference between two runs from luck."""
    from gradbook.analysis.findings import show_number
    from gradbook.workflows.compare import compare_revisions
    from gradbook.workflows.project import Project

    outcome = compare_revisions(Project.here(), old, new)
    verdict = outcome.scores[0].verdict
    if as_json:
        print(json.dumps(outcome.to_json(), indent=2, ensure_ascii=False, default=str))
    else:
        print(f"{old} -> {new}, on {outcome.examples:,} dev examples")
        for key, values in outcome.params.items():
            print(
                f"  {key}:",
                " -> ".join(json.dumps(value, ensure_ascii=False, default=str) for value in values),
            )
        for score in outcome.scores:
            change, low, high = (
                ("+" if x >= 0 else "") + show_number(x) for x in (score.difference, *score.interval)
            )
            print(
                f"{score.name}: {show_number(score.old)} -> {show_number(score.new)}, "
                f"{change} (95% interval {low} to {high}): {score.verdict}"
            )
        print(*outcome.broken_constraints, *outcome.notes, f"Verdict: {verdict}", sep="\n")

    if fail_unless and (verdict == "worse" or (verdict == "noise" and fail_unless is Gate.better)):
        sys.exit(f"Failed: the verdict is {verdict}, and --fail-unless asks for {fail_unless}.")
    if fail_unless and outcome.broken_constraints:
        sys.exit(f"Failed: {new} breaks a constraint.")
