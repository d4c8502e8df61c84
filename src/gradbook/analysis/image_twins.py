"""Dev images that are nearly copies of training images, such as neighbouring frames of a video."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

from gradbook.analysis.leaks import near_duplicates
from gradbook.analysis.vectors import GRID, fit_vectorizer
from gradbook.data.prepared import Arrays, Prepared
from gradbook.features.image import open_image
from gradbook.features.schema import Feature


def image_twins(prepared: Prepared, images: Callable[[Arrays], Iterable[np.ndarray]]) -> dict[str, Any]:
    """What `near_copies` reads as `twins`. `images` gives a split's, which may differ in size."""
    train, dev = prepared.arrays("train"), prepared.arrays("dev")
    seen, unseen = ({"image": np.stack(list(map(_thumbnail, images(each))))} for each in (train, dev))
    vectorize = fit_vectorizer([Feature("image", "image", (GRID, GRID, 3), "uint8")], seen)
    rows, twins, searched = near_duplicates(vectorize(seen), vectorize(unseen), ratio=0.35)
    inexact = dev["example_hash"][rows] != train["example_hash"][twins]
    return {"searched": searched, "pairs": np.stack([rows, twins], axis=1)[inexact].tolist()}


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    image = open_image(pixels)
    return np.asarray(image.resize((GRID, GRID), Image.Resampling.BOX).convert("RGB"))
