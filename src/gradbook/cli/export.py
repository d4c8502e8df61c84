"""`gradbook export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    format_name: Annotated[str, typer.Option("--format", help="savedmodel, onnx or litert.")] = "savedmodel",
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="By default exports/FORMAT.")] = None,
) -> None:
    """Write the model for another runtime, with a model card, and check it against Keras on dev."""
    from gradbook.workflows import export as workflow
    from gradbook.workflows.project import Project

    print(*workflow.export(Project.here(), format_name, output), sep="\n")
