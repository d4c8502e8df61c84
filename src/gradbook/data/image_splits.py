"""The split that the data gives each image, by lists such as `train.txt` or by folders."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gradbook.data.examples import Note
from gradbook.data.lines import stream_lines
from gradbook.data.media_files import media_kind
from gradbook.data.naming import split_named
from gradbook.data.pairing import ImageIndex, folder_likeness, folder_split, paired_name

_NEARNESS_TO_TEST = ("train", "dev", "test")


def split_lists(files: Sequence[Path], preferred: str = "Main") -> list[Path]:
    """Files such as `train.txt` and `val.txt`. Of VOC's several sets, those in the folder `preferred`."""
    images = {paired_name(path) for path in files if media_kind(path) == "image"}
    lists = [
        path
        for path in files
        if path.suffix.lower() == ".txt" and _listed_split(path) and paired_name(path) not in images
    ]
    return [path for path in lists if path.parent.name.casefold() == preferred.casefold()] or lists


def find_splits(
    root: Path,
    images: Sequence[Path],
    lists: Sequence[Path],
    encoding: str | None,
    hints: Mapping[Path, str] | None = None,
) -> tuple[dict[Path, str], list[Note]]:
    """The split that the data gives each image, or "" for none.

    `lists` go first, then the image's folders, then `hints`, such as the split that its label file's folder
    names. Where train is listed, an image on no list is left out, with a note.
    """
    listed = _read_lists(images, lists, encoding)
    splits = {
        image: listed.get(image) or folder_split(root, image) or (hints or {}).get(image, "")
        for image in images
    }
    notes = []
    if "train" in listed.values() and (unlisted := [image for image in images if not splits[image]]):
        text = (
            f"Left out {len(unlisted):,} images that no list of a split names, such as "
            f"{unlisted[0].relative_to(root).as_posix()}. To train on them, add them to the list for train."
        )
        notes.append(Note(kind="unlisted_images", text=text, count=len(unlisted)))
        splits = {image: split for image, split in splits.items() if split}
    if len(set(splits.values())) == 1:
        return dict.fromkeys(splits, ""), notes  # a lone val2017 is still all the data
    return splits, notes


def _listed_split(path: Path) -> str:
    """Not VOC's lists for single classes, such as `cat_train.txt`."""
    word = re.fullmatch(r"([a-z]+)\d*", path.stem.casefold())
    return "" if not word else "train" if word[1] == "trainval" else split_named(word[1])


def _read_lists(images: Sequence[Path], lists: Sequence[Path], encoding: str | None) -> dict[Path, str]:
    """An image that is on two lists, as on `trainval.txt` and `val.txt`, goes to the one nearer to test."""
    index, listed = ImageIndex(images), {}
    for path in sorted(lists, key=lambda path: _NEARNESS_TO_TEST.index(_listed_split(path))):
        for line in filter(None, map(str.strip, stream_lines(path, encoding))):
            found = index.find(line) or index.find(line.split()[0])  # a label's path may follow
            if found:  # VOC2007 and VOC2012 may lie side by side, each with its lists
                nearest = max(found, key=lambda image: folder_likeness(image.parent, path.parent))
                listed[nearest] = _listed_split(path)
    return listed
