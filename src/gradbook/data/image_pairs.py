"""Examples that are an image and another image to predict from it: a mask, or a translation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gradbook.data.examples import Examples, Note, as_objects, make_places
from gradbook.data.folders import read_files
from gradbook.data.hashing import hash_examples, hash_values, mix
from gradbook.data.image_splits import find_splits, split_lists
from gradbook.data.media_files import list_files, media_kind
from gradbook.data.pairing import pair_files
from gradbook.data.reading import with_groups
from gradbook.data.splits import Splits, split_examples
from gradbook.errors import GradbookError
from gradbook.params import Params


def list_images(params: Params) -> tuple[Path, list[Path], list[Path]]:
    """`data.path`, all its files, and the images among them."""
    root = Path(params.data.path or "")
    if params.data.source != "files" or not root.is_dir():
        raise GradbookError(f"{params.task} reads a folder of images, but {root} is none (data.path).")
    files = list_files(root)
    if not (images := [path for path in files if media_kind(path) == "image"]):
        raise GradbookError(f"{root} holds no images (data.path).")
    return root, files, images


def marked(root: Path, images: Sequence[Path], text: str, key: str) -> tuple[list[Path], list[Path]]:
    """The images whose paths below `root` hold `text`, which is the value of `key`; and the others."""
    holds = {path: text.casefold() in f"/{path.relative_to(root).as_posix()}".casefold() for path in images}
    if len(set(holds.values())) == 1:
        raise GradbookError(
            f'params.yaml: {key} is "{text}", which {"every" if holds[images[0]] else "no"} image below '
            f"{root} has in its path. Give a part of the folder or the names of the right ones."
        )
    return [path for path in images if holds[path]], [path for path in images if not holds[path]]


def paired(
    root: Path, images: Sequence[Path], partners: Sequence[Path], word: str
) -> tuple[dict[Path, Path], list[Note]]:
    """Each image's partner, which notes call a `word`."""
    pairs = pair_files(root, images, partners)
    if not pairs.labels:
        raise GradbookError(
            f"No image, such as {images[0]}, has a {word} of its name, such as {partners[0]}. "
            "Name the two files of each pair alike."
        )
    notes = []
    for kind, left, what in (
        ("unpaired_images", pairs.unlabelled, f"image(s) with no {word}"),
        ("unpaired_partners", pairs.orphans, f"{word}(s) with no image"),
    ):
        if left:
            text = f"Left out {len(left):,} {what}, such as {left[0].relative_to(root).as_posix()}."
            notes.append(Note(kind=kind, text=text, count=len(left)))
    return pairs.labels, notes


def pair_examples(root: Path, files: Sequence[Path], pairs: Mapping[Path, Path], params: Params) -> Examples:
    """The media column `image`, with the path of each one's `partner` among the places.

    Partners are no media column, or one image with two masks would not count as a repeat.
    """
    lists = split_lists(files, preferred="Segmentation")
    splits, notes = find_splits(root, list(pairs), lists, params.data.encoding)
    images = list(splits)
    examples = read_files(
        images, [path.relative_to(root).as_posix() for path in images], "image", "image", None
    )
    examples = replace(
        examples,
        places=make_places(examples.places["file"], 0, list(splits.values())).assign(
            partner=pd.Series(as_objects([pairs[image] for image in images]))
        ),
        notes=tuple(notes),
    )
    return with_groups(examples, params.split)


def split_pairs(examples: Examples, params: Params, meaning: object) -> Splits:
    """The partners, and the `meaning` that they are read with, join each split's fingerprint.

    So `compare` notices a corrected mask, though that never moves an image to another split.
    """
    splits = split_examples(examples, params.split)
    partners = {"partner": examples.places["partner"].to_numpy()}
    salt = hash_values(pd.Series([repr(meaning)]))
    parts = {}
    for name, part in splits.parts.items():
        hashes = hash_examples(replace(part.examples, media=partners))[0]
        parts[name] = replace(part, identity=mix(mix(part.identity, hashes), salt))
    return replace(splits, parts=parts)
