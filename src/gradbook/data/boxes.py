"""Images with their boxes, checked against the images' true sizes, as examples.

The table has each image's `boxes`, as JSON: a list of [left, top, right, bottom, class, is a crowd], in
shares of the upright image's sides. `rarest` is its least common class, by which splits are stratified.
"""

import json
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gradbook.data.box_files import counted_note, find_labelled
from gradbook.data.box_formats import Annotation, Box, boxes_of
from gradbook.data.examples import Examples, concatenate
from gradbook.data.folders import read_files
from gradbook.data.images import stored_size
from gradbook.data.parallel import parallel_map
from gradbook.errors import GradbookError, suggestion
from gradbook.params.data import DataParams

MAX_BOXES = 2000  # in one image
SLACK = 1.0  # pixels by which a box may overhang unremarked, since tools disagree on where pixels start
_FAULTS = {
    "empty_boxes": "Boxes with no area are left out",
    "outside_boxes": "Boxes outside their image are left out",
    "clipped_boxes": "Boxes that reach outside their image are cut at its edge",
    "repeated_boxes": "Boxes that repeat another exactly are left out",
    "resized_images": "Where an image is larger or smaller than its labels state, the boxes are scaled",
    "turned_images": "Where an image was labelled without its EXIF turn, the boxes are turned",
    "misstated_sizes": "Where an image has another shape than its labels state, the boxes may be wrong",
}


def read_boxes(data: DataParams) -> Examples:
    if data.source != "files":
        raise GradbookError(
            f"params.yaml: data.source is {data.source}, but detection reads files. Set it to files."
        )
    roots = {"main": data.path, "production": data.production}
    examples = concatenate([_read_folder(Path(root), source, data) for source, root in roots.items() if root])
    per_image = boxes_of(examples)
    counts = Counter(box.label for boxes in per_image for box in boxes if not box.is_crowd)
    if not counts:
        raise GradbookError(
            f"No box in {data.path} has an area inside its image. VOC and COCO count pixels, and YOLO "
            "shares of the image's sides, from 0 to 1."
        )
    for label in map(str, data.label_map):
        if label not in examples.settings["spellings"] and not data.production:
            raise GradbookError(
                f'params.yaml: data.label_map has "{label}", which is no class. {suggestion(label, counts)}'
            )
    rarest = [
        min((box.label for box in boxes), key=lambda name: (counts[name], name), default="")
        for boxes in per_image
    ]
    return replace(
        examples,
        table=examples.table.assign(rarest=pd.Series(rarest, dtype="str")),
        targets={"rarest": "class", "boxes": "array"},
        classes={"boxes": tuple(sorted(counts))},
        settings={"format": examples.settings["format"], "most_boxes": max(map(len, per_image))},
    )


def _read_folder(root: Path, source: str, data: DataParams) -> Examples:
    key = "data.path" if source == "main" else "data.production"
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise GradbookError(f"{root} {problem} ({key}). Name the folder that has both images and boxes.")
    labelled = find_labelled(root, data.encoding)
    images, spellings = (
        list(labelled.annotations),
        {str(old): str(new) for old, new in data.label_map.items()},
    )
    faults: dict[str, list[str]] = defaultdict(list)
    texts = []
    for image, stored in zip(images, parallel_map(stored_size, images), strict=True):
        annotation = labelled.annotations[image]
        where = str(annotation.file if annotation and annotation.image == annotation.file.stem else image)
        boxes, found = _checked(annotation, *stored, spellings) if annotation else ([], [])
        if len(boxes) > MAX_BOXES:
            raise GradbookError(
                f"{where} has more than the limit of {MAX_BOXES:,} boxes. Cut the image into tiles."
            )
        texts.append(json.dumps(boxes))
        for fault in found:
            faults[fault].append(where)

    prefix = "production/" if source == "production" else ""
    examples = read_files(
        images, [prefix + path.relative_to(root).as_posix() for path in images], "image", "image", None
    )
    sides = {"split": [labelled.splits[image] for image in images], "source": source}
    seen = {_plain(box.label) for each in labelled.annotations.values() if each for box in each.boxes}
    notes = [note for kind, what in _FAULTS.items() for note in counted_note(kind, what, faults[kind], root)]
    return replace(
        examples,
        table=pd.DataFrame({"boxes": pd.Series(texts, dtype="str")}),
        places=examples.places.assign(**sides).astype(dict.fromkeys(sides, "category")),
        settings={"format": labelled.format, "spellings": seen},
        notes=(*labelled.notes, *notes),
    )


def _checked(
    annotation: Annotation, stored: tuple[int, int], orientation: int, spellings: Mapping[str, str]
) -> tuple[list[Box], list[str]]:
    """The usable boxes in shares of the upright image, sorted; and a word for each fault."""
    width, height = stored[::-1] if orientation > 4 else stored
    boxes, faults = annotation.boxes, []
    frame: tuple[float, float] = (width, height) if annotation.in_pixels else (1, 1)
    if annotation.size and annotation.size != frame and boxes:
        if orientation > 4 and annotation.size == stored:
            boxes, fault = [_turned(box, stored, orientation) for box in boxes], "turned_images"
        elif math.isclose(annotation.size[0] / annotation.size[1], width / height, rel_tol=0.02):
            frame, fault = annotation.size, "resized_images"
        else:
            fault = "misstated_sizes"
        faults.append(fault)

    kept: set[Box] = set()
    sides = (width, height) * 2
    for box in boxes:
        # To a hundredth of a pixel, so that every format gives the same numbers.
        pixels = [
            round(value * side / unit, 2) for value, side, unit in zip(box[:4], sides, frame * 2, strict=True)
        ]
        inside = [min(max(0.0, value), side) for value, side in zip(pixels, sides, strict=True)]
        left, top, right, bottom = (value / side for value, side in zip(inside, sides, strict=True))
        label = _plain(box.label)
        clean = Box(left, top, right, bottom, spellings.get(label, label), box.is_crowd)
        if pixels[2] <= pixels[0] or pixels[3] <= pixels[1]:
            faults.append("empty_boxes")
        elif right <= left or bottom <= top:
            faults.append("outside_boxes")
        elif clean in kept:
            faults.append("repeated_boxes")
        else:
            kept.add(clean)
            if any(abs(cut - value) > SLACK for cut, value in zip(inside, pixels, strict=True)):
                faults.append("clipped_boxes")
    return sorted(kept), faults


def _turned(box: Box, stored: tuple[int, int], orientation: int) -> Box:
    """Orientations 5 to 8 swap the axes. 6 and 7 then mirror left to right, and 7 and 8 top to bottom."""
    top, left, bottom, right = box[:4]
    if orientation in (6, 7):
        left, right = stored[1] - right, stored[1] - left
    if orientation in (7, 8):
        top, bottom = stored[0] - bottom, stored[0] - top
    return box._replace(left=left, top=top, right=right, bottom=bottom)


def _plain(label: str) -> str:
    return unicodedata.normalize("NFC", label)
