"""Mask files, to class numbers and back.

A value is a grey level, a palette index, or `COLOUR + 0xRRGGBB` for a colour that is not grey.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from gradbook.data.images import decode_image

COLOUR = 2**24
IGNORED = 255  # in place of a class number, which leaves room for 255 classes

Style = Literal["grey", "palette", "colour", "threshold"]


@dataclass(frozen=True)
class MaskCoding:
    """Turns masks into class numbers, and back."""

    style: Style
    names: list[str]
    values: list[list[int]]  # of each class; predictions are written with the first
    ignored: list[int]
    palette: list[int]  # red, green and blue of each index in turn

    def read(self, path: Path) -> np.ndarray:
        """Bytes of (height, width). A value of no class is `IGNORED`."""
        values = mask_values(open_mask(path), by_index=self.style == "palette")
        if self.style == "threshold":
            values = np.where(values >= 128, 255, 0)
        pairs = sorted((value, number) for number, own in enumerate(self.values) for value in own)
        known, numbers = np.array(pairs).T
        nearest = np.minimum(np.searchsorted(known, values), len(known) - 1)
        return np.where(known[nearest] == values, numbers[nearest], IGNORED).astype(np.uint8)

    def write(self, classes: np.ndarray) -> np.ndarray:
        """Class numbers as the user's masks spell them: (height, width), or (height, width, 3) in colour."""
        values = np.array([own[0] for own in self.values])
        if self.style == "colour":
            return unpacked(values)[classes]
        return values.astype(np.min_scalar_type(values.max()))[classes]

    def image(self, written: np.ndarray) -> Image.Image:
        image = Image.fromarray(written)
        if self.palette:
            image.putpalette(self.palette)
        return image

    def spell(self, value: int) -> int | str:
        return spelling(value, self.style)


def spelling(value: int, style: Style) -> int | str:
    return f"#{unpacked(np.array(value)).tobytes().hex()}" if style == "colour" else value


def open_mask(path: Path) -> Image.Image:
    return decode_image(path, convert=Image.Image.copy)


def mask_values(image: Image.Image, by_index: bool) -> np.ndarray:
    if image.mode in ("L", "I", "F") or image.mode.startswith("I;") or (by_index and image.mode == "P"):
        values = np.nan_to_num(np.asarray(image)).round().astype(np.int32)
        return np.where((values < 0) | (values >= 2**16), 255, values)  # such as -1, for no label
    if image.mode == "P":
        return packed(np.asarray(image.convert("RGBA"))[..., :3])
    pixels = np.asarray(image.convert("RGBA"))
    values, is_clear = packed(pixels[..., :3]), pixels[..., 3] == 0
    if is_clear.any() and not values[~is_clear].any():  # black, painted on a clear layer
        return pixels[..., 3].astype(np.int32)
    return np.where(is_clear, 0, values)


def packed(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb.astype(np.int32), -1, 0)
    return np.where((red == green) & (green == blue), red, COLOUR + (red << 16 | green << 8 | blue))


def unpacked(values: np.ndarray) -> np.ndarray:
    packed = np.where(values < COLOUR, values * 0x010101, values - COLOUR)
    return (packed[..., None] >> np.array([16, 8, 0]) & 255).astype(np.uint8)
