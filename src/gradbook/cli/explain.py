"""`gradbook explain`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def explain(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT...", help="As for predict. With none, importance is measured on dev."),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="saliency, cam, gradcam, occlusion, filters, nearest or importance. "
            "By default gradcam for images, and importance for the rest.",
        ),
    ] = None,
    model: Annotated[Path, typer.Option(metavar="DIR", help="A project's models folder.")] = Path("models"),
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where pictures go.")] = Path(
        "reports/explanations"
    ),
    class_name: Annotated[
        str | None, typer.Option("--class", metavar="C", help="Explain this class, not the predicted one.")
    ] = None,
    layer: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For gradcam and filters; by default the last with maps."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Neighbours or channels to show; 8 by default.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Of several; by default the first.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="Explain at most this many inputs.")] = 100,
) -> None:
    """Show why the model answers as it does, as pictures and CSV."""
    from gradbook.data.spreadsheet import csv_text
    from gradbook.workflows.explain import Request, explain_inputs

    request = Request(inputs or [], method, model, output, limit, target, class_name, layer, count)
    sys.stdout.buffer.write(csv_text(explain_inputs(request)).encode())
