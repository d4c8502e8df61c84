"""Heat maps and contact sheets, as pixels."""

import functools
import math
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from gradbook.features.schema import Target

TILE = 160  # small images are enlarged to about this many pixels a side
GAP, LINE = 8, 18
Tile = tuple[np.ndarray, str]  # bytes of (height, width, 1 or 3), and a caption


def as_bytes(fractions: np.ndarray) -> np.ndarray:
    return np.rint(255 * np.clip(fractions, 0, 1)).astype(np.uint8)


def captions(target: Target, truth: np.ndarray) -> list[str]:
    """Rows of a target's array in the user's words. A missing one is empty."""
    if target.kind == "number":
        return ["" if np.isnan(value) else f"{value:.6g}" for value in truth]
    if target.kind == "labels":
        return [";".join(target.classes[at] for at in np.flatnonzero(row == 1)) for row in truth]
    return [target.classes[at] if at >= 0 else "" for at in truth]


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """`heat` in colour, scaled to its own peak, over `image` in grey. What is below zero shows as zero."""
    heat = np.maximum(heat.astype(np.float32), 0)
    if heat.shape != image.shape[:2]:
        heat = np.asarray(Image.fromarray(heat).resize(image.shape[1::-1], Image.Resampling.BILINEAR))
    colours = mpl.colormaps["inferno"](heat / (heat.max() or 1))[..., :3]
    return as_bytes(0.7 * colours + 0.3 * image.mean(axis=-1, keepdims=True) / 255)


def contact_sheet(rows: Sequence[Sequence[Tile]], side: int = TILE) -> Image.Image:
    """A grid of captioned images. They grow by a whole factor, so that pixels stay sharp."""
    pictures = [[(_enlarged(image, side), caption) for image, caption in row] for row in rows]
    width, height = np.max([picture.size for row in pictures for picture, _ in row], axis=0).tolist()
    across, down = width + GAP, height + GAP + LINE * any(caption for row in rows for _, caption in row)
    sheet = Image.new("RGB", (GAP + across * max(map(len, rows)), GAP + down * len(rows)), "white")
    draw = ImageDraw.Draw(sheet)
    for row, tiles in enumerate(pictures):
        for column, (picture, caption) in enumerate(tiles):
            left, top = GAP + column * across, GAP + row * down
            sheet.paste(picture, (left, top))
            draw.text((left, top + height + 2), _fitted(caption, width), "#1c2330", _font())
    return sheet


def _enlarged(image: np.ndarray, side: int) -> Image.Image:
    factor = math.ceil(side / max(image.shape[:2]))
    return Image.fromarray(np.broadcast_to(image, (*image.shape[:2], 3)).repeat(factor, 0).repeat(factor, 1))


def _fitted(caption: str, width: int) -> str:
    text = " ".join(caption.split())[:200]
    while len(text) > 1 and _font().getlength(text) > width:
        text = text[:-2] + "…"
    return text


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 12)
