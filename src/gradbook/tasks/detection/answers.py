"""Detections as users get them: in their images' own pixels, as JSON, and drawn."""

import colorsys
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from gradbook.analysis.average_precision import SCORE
from gradbook.features.boxes import CLASS

Detection = Mapping[str, Any]
"""`label`, `score`, and `box`: left, top, right and bottom in pixels."""


def in_pixels(found: np.ndarray, size: Sequence[int], classes: Sequence[str]) -> list[Detection]:
    """One image's padded row of detections, for an image of `size` (width, height)."""
    found = found[found[:, CLASS] >= 0].astype(float)
    columns = found[:, CLASS].astype(int), found[:, SCORE].round(6), (found[:, :4] * [*size, *size]).round(2)
    return [
        {"label": classes[label], "score": score, "box": box}
        for label, score, box in zip(*(column.tolist() for column in columns), strict=True)
    ]


def json_text(origins: Iterable[str], answers: pd.DataFrame) -> str:
    """One detection to a line."""

    def listed(found: Sequence[Detection]) -> str:
        lines = ",".join(f"\n      {json.dumps(each, ensure_ascii=False)}" for each in found)
        return f"[{lines}\n    ]" if found else "[]"

    images = ",\n".join(
        f'  {{\n    "input": {json.dumps(origin, ensure_ascii=False)},\n'
        f'    "width": {row.width},\n    "height": {row.height},\n'
        f'    "prediction": {listed(row.prediction)},\n    "doubtful": {listed(row.doubtful)}\n  }}'
        for origin, row in zip(origins, answers.itertuples(), strict=True)
    )
    return f"[\n{images}\n]\n"


def class_colour(position: int) -> tuple[int, ...]:
    """Steps of the golden ratio round the circle of hues keep neighbours apart, however many there are."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb((0.58 + 0.618 * position) % 1, 1.0, 0.6))


def draw_boxes(image: Image.Image, boxes: Iterable[tuple[Sequence[float], str, Any]]) -> Image.Image:
    """A copy with each box (in pixels), its caption if it has one, and its colour. The first lies on top."""
    image = image.convert("RGB")
    pen, unit = ImageDraw.Draw(image), max(1, round(max(image.size) / 400))
    font = ImageFont.load_default(6 + 4 * unit)
    for box, caption, colour in reversed(list(boxes)):
        pen.rectangle(list(box), outline=colour, width=unit)
        if caption:
            width, height = pen.textbbox((0, 0), caption, font)[2:]
            left, top = max(min(box[0], image.width - width - 2), 0), max(box[1] - height - 1, 0)
            pen.rectangle((left, top, left + width + 2, top + height + 1), fill=colour)
            pen.text((left + 1, top), caption, "white", font)
    return image
