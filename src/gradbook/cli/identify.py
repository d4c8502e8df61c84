"""`gradbook identify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gradbook.cli.enroll import USUAL_GALLERY, GalleryOption, ModelOption


def identify(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Images, or folders of them.")],
    threshold: Annotated[
        float | None,
        typer.Option(metavar="DISTANCE", help="From 0 to 2, in place of the one chosen on dev."),
    ] = None,
    gallery: GalleryOption = USUAL_GALLERY,
    model: ModelOption = Path("models"),
) -> None:
    """Name each image's nearest enrolled identity, or say unknown, as CSV in input order."""
    import gradbook
    from gradbook.data.spreadsheet import csv_text
    from gradbook.shipping.gallery import Gallery

    answers = Gallery(gradbook.load(model), gallery).identify(inputs, threshold)
    sys.stdout.buffer.write(csv_text(answers).encode())
