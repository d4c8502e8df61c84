"""`gradbook predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gradbook.errors import GradbookError

IMAGES_HELD = 64  # answers at a time, since each is as large as its input


def predict(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Tables, images, clips, texts or folders.")
    ],
    model: Annotated[Path, typer.Option(metavar="DIR", help="A project's models folder.")] = Path("models"),
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write here, not to stdout. A folder, if the answers are images."),
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each image here with its boxes or mask drawn on.")
    ] = None,
) -> None:
    """Answer on raw files, in input order."""
    import gradbook
    from gradbook.data.spreadsheet import csv_text
    from gradbook.shipping.image_files import png_paths, save_images

    predictor = gradbook.load(model)
    task = predictor.bundle.task
    if draw:
        task.require("draw")
    examples = predictor.read(inputs)
    files = examples.place("file").astype("str")
    if output and output.exists():
        read = [*inputs, *map(Path, files.unique())]
        if any(path.exists() and output.samefile(path) for path in read):
            raise GradbookError(f"{output} is one of the inputs. Choose another --output.")
    drawn = png_paths(draw, files.tolist()) if draw else []

    if task.answers_images:
        paths = png_paths(output or Path("predictions"), files.tolist())
        if drawn and drawn[0].resolve() == paths[0].resolve():
            raise GradbookError("The drawings would replace the answers. Give --draw a folder of its own.")
        for start in range(0, len(examples), IMAGES_HELD):
            rows = slice(start, start + IMAGES_HELD)
            answers = predictor.answer(some := examples.take(rows))
            save_images(task.answer_images(answers), paths[rows])
            save_images(task.drawings(some, answers) if drawn else (), drawn[rows])
        saved = examples.origins().to_frame("input").assign(prediction=list(map(str, paths)))
        text, output = csv_text(saved), None
    else:
        answers = predictor.answer(examples)
        text = task.answer_text(examples, answers)
        save_images(task.drawings(examples, answers) if drawn else (), drawn)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(text.encode())
    else:
        sys.stdout.buffer.write(text.encode())
