"""Which label file goes with which image, whatever the folders' names."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath

from gradbook.data.media_files import media_kind
from gradbook.data.naming import split_named
from gradbook.errors import GradbookError

_FEW_FOLDERS = 4


@dataclass(frozen=True)
class Pairs:
    labels: dict[Path, Path]  # by image, in the order of the images
    unlabelled: list[Path]  # images
    orphans: list[Path]  # label files


def pair_files(root: Path, images: Sequence[Path], labels: Sequence[Path]) -> Pairs:
    """Pair files below `root` by name, as `7.jpg` with `7.xml`, `7.jpg.txt` or `7_mask.png`.

    Where a name repeats, a label goes to the image whose folder is named most like its own.
    """
    attempts = [
        _pair(root, dict(zip(images, image_names, strict=True)), dict(zip(labels, label_names, strict=True)))
        for image_names in _namings(images)
        for label_names in _namings(labels)
    ]
    found = max(attempts, key=len)
    used = set(found.values())
    return Pairs(
        {image: found[image] for image in images if image in found},
        [image for image in images if image not in found],
        [label for label in labels if label not in used],
    )


def folder_split(root: Path, path: Path) -> str:
    """train, dev or test, by the innermost folder between `root` and the file that names one; else empty."""
    return _split_of_folder(root, path.parent)


@functools.cache
def _split_of_folder(root: Path, folder: Path) -> str:
    return next(filter(None, map(split_named, reversed(folder.relative_to(root).parts))), "")


class ImageIndex:
    """Finds images by paths that were written elsewhere, such as `C:\\photos\\day1\\7.jpg`, or just `7`."""

    def __init__(self, images: Sequence[Path]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for image in images:
            for ending in _endings(_plain(image.stem), image.parent):
                self._by_ending[ending].append(image)

    def find(self, written: str) -> list[Path]:
        """Those of that name whose paths end most like `written`."""
        path = PureWindowsPath(written)  # which takes both kinds of slash
        found = next(filter(None, map(self._by_ending.get, _endings(image_name(written), path.parent))), [])
        return [image for image in found if _plain(image.name) == _plain(path.name)] or found


def _endings(name: str, folder: PurePath) -> list[tuple[str, ...]]:
    """The name below all of its folders, then below fewer and fewer."""
    parts = (*map(_plain, folder.parts), name)
    return [parts[start:] for start in range(len(parts))]


def image_name(written: str) -> str:
    """As names are compared: `7` for `7`, `7.JPG` and `photos/7.jpg`."""
    name = Path(PureWindowsPath(written).name)
    return _plain(name.stem if media_kind(name) == "image" else name.name)


def folder_likeness(first: Path, second: Path) -> float:
    """From 0 to 1: the share of three-letter runs that two folders' paths have in common."""
    a, b = _trigrams(first), _trigrams(second)
    return (shared := len(a & b)) / (len(a) + len(b) - shared)


@functools.cache
def _trigrams(folder: Path) -> frozenset[str]:
    text = f"/{_plain(folder.as_posix())}/"
    return frozenset(text[start : start + 3] for start in range(len(text) - 2))


def _pair(root: Path, images: Mapping[Path, str], labels: Mapping[Path, str]) -> dict[Path, Path]:
    by_name: dict[str, dict[Path, list[Path]]] = defaultdict(lambda: defaultdict(list))  # and then by folder
    for image, name in images.items():
        by_name[name][image.parent].append(image)
    folders = {image.parent for image in images}

    def ranked(folder: Path, among: Iterable[Path]) -> list[tuple[float, Path]]:
        """The folders of images that one of labels may serve, the likeliest first."""
        split = _split_of_folder(root, folder)
        allowed = (other for other in among if not split or _split_of_folder(root, other) in ("", split))
        return sorted(((folder_likeness(folder, other), other) for other in allowed), reverse=True)

    among_all = functools.lru_cache(1)(lambda folder: ranked(folder, folders))
    claims: dict[Path, list[tuple[float, Path]]] = defaultdict(list)
    for label, name in labels.items():
        # A name that many folders have, as a video's frame does, is found soonest in one ranking of them all.
        named = by_name.get(name, {})
        ranking = among_all(label.parent) if len(named) > _FEW_FOLDERS else ranked(label.parent, named)
        holders = (pair for pair in ranking if pair[1] in named)
        if not (first := next(holders, None)):
            continue
        likeness, folder = first
        rivals = list(named[folder])
        if (second := next(holders, None)) and second[0] == likeness:
            rivals += named[second[1]]
        rivals = [image for image in rivals if _plain(image.name) == _plain(label.stem)] or rivals
        if len(rivals) > 1:
            raise GradbookError(f"{label} may belong to {rivals[0]} or to {rivals[1]}. Rename one of them.")
        claims[rivals[0]].append((likeness, label))

    pairs = {}
    for image, claimed in claims.items():
        (best, label), *others = sorted(claimed, reverse=True)
        if others and others[0][0] == best:
            raise GradbookError(f"{image} has two label files, {others[0][1]} and {label}. Keep one of them.")
        pairs[image] = label
    return pairs


def _namings(paths: Sequence[Path]) -> Iterator[list[str]]:
    """The files' names: as they are, and then without the words that all of them start or end with."""
    names = [paired_name(path) for path in paths]
    yield names
    words = [re.findall(r"\d+|[^\W\d_]+|.", name) for name in names]
    start = _shared_start(words)
    end = _shared_start([each[::-1] for each in words])
    for first, last in dict.fromkeys([(0, end), (start, 0), (start, end)]):
        trimmed = ["".join(each[first : len(each) - last]) for each in words]
        if (first or last) and all(trimmed):
            yield trimmed


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    """How many entries all the lists begin with."""
    return len(list(itertools.takewhile(lambda entries: len(set(entries)) == 1, zip(*lists, strict=False))))


def paired_name(path: Path) -> str:
    """`7` for `7.xml`, `7.jpg` and `7.jpg.xml`."""
    return image_name(path.name if media_kind(path) == "image" else path.stem)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
