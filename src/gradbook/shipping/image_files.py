"""Saving answers and samples as PNG files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image, PngImagePlugin

from gradbook.errors import GradbookError

MARK = ("Software", "gradbook")  # in each file, so that only our own are ever replaced


def png_paths(folder: Path, inputs: Sequence[str]) -> list[Path]:
    """A file in `folder` for each input, named after it. Inputs of one name get numbers too."""
    if folder.exists() and not folder.is_dir():
        raise GradbookError(f"{folder} is a file, but the answers are images. Name a folder for them.")
    if folder.resolve() in {Path(name).resolve().parent for name in inputs}:
        raise GradbookError(f"{folder} holds the inputs. Name another folder for the answers.")
    stems = [Path(name).stem for name in inputs]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number:0{len(str(len(stems)))}}_{stem}" for number, stem in enumerate(stems, 1)]
    return replaceable([folder / f"{stem}.png" for stem in stems])


def replaceable(paths: list[Path]) -> list[Path]:
    for path in filter(Path.exists, paths):
        try:
            with Image.open(path) as image:
                is_ours = MARK in image.info.items()
        except OSError:
            is_ours = False
        if not is_ours:
            raise GradbookError(f"{path} exists, and gradbook did not write it. Name another folder.")
    return paths


def save_images(images: Iterable[Image.Image], paths: Sequence[Path]) -> None:
    mark = PngImagePlugin.PngInfo()
    mark.add_text(*MARK)
    for image, path in zip(images, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, pnginfo=mark)
