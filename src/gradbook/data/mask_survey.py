"""Working out from a set of masks which values are classes, and which are to be ignored."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gradbook.data.examples import Note
from gradbook.data.masks import (
    COLOUR,
    IGNORED,
    MaskCoding,
    Style,
    mask_values,
    open_mask,
    packed,
    spelling,
    unpacked,
)
from gradbook.data.parallel import parallel_map
from gradbook.errors import GradbookError, suggestion
from gradbook.params.data import DataParams

VOC_VOID = COLOUR + 0xE0E0C0
FEW_VALUES = 32


@dataclass(frozen=True)
class Census:
    """What one mask holds."""

    size: tuple[int, int]
    pixels: Counter[int]  # by value
    solid: frozenset[int]  # the values that fill some square of 2 by 2
    palette: dict[int, int]  # by index, the colour's value; empty without a palette

    @classmethod
    def of(cls, path: Path) -> Census:
        image = open_mask(path)
        x = mask_values(image, by_index=True)
        present, counts = (each.tolist() for each in np.unique(x, return_counts=True))
        corner = x[1:, 1:]
        solid = np.unique(corner[(corner == x[:-1, 1:]) & (corner == x[1:, :-1]) & (corner == x[:-1, :-1])])
        colours = packed(np.reshape([*(image.getpalette() or []), *[0] * 768], (-1, 3)))
        palette = {index: int(colours[index]) for index in present} if image.mode == "P" else {}
        pixels = Counter(dict(zip(present, counts, strict=True)))
        return cls((image.height, image.width), pixels, frozenset(solid.tolist()), palette)

    def in_colours(self) -> Census:
        pixels: Counter[int] = Counter()
        for value, count in self.pixels.items():
            pixels[self.palette.get(value, value)] += count
        return Census(self.size, pixels, frozenset(self.palette.get(v, v) for v in self.solid), {})


def survey_masks(paths: Sequence[Path], data: DataParams) -> tuple[MaskCoding, np.ndarray, list[Note]]:
    """The coding that these masks share, and each one's height and width."""
    censuses = parallel_map(_checked_census, paths)
    palette = _shared_palette(censuses)
    censuses = censuses if palette else [census.in_colours() for census in censuses]
    pixels: Counter[int] = Counter()
    for census in censuses:
        pixels.update(census.pixels)
    style: Style = "palette" if palette else "colour" if max(pixels) >= COLOUR else "grey"

    notes, present = [], set(pixels)
    solid = set().union(*(census.solid for census in censuses))
    if style == "grey" and _is_blurred_binary(pixels):
        style, present = "threshold", {0, 255}
        text = "The masks are black and white with greys between, as JPEG leaves. From 128 up is white."
        notes.append(Note(kind="blurred_masks", text=text, count=len(paths)))
    elif len(present) > FEW_VALUES and (blends := present - solid):
        present, count = solid, sum(pixels[value] for value in blends)
        text = (
            f"Ignoring {count:,} pixels of {len(blends):,} mask values that occur only in specks and edges."
        )
        notes.append(Note(kind="blended_masks", text=text, count=count))
    lossy = [path for path in paths if path.suffix.lower() in (".jpg", ".jpeg")]
    if len(present) > (FEW_VALUES if lossy else IGNORED):
        raise _too_many(lossy[0] if lossy else paths[0], len(present))

    if present == {0, 1, 255} and not any({1, 255} <= census.pixels.keys() for census in censuses):
        unasked = data.ignore_label in (None, []) and not data.mask_classes  # white, saved in two ways
        data = data.model_copy(update={"mask_classes": {1: "1", 255: "1"}}) if unasked else data
    ignored = _ignored(present, style, data)
    classes = _classes(sorted(present - set(ignored)), style, data)
    if len(classes) < 2:
        raise GradbookError(
            f"The masks, such as {paths[0]}, hold fewer than two classes beside those ignored. "
            "Check them, data.ignore_label and data.mask_classes."
        )
    table = unpacked(np.array([palette.get(index, 0) for index in range(256)])).ravel().tolist()
    coding = MaskCoding(style, list(classes), list(classes.values()), ignored, table if palette else [])
    return coding, np.array([census.size for census in censuses]), notes


def _checked_census(path: Path) -> Census:
    """Stops at the first photo among the masks, whose colours would fill the memory."""
    census = Census.of(path)
    if len(census.pixels) > 2**13:
        raise _too_many(path, len(census.pixels))
    return census


def _too_many(path: Path, count: int) -> GradbookError:
    return GradbookError(
        f"Masks such as {path} hold {count:,} different values, but each class needs one exact value, and "
        f"the limit is {IGNORED}. Save them as PNG, without smoothing; or, if these are not the masks, "
        "set data.masks."
    )


def _shared_palette(censuses: Sequence[Census]) -> dict[int, int]:
    """Empty unless an index means one thing throughout. Programs that shrink PNG files renumber them."""
    pairs = {pair for census in censuses for pair in census.palette.items()}
    palette = dict(sorted(pairs))
    others = {value for census in censuses if not census.palette for value in census.pixels}
    agrees = not others or (max(others) < 256 and max(palette.values(), default=0) >= COLOUR)
    return palette if len(palette) == len(pairs) and agrees else {}


def _is_blurred_binary(pixels: Counter[int]) -> bool:
    extreme = sum(count for value, count in pixels.items() if not 16 <= value < 240)
    light = [value for value in pixels if 200 <= value < 255]
    return max(pixels) <= 255 and len(light) >= 4 and extreme >= 0.8 * pixels.total()


def _ignored(present: set[int], style: Style, data: DataParams) -> list[int]:
    """Unasked, only Pascal VOC's convention: 255, or its colour, beside two or more class numbers."""
    if (given := data.ignore_label) is not None:
        spelt = given if isinstance(given, list) else [given]
        return sorted({_parse(each, present, style, "data.ignore_label") for each in spelt})
    void = VOC_VOID if style == "colour" else 255
    named = {_parse(each, present, style, "data.mask_classes") for each in data.mask_classes}
    numbered = style != "grey" or any(value + 1 in present for value in present)  # unlike 0, 128 and 255
    return [void] if void in present - named and len(present) > 2 and numbered else []


def _classes(values: list[int], style: Style, data: DataParams) -> dict[str, list[int]]:
    names = {
        _parse(spelt, set(values), style, "data.mask_classes"): name
        for spelt, name in data.mask_classes.items()
    }
    classes: dict[str, list[int]] = {}
    for value in values:
        classes.setdefault(names.get(value, str(spelling(value, style))), []).append(value)
    return classes


def _parse(spelt: int | str, present: set[int], style: Style, key: str) -> int:
    value = None
    if re.fullmatch(r"#[0-9a-fA-F]{6}", str(spelt)):
        value = int(packed(np.array(list(bytes.fromhex(str(spelt)[1:])))))
    elif str(spelt).isdecimal():
        value = int(spelt)
    if value is None or value not in present:
        known = [str(spelling(each, style)) for each in sorted(present)]
        raise GradbookError(
            f'params.yaml: {key} has "{spelt}", which is no value that the masks\' classes have. '
            f"{suggestion(str(spelt), known)}"
        )
    return value
