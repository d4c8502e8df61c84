"""`gradbook sample`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

SEPARATOR = "\n\n-----\n\n"


def sample(
    count: Annotated[int | None, typer.Option(metavar="N", help="How many texts or images.")] = None,
    class_name: Annotated[
        str | None, typer.Option("--class", metavar="C", help="The class to draw, for a conditional GAN.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="The text to continue.")] = None,
    temperature: Annotated[
        float | None, typer.Option(help="Lower is tamer; 0 always takes the likeliest token.")
    ] = None,
    length: Annotated[int | None, typer.Option(metavar="N", help="Tokens to add to the prompt.")] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same samples.")] = 0,
    model: Annotated[Path, typer.Option(metavar="DIR", help="A project's models folder.")] = Path("models"),
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A file for each goes here. Texts print, and images go to samples/."
        ),
    ] = None,
) -> None:
    """Generate text or images."""
    import gradbook
    from gradbook.features.image import open_image
    from gradbook.shipping.image_files import replaceable, save_images

    samples = gradbook.load(model).sample(
        count, class_name=class_name, prompt=prompt, temperature=temperature, length=length, seed=seed
    )
    if isinstance(samples, list) and not output:
        sys.stdout.buffer.write((SEPARATOR.join(samples) + "\n").encode())
        return
    folder, suffix = output or Path("samples"), "txt" if isinstance(samples, list) else "png"
    folder.mkdir(parents=True, exist_ok=True)
    # Named after what was asked for, so that one class or seed does not replace another.
    label = "".join(each if each.isalnum() else "-" for each in f"{class_name}_") if class_name else ""
    paths = [folder / f"{label}seed{seed}-{number:04}.{suffix}" for number in range(len(samples))]
    if isinstance(samples, list):
        for path, text in zip(paths, samples, strict=True):
            path.write_bytes(text.encode())
    else:
        save_images(map(open_image, samples), replaceable(paths))
    print(*paths, sep="\n")
