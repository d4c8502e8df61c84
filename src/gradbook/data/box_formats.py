"""Boxes as Pascal VOC, COCO and YOLO write them. Nothing here opens an image."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree import ElementTree

from ruamel.yaml import YAML, YAMLError

from gradbook.data.lines import read_text, text_lines
from gradbook.data.naming import split_named
from gradbook.errors import GradbookError

if TYPE_CHECKING:
    from gradbook.data.examples import Examples

_NAME_LISTS = ("classes.txt", "labels.txt", "names.txt", "_classes.txt", "_darknet.labels")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    label: str
    is_crowd: bool = False


@dataclass(frozen=True)
class Annotation:
    """What a label file says of one image."""

    file: Path
    image: str  # its name or path, as the file gives it
    size: tuple[float, float] | None  # the width and height that the file states
    boxes: list[Box] = field(default_factory=list)
    in_pixels: bool = True  # or else in shares of the image's sides


def boxes_of(examples: "Examples") -> list[list[Box]]:
    """From the JSON that `read_boxes` keeps them in."""
    return [[Box(*box) for box in json.loads(text)] for text in examples.column("boxes")]


def read_voc(path: Path, encoding: str | None) -> Annotation | None:
    """None for XML of another kind. Corners are taken as they stand, and `difficult` objects count."""
    text = read_text(path, encoding).strip()
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise GradbookError(f"{path} is not valid XML ({error}). Save it again, or remove it.") from error
    if root.tag.casefold() != "annotation":
        return None
    boxes = []
    for number, element in enumerate(root.findall("object"), start=1):
        where = f"{path}, object {number}"
        corners = [element.findtext(f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax")]
        if not (label := (element.findtext("name") or "").strip()):
            raise GradbookError(f"{where} has no <name>. Give it its class.")
        boxes.append(Box(*_four(corners, where, "<bndbox> needs xmin, ymin, xmax and ymax"), label))
    return Annotation(
        path, path.stem, _size(root.findtext("size/width"), root.findtext("size/height")), boxes
    )


def read_coco(path: Path, encoding: str | None) -> list[Annotation]:
    """Empty for JSON of another kind, and for COCO's files that hold no boxes, such as its captions."""
    text = read_text(path, encoding)
    if '"bbox"' not in text or '"image_id"' not in text:
        return []
    try:
        content = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise GradbookError(f"{path} is not valid JSON ({error}). Export it again.") from error
    if not isinstance(content, dict) or "annotations" not in content:
        return []
    where = str(path)
    try:
        labels = {str(entry["id"]): entry["name"] for entry in content["categories"]}
        if unnamed := [key for key, name in labels.items() if name is None or not str(name).strip()]:
            raise GradbookError(f"{path}: category {unnamed[0]} has no name. Give it one.")
        images = {
            str(entry["id"]): Annotation(
                path, str(entry["file_name"]), _size(entry.get("width"), entry.get("height"))
            )
            for entry in content["images"]
        }
        if len(images) < len(content["images"]):
            raise GradbookError(f"{path} gives two images the same id. Number them apart.")
        for number, entry in enumerate(content["annotations"], start=1):
            where = f"{path}, annotation {number}"
            for key, known in (("image_id", images), ("category_id", labels)):
                if str(entry[key]) not in known:
                    raise GradbookError(
                        f"{where}: its {key}, {entry[key]}, is not listed in the file. Add it."
                    )
            x, y, width, height = _four(entry["bbox"], where, "bbox needs x, y, width and height")
            box = Box(
                x,
                y,
                x + width,
                y + height,
                str(labels[str(entry["category_id"])]).strip(),
                entry.get("iscrowd") == 1,
            )
            images[str(entry["image_id"])].boxes.append(box)
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise GradbookError(f"{where} is not as COCO lays it out ({cause}). Export it again.") from error
    return list(images.values())


def read_yolo(path: Path, names: dict[int, str], encoding: str | None) -> Annotation:
    """A row is a class, the centre and the size; a score may follow. An outline gives the box round it."""
    boxes = []
    for number, line in enumerate(text_lines(path, encoding), start=1):
        if not line.strip():
            continue
        where = f"{path}, row {number}"
        if (row := _yolo_row(line)) is None:
            raise GradbookError(
                f'{where} is "{line.strip()[:60]}", but should be the number of a class, then the x and y of '
                "the centre, the width and the height, such as 0 0.5 0.5 0.2 0.1."
            )
        position, values = row
        if names and position not in names:
            raise GradbookError(
                f"{where} has class {position}, but only {min(names)} to {max(names)} have names. "
                "Add its name."
            )
        if len(values) < 6:
            x, y, width, height = values[:4]
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        xs, ys = values[::2], values[1::2]
        corners = (*values,) if len(values) == 4 else (min(xs), min(ys), max(xs), max(ys))
        boxes.append(
            Box(*_four(corners, where, "a box needs four numbers"), names.get(position, str(position)))
        )
    return Annotation(path, path.stem, None, boxes, in_pixels=False)


def looks_like_yolo(path: Path, encoding: str | None) -> bool:
    """Whether it starts with a row of YOLO's, rather than with a caption, say."""
    return _yolo_row(read_text(path, encoding).strip().partition("\n")[0]) is not None


def is_name_list(path: Path) -> bool:
    return path.name.casefold() in _NAME_LISTS or path.suffix.lower() == ".names"


def yolo_names(files: Sequence[Path], encoding: str | None) -> dict[int, str]:
    """From the `names` of a YAML file, or else a list such as classes.txt. Empty if there is neither."""
    found = {path: _numbered(config["names"], path) for path, config in _configs(files, encoding)} or {
        path: dict(enumerate(line.strip() for line in read_text(path, encoding).strip().split("\n")))
        for path in files
        if is_name_list(path)
    }
    merged: dict[int, str] = {}
    for path, names in found.items():
        if any(merged.setdefault(position, name) != name for position, name in names.items()):
            raise GradbookError(
                f"{next(iter(found))} and {path} name the classes differently. Keep one list."
            )
    return {position: name for position, name in merged.items() if name}


def yolo_splits(files: Sequence[Path], encoding: str | None) -> dict[tuple[str, ...], str]:
    """The split that a YAML file gives each folder of images, by the last parts of the folder's path."""
    return {
        tuple(part for part in PureWindowsPath(folder).parts if part != ".."): split_named(key)
        for _, config in _configs(files, encoding)
        for key in ("train", "val", "test")
        for folder in (config[key] if isinstance(config.get(key), list) else [config.get(key)])
        if isinstance(folder, str)
    }


def _configs(files: Sequence[Path], encoding: str | None) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in (path for path in files if path.suffix.lower() in (".yaml", ".yml")):
        try:
            config = YAML(typ="base").load(read_text(path, encoding))  # all text, so a class may be `no`
        except YAMLError as error:
            cause = " ".join(str(error).split())[:200]
            raise GradbookError(f"{path} is not valid YAML ({cause}). Correct it.") from error
        if isinstance(config, dict) and isinstance(config.get("names"), dict | list):
            yield path, config


def _numbered(names: dict[str, Any] | list[Any], path: Path) -> dict[int, str]:
    try:
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(position): str(name).strip() for position, name in pairs}
    except ValueError as error:
        raise GradbookError(f"{path}: names must be a list, or go from numbers to names.") from error


def _yolo_row(line: str) -> tuple[int, list[float]] | None:
    try:
        position, *values = map(float, line.split())
    except ValueError:
        return None
    has_shape = len(values) in (4, 5) or (len(values) >= 6 and len(values) % 2 == 0)
    return (int(position), values) if has_shape and position >= 0 and position.is_integer() else None


def _four(values: Any, where: str, need: str) -> tuple[float, float, float, float]:
    try:
        a, b, c, d = map(float, values)
    except (TypeError, ValueError):
        a = b = c = d = math.nan
    if not math.isfinite(a + b + c + d):
        raise GradbookError(f"{where}: {need}, all finite, but has {str(values)[:80]}. Correct or remove it.")
    return a, b, c, d


def _size(width: Any, height: Any) -> tuple[float, float] | None:
    """Labelling tools write 0, or nothing, for an image that they could not measure."""
    try:
        size = float(width), float(height)
    except (TypeError, ValueError):
        return None
    return size if all(0 < side < math.inf for side in size) else None
