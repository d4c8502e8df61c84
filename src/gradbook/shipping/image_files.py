"""Saving answers and samples as PNG files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL.Image import Image

from gradbook.errors import GradbookError


def png_paths(folder: Path, inputs: Sequence[str]) -> list[Path]:
    """A file in `folder` for each input, named after it. Inputs of one name get numbers too."""
    if folder.exists() and not folder.is_dir():
        raise GradbookError(f"{folder} is a file, but the answers are images. Name a folder for them.")
    # A later input, or a mask beside it, could otherwise be overwritten.
    if folder.resolve() in {Path(name).resolve().parent for name in inputs}:
        raise GradbookError(f"{folder} holds the inputs. Name another folder for the answers.")
    stems = [Path(name).stem for name in inputs]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number:0{len(str(len(stems)))}}_{stem}" for number, stem in enumerate(stems, 1)]
    return [folder / f"{stem}.png" for stem in stems]


def save_images(images: Iterable[Image], paths: Sequence[Path]) -> Iterator[Path]:
    for image, path in zip(images, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path)
        yield path
