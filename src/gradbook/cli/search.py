"""`gradbook search`."""

from typing import Annotated

import typer


def search(
    apply: Annotated[bool, typer.Option("--apply", help="Write the winner to params.yaml.")] = False,
) -> None:
    """Search for better params, on dev only. A rerun carries on, and repeats no finished trial."""
    from gradbook.workflows.project import Project
    from gradbook.workflows.search import run
    from gradbook.workflows.search.applying import apply_changes

    project = Project.here()
    verdict, tables = run.search(project)
    print(verdict.text)
    print(f"Every trial is in {tables.relative_to(project.root) / 'trials.csv'}.")
    if verdict.changes and apply:
        apply_changes(project.root / "params.yaml", project.params, verdict.changes)
        print("Wrote the winner to params.yaml. Run `dvc repro` to train it.")
    elif verdict.changes:
        print("`gradbook search --apply` writes the winner to params.yaml, without searching again.")
    elif apply:
        print("params.yaml is unchanged.")
