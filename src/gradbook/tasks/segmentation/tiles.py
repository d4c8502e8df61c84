"""Running a network on images of any size, through overlapping windows of one size."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gradbook.data.prepared import Arrays

MARGIN = 1 / 8  # of a window's side: pixels this near its edge lack context, so a neighbour answers for them
BATCH_PIXELS = 2**17

Area = tuple[slice, slice]


def tiled(
    network: Callable[[np.ndarray], Arrays], images: Iterable[np.ndarray], window: tuple[int, int]
) -> Iterator[tuple[int, Area, Arrays]]:
    """An image's number, an area of it, and the outputs there. The areas cover each pixel exactly once."""
    windows = _windows(images, window)
    size = max(2 ** int(np.log2(BATCH_PIXELS / np.prod(window)) // 1), 4)
    while batch := list(itertools.islice(windows, size)):
        outputs = network(np.stack([pixels for pixels, *_ in batch])).items()
        for at, (_, number, area, within) in enumerate(batch):
            yield number, area, {name: x[at][within] if x.ndim == 4 else x[at] for name, x in outputs}


def _windows(
    images: Iterable[np.ndarray], window: tuple[int, int]
) -> Iterator[tuple[np.ndarray, int, Area, Area]]:
    height, width = window
    for number, image in enumerate(images):
        for (top, rows), (left, columns) in itertools.product(*map(_spans, image.shape[:2], window)):
            pixels = image[top : top + height, left : left + width]
            lacking = ((0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0))
            within = (
                slice(rows.start - top, rows.stop - top),
                slice(columns.start - left, columns.stop - left),
            )
            yield np.pad(pixels, lacking, "symmetric"), number, (rows, columns), within


def _spans(length: int, window: int) -> list[tuple[int, slice]]:
    """Where each window starts, and the stretch that it answers for: up to the middle of each overlap."""
    spare = max(length - window, 0)
    count = 1 + int(np.ceil(spare / (window * (1 - 2 * MARGIN))))
    starts = np.linspace(0, spare, count).round().astype(int).tolist()
    cuts = [
        0,
        *((start + window + following) // 2 for start, following in itertools.pairwise(starts)),
        length,
    ]
    return [(start, slice(*ends)) for start, ends in zip(starts, itertools.pairwise(cuts), strict=True)]
