"""The kind of each wrong detection, after Hoiem et al. (ECCV 2012), and which objects were missed."""

from dataclasses import dataclass

import numpy as np

from gradbook.analysis.average_precision import Matches, overlaps_of
from gradbook.features.boxes import CLASS, is_object

REPEAT, WRONG_CLASS, LOOSE, BACKGROUND = KINDS = (
    "a second box on one object",
    "the wrong class",
    "a box that fits badly",
    "nothing labelled there",
)


@dataclass(frozen=True)
class Mistakes:
    """Among the detections that reach the chosen score."""

    images: np.ndarray  # of each false alarm
    classes: np.ndarray
    scores: np.ndarray
    kinds: np.ndarray
    missed: np.ndarray  # (images, boxes) of booleans


def find_mistakes(
    truth: np.ndarray, found: np.ndarray, matches: Matches, least_scores: np.ndarray
) -> Mistakes:
    sure = matches.scores >= least_scores[matches.classes]
    wrong, right = sure & matches.false_alarms[0], sure & matches.hits[0]
    missed = is_object(truth)
    missed[matches.images[right], matches.partners[right]] = False
    kinds = [
        _kind(found[image, place], truth[image][is_object(truth[image])])
        for image, place in zip(matches.images[wrong], matches.places[wrong], strict=True)
    ]
    return Mistakes(
        matches.images[wrong], matches.classes[wrong], matches.scores[wrong], np.array(kinds, str), missed
    )


def _kind(detection: np.ndarray, objects: np.ndarray) -> str:
    overlaps = overlaps_of(detection[None], objects)[0]
    own = overlaps[objects[:, CLASS] == detection[CLASS]].max(initial=0)
    if own >= 0.5:
        return REPEAT
    if overlaps.max(initial=0) >= 0.5:
        return WRONG_CLASS
    # Hoiem's bound is 0.1, which an unlabelled object reaches by touching a labelled neighbour.
    return LOOSE if own >= 0.2 else BACKGROUND
