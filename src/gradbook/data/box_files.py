"""Finding the boxes in a folder: which format they are in, and which image each annotation is of."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gradbook.data.box_formats import (
    Annotation,
    is_name_list,
    looks_like_yolo,
    read_coco,
    read_voc,
    read_yolo,
    yolo_names,
    yolo_splits,
)
from gradbook.data.examples import Note
from gradbook.data.image_splits import find_splits, split_lists
from gradbook.data.media_files import list_files, media_kind
from gradbook.data.naming import split_named, words_in
from gradbook.data.pairing import ImageIndex, folder_likeness, folder_split, pair_files
from gradbook.errors import GradbookError

VOC, COCO, YOLO = "Pascal VOC", "COCO JSON", "YOLO text"
_PHOTO_WORDS = {"image", "images", "img", "imgs", "jpegimages", "photos"}
_GLANCED = 20  # files of each kind, to tell a format by


@dataclass(frozen=True)
class Labelled:
    format: str
    annotations: dict[Path, Annotation | None]  # by image; None where it has no label file
    splits: dict[Path, str]
    notes: list[Note]


def holds_boxes(files: Sequence[Path]) -> bool:
    """Whether some of the files have boxes in one of the three formats, as far as a glance can tell."""
    tests = {
        ".json": lambda file: read_coco(file, None),
        ".xml": lambda file: (found := read_voc(file, None)) and found.boxes,
        ".txt": lambda file: looks_like_yolo(file, None),
    }
    for suffix, test in tests.items():
        some = [file for file in _ending(files, suffix) if file.is_file() and file.stat().st_size]
        for file in some[:: max(len(some) // _GLANCED, 1)]:
            try:
                if test(file):
                    return True
            except GradbookError:  # if the others hold boxes, reading them all will tell of this one
                continue
    return False


def read_annotations(
    root: Path, files: Sequence[Path], images: Sequence[Path], encoding: str | None
) -> tuple[str, list[Annotation]]:
    """The format and all that it says. Of several formats, COCO goes before VOC, and VOC before YOLO."""
    jsons = _ending(files, ".json")
    # COCO's own folder describes the same images again, for keypoints.
    jsons = [path for path in jsons if "instances" in words_in(path.stem)] or jsons
    if found := [annotation for path in jsons for annotation in read_coco(path, encoding)]:
        return COCO, found
    if found := [annotation for path in _ending(files, ".xml") if (annotation := read_voc(path, encoding))]:
        return VOC, found
    lists = set(split_lists(files))
    texts = [path for path in _ending(files, ".txt") if not is_name_list(path) and path not in lists]
    paired = set(pair_files(root, images, texts).labels.values())
    names = yolo_names(files, encoding)
    return YOLO, [
        read_yolo(path, names, encoding)
        for path in texts
        if path in paired or not path.stat().st_size or looks_like_yolo(path, encoding)
    ]


def find_labelled(root: Path, encoding: str | None) -> Labelled:
    files = list_files(root)
    images = _photographs(root, [path for path in files if media_kind(path) == "image"])
    form, annotations = read_annotations(root, files, images, encoding)
    if not images or not any(annotation.boxes for annotation in annotations):
        raise GradbookError(
            f"{root} holds no {'boxes' if images else 'images'}. Name the folder that has both the images "
            "and their boxes, as Pascal VOC (.xml), COCO (.json) or YOLO (.txt)."
        )
    found: dict[Path, Annotation | None]
    if form == COCO:
        found = {**_by_listed_name(root, images, annotations)}
    else:
        by_file = {annotation.file: annotation for annotation in annotations}
        pairs = pair_files(root, images, list(by_file))
        # A whole folder without labels is not known to be without objects.
        folders = {image.parent for image in pairs.labels}
        found = {image: None for image in pairs.unlabelled if image.parent in folders}
        found |= {image: by_file[label] for image, label in pairs.labels.items()}
    used = {(each.file, each.image) for each in found.values() if each}
    if not used:
        raise GradbookError(
            f'{annotations[0].file} is about "{annotations[0].image}", but {root} has no such image, nor any '
            "other that the labels name. Give images and labels the same names."
        )
    hints = {image: _split_of(root, each, form) for image, each in found.items() if each}
    for ending, split in yolo_splits(files, encoding).items() if form == YOLO else ():
        hints |= {image: split for image in found if image.parent.parts[-len(ending) :] == ending}
    splits, notes = find_splits(root, sorted(found), split_lists(files), encoding, hints)

    named = {name for _, name in used} if form == COCO else set()
    lost = [each for each in annotations if (each.file, each.image) not in used and each.image not in named]
    reports = {
        "images_without_labels": (
            "Images with no label file are kept as having no objects",
            [str(image) for image in splits if not found[image]],
        ),
        "skipped_images": (
            f"Images {'that no file lists' if form == COCO else 'in folders with no labels'} are left out",
            [str(image) for image in images if image not in found],
        ),
        "missing_images": (
            "Labels whose image is missing are left out",
            [f'"{each.image}" of {each.file}' for each in lost],
        ),
    }
    notes += [note for kind, report in reports.items() for note in counted_note(kind, *report, root)]
    return Labelled(form, {image: found[image] for image in splits}, splits, notes)


def counted_note(kind: str, what: str, cases: Sequence[str], root: Path) -> list[Note]:
    """Names the first few cases, by their paths below `root`, so that a note is the same on any machine."""
    shown = ", ".join(case.replace(str(root / "_")[:-1], "") for case in list(dict.fromkeys(cases))[:5])
    text = f"{what} ({len(cases):,}): {shown}{', ...' if len(set(cases)) > 5 else '.'}"
    return [Note(kind=kind, text=text, count=len(cases))] if cases else []


def _ending(files: Sequence[Path], suffix: str) -> list[Path]:
    return [path for path in files if path.suffix.lower() == suffix]


def _photographs(root: Path, images: list[Path]) -> list[Path]:
    """Less the masks and previews that repeat the names in a folder such as JPEGImages."""

    def is_usual(image: Path) -> bool:
        return not _PHOTO_WORDS.isdisjoint(words_in(image.parent.name))

    usual = {(image.stem, folder_split(root, image)) for image in images if is_usual(image)}
    return [
        image for image in images if is_usual(image) or (image.stem, folder_split(root, image)) not in usual
    ]


def _split_of(root: Path, annotation: Annotation, form: str) -> str:
    return (form == COCO and split_named(annotation.file.stem)) or folder_split(root, annotation.file)


def _by_listed_name(
    root: Path, images: Sequence[Path], annotations: list[Annotation]
) -> dict[Path, Annotation]:
    """Where two files list an image, as all.json and val.json may, the one nearer to test has it."""
    index = ImageIndex(images)
    found: dict[Path, Annotation] = {}
    splits = {each.file: _split_of(root, each, COCO) for each in annotations}
    for each in sorted(annotations, key=lambda each: ("", "train", "dev", "test").index(splits[each.file])):
        ranks = {
            image: (
                folder_split(root, image) == splits[each.file],
                folder_likeness(image.parent, each.file.parent),
            )
            for image in index.find(each.image)
        }
        best = [image for image, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) > 1:
            raise GradbookError(
                f'{each.file}: "{each.image}" may be {best[0]} or {best[1]}. Add its folder to the file_name.'
            )
        for image in best:
            if (
                image in found
                and splits[found[image].file] == splits[each.file]
                and found[image].boxes != each.boxes
            ):
                raise GradbookError(
                    f"{found[image].file} and {each.file} give {image} different boxes. Keep one of the two."
                )
            found[image] = each
    return found
