"""`gradbook enroll`."""

from pathlib import Path
from typing import Annotated

import typer

from gradbook.errors import GradbookError

GalleryOption = Annotated[Path, typer.Option(metavar="FILE", help="The file of enrolled identities.")]
ModelOption = Annotated[Path, typer.Option(metavar="DIR", help="A verification project's models folder.")]
USUAL_GALLERY = Path("gallery.npz")


def enroll(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT...", help="A folder with a folder per identity, or images."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The identity that all the images show.")] = None,
    by_file: Annotated[
        bool, typer.Option("--by-file", help="Each file is named after its identity.")
    ] = False,
    remove: Annotated[str | None, typer.Option(metavar="NAME", help="Forget this identity instead.")] = None,
    gallery: GalleryOption = USUAL_GALLERY,
    model: ModelOption = Path("models"),
) -> None:
    """Add identities to a gallery, for `identify` to name."""
    import gradbook
    from gradbook.shipping.gallery import Gallery
    from gradbook.tasks.by_column import listed

    if bool(inputs) == (remove is not None) or (remove and (name or by_file)):
        raise GradbookError("Give either images to enroll, or --remove NAME alone.")
    known = Gallery(gradbook.load(model), gallery)
    if remove is None:
        change = f"Enrolled {known.enroll(inputs, name, by_file=by_file):,} new image(s)"
    else:
        change = f"Removed {known.remove(remove):,} image(s)"
    counts = known.counts()
    print(f"{change}. {gallery} holds {sum(counts.values()):,} image(s) of {len(counts):,} identities.")
    print(listed(list(counts)))
