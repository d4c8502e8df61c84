"""`gradbook predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gradbook.errors import GradbookError


def predict(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Tables, images, clips, texts or folders.")
    ],
    model: Annotated[Path, typer.Option(metavar="DIR", help="A project's models folder.")] = Path("models"),
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here, not to stdout.")
    ] = None,
) -> None:
    """Answer on raw files, as CSV in input order."""
    import gradbook
    from gradbook.data.spreadsheet import csv_text

    predictor = gradbook.load(model)
    examples = predictor.read(inputs)
    if output and output.exists():
        read = [*inputs, *map(Path, examples.place("file").unique())]
        if any(path.exists() and output.samefile(path) for path in read):
            raise GradbookError(f"{output} is one of the inputs. Choose another --output.")
    answers = predictor.answer(examples)
    answers.insert(0, "input", examples.origins())
    content = csv_text(answers).encode()
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
