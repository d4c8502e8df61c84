"""Detectors that need no network: the usual places of boxes, and a linear classifier on sliding windows."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from gradbook.analysis.average_precision import MOST_DETECTIONS, SCORE, no_detections, overlaps_of
from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Arrays
from gradbook.features.boxes import CLASS, is_object
from gradbook.features.image import open_image

PLACES = 10  # guessed for each class
WINDOW = 6  # an image is shrunk until a window has this many pixels a side, and one more all round
WINDOW_IMAGES = 200
BACKGROUND_WINDOWS = 40  # from each of them


def usual_places(train: Arrays, images: int) -> np.ndarray:
    """The same detections for every image: clusters of training boxes, scored by their shares."""
    objects = _objects(train)
    guesses = []
    for label in np.unique(objects[:, CLASS]):
        boxes = objects[objects[:, CLASS] == label, :4]
        boxes = boxes[fixed_sample(len(boxes), 2000)]
        means = KMeans(min(PLACES, len(np.unique(boxes, axis=0))), n_init=1, random_state=0).fit(boxes)
        shares = np.bincount(means.labels_, minlength=means.n_clusters) / len(boxes)
        guesses.append(np.column_stack([means.cluster_centers_, np.full(len(shares), label), shares]))
    return np.tile(_best(np.concatenate(guesses), MOST_DETECTIONS), (images, 1, 1))


def sliding_windows(train: Arrays, dev: Arrays, anchors: Sequence[Sequence[float]]) -> np.ndarray:
    """Each class is sought at its median size, in windows the shape of the nearest anchor."""
    objects, (height, width) = _objects(train), train["image"].shape[1:3]
    shapes = np.maximum(anchors, 2 * WINDOW) / (width, height)
    sizes = {
        label: np.median((objects[:, 2:4] - objects[:, :2])[objects[:, CLASS] == label], axis=0)
        for label in np.unique(objects[:, CLASS]).tolist()
    }
    nearest = {label: np.abs(np.log(shapes / size)).sum(axis=1).argmin() for label, size in sizes.items()}
    detections = no_detections(*dev["boxes"].shape[:2])
    for anchor in sorted(set(nearest.values())):
        cells = np.maximum(np.rint(WINDOW / shapes[anchor]), 1).astype(int)  # columns and rows
        model = _fit_windows(train, cells, [label for label in sizes if nearest[label] == anchor])
        for row, image in enumerate(dev["image"] if model else ()):
            found = np.concatenate([detections[row], *_peaks(model, image, cells, sizes)])
            detections[row] = _best(found, detections.shape[1])
    return detections


def _fit_windows(train: Arrays, cells: np.ndarray, labels: list[float]) -> LogisticRegression | None:
    """Tells the windows on objects of `labels` from others, which are class -1."""
    rng, inputs, answers = np.random.default_rng(0), [], []
    for row in fixed_sample(len(train["image"]), WINDOW_IMAGES):
        boxes = train["boxes"][row]
        boxes = boxes[is_object(boxes) & np.isin(boxes[:, CLASS], labels)]
        others = rng.random((BACKGROUND_WINDOWS, 2))
        apart = overlaps_of(_boxes(others, WINDOW / cells), boxes).max(axis=1, initial=0) < 0.3
        centres = np.concatenate([(boxes[:, :2] + boxes[:, 2:4]) / 2, others[apart]])
        across, down = np.rint(centres * cells).astype(int).T
        inputs.append(_features(_windows(train["image"][row], cells)[down, across]))
        answers += [*boxes[:, CLASS], *[-1] * apart.sum()]
    if len(set(answers)) < 2:
        return None
    return LogisticRegression(tol=1e-3, max_iter=1000).fit(np.concatenate(inputs), answers)


def _peaks(
    model: LogisticRegression, image: np.ndarray, cells: np.ndarray, sizes: dict[float, np.ndarray]
) -> list[np.ndarray]:
    """For each class, the windows that beat all those within half a window of them."""
    windows = _windows(image, cells)
    shares = model.predict_proba(_features(windows)).reshape(*windows.shape[:2], -1)
    found = []
    for label, scores in zip(model.classes_, np.moveaxis(shares, -1, 0), strict=True):
        if label >= 0:
            down, across = np.nonzero(scores == ndimage.maximum_filter(scores, WINDOW + 1))
            boxes = _boxes(np.column_stack([across, down]) / cells, sizes[label])
            found.append(np.column_stack([boxes, np.full(len(boxes), label), scores[down, across]]))
    return found


def _windows(image: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(rows + 1, columns + 1, channels, side, side): a window on each corner of the shrunken pixels."""
    small = open_image(image).resize(tuple(cells), Image.Resampling.BOX)
    reach = WINDOW // 2 + 1
    padded = np.pad(
        np.atleast_3d(np.asarray(small)) / np.float32(128) - 1,
        ((reach, reach), (reach, reach), (0, 0)),
        "edge",
    )
    return sliding_window_view(padded, (2 * reach, 2 * reach), axis=(0, 1))


def _features(windows: np.ndarray) -> np.ndarray:
    """Pixels, and their squares, by which a linear model can ask for a colour between two others."""
    pixels = windows.reshape(-1, np.prod(windows.shape[-3:]))
    return np.hstack([pixels, pixels**2])


def _boxes(centres: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.hstack([centres - size / 2, centres + size / 2]).clip(0, 1)


def _objects(train: Arrays) -> np.ndarray:
    return np.asarray(train["boxes"])[is_object(train["boxes"])].astype(float)


def _best(found: np.ndarray, most: int) -> np.ndarray:
    return found[np.argsort(-found[:, SCORE], kind="stable")[:most]].astype(np.float32)
