"""Telling masks from the images that they label, by the words in their paths or else by their looks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gradbook.data.image_pairs import marked
from gradbook.data.images import decode_image
from gradbook.data.media_files import list_files, media_kind
from gradbook.data.naming import words_in
from gradbook.data.pairing import pair_files
from gradbook.errors import GradbookError

PLAIN = 0.25  # in a mask, fewer of the pixels than this differ from their neighbour

_MASK_WORD = re.compile(
    r".*(mask|label(?!l?ed)|annot(?!ated)|truth|trimap).*|seg(s|ment.*)?|gts?|anns?|manual|targets?"
)
_SIDE_VIEW = re.compile(r"object|instance|colou?r|vis|visualization")  # kept beside the masks of classes


def find_masks(root: Path, images: Sequence[Path], marker: str | None) -> tuple[list[Path], list[Path]]:
    """The images and the masks. `marker` is `data.masks`."""
    named = masks_by_name(root, images)
    if marker:
        masks, others = marked(root, images, marker, "data.masks")
        return _without(others, named) or others, masks
    masks = named or _masks_by_look(images)
    if not masks:
        raise GradbookError(
            f"{root} holds no masks that can be told from its images. Put them in images/ and masks/ under "
            "the same names, or set data.masks to a part of the masks' paths."
        )
    photos = _without(images, masks)
    masks = [mask for mask in masks if not any(map(_SIDE_VIEW.fullmatch, _words(root, mask)))] or masks
    _refuse_two_sets(root, photos, masks)
    return photos, masks


def masks_by_name(root: Path, images: Sequence[Path]) -> list[Path]:
    """Those whose paths say so. A word in all the paths, as in `leaf_masks/`, says nothing."""
    said = {path: [w for w in _words(root, path) if _MASK_WORD.fullmatch(w)] for path in images}
    fewest = min(map(len, said.values()), default=0)
    return [path for path, words in said.items() if len(words) > fewest]


def holds_masks(root: Path) -> bool:
    """Whether most images have a file of their name that is both called a mask and looks like one."""
    images = [path for path in list_files(root) if media_kind(path) == "image"] if root.is_dir() else []
    masks = masks_by_name(root, images)
    if not masks or any(_detail(path) >= PLAIN for path in masks[:: max(len(masks) // 3, 1)]):
        return False
    photos, masks = find_masks(root, images, None)
    return len(pair_files(root, photos, masks).labels) > len(masks) / 2


def _masks_by_look(images: Sequence[Path]) -> list[Path]:
    """Of the groups that share a folder, an ending and a format, those that are far plainer than the rest."""
    groups = defaultdict(list)
    for path in images:
        groups[path.parent, re.split(r"\d", path.name.casefold())[-1]].append(path)
    large = [paths for paths in groups.values() if len(paths) > 1]
    if len(large) < 2 or len(groups) > len(images) / 2:  # names without numbers
        groups.clear()
        for path in images:
            groups[path.parent, path.suffix.lower()].append(path)
    detail = {key: np.mean([_detail(path) for path in paths[:3]]) for key, paths in groups.items()}
    plain = min(PLAIN, max(detail.values()) / 2)
    return [path for key, paths in groups.items() if detail[key] < plain for path in paths]


def _detail(path: Path) -> float:
    """The share of pixels that differ from their neighbour."""
    pixels = np.asarray(decode_image(path, 256).convert("L"))
    return float(np.mean(pixels[:, 1:] != pixels[:, :-1])) if pixels.shape[1] > 1 else 0.0


def _refuse_two_sets(root: Path, photos: Sequence[Path], masks: Sequence[Path]) -> None:
    pairs = pair_files(root, photos, masks)
    by_folder = defaultdict(list)
    for orphan in pairs.orphans:
        by_folder[orphan.parent].append(orphan)
    for orphans in (paths for paths in by_folder.values() if len(paths) > len(pairs.labels) / 4):
        rivals = pair_files(root, photos, orphans).labels
        if len(both := [photo for photo in rivals if photo in pairs.labels]) > len(pairs.labels) / 4:
            raise GradbookError(
                f"{both[0]} has two masks, {pairs.labels[both[0]]} and {rivals[both[0]]}. Set data.masks to "
                "a part of the path that only the right ones have."
            )


def _words(root: Path, path: Path) -> list[str]:
    return words_in(path.relative_to(root).with_suffix("").as_posix())


def _without(paths: Sequence[Path], others: Sequence[Path]) -> list[Path]:
    unwanted = set(others)
    return [path for path in paths if path not in unwanted]
