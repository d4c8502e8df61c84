import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from gradbook.data.box_formats import boxes_of
from gradbook.data.boxes import read_boxes
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

CAT = (
    "<object><name>{}</name><bndbox>"
    "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
)


def voc(*corners, size=(100, 50), label="cat"):
    objects = "".join(CAT.format(label, *each) for each in corners)
    return "<annotation><size><width>{}</width><height>{}</height></size>{}</annotation>".format(
        *size, objects
    )


def coco(names, **changes):
    boxes = [
        {"image_id": at, "category_id": 7, "bbox": [10, 5, 40, 20], **changes} for at in range(len(names))
    ]
    images = [{"id": at, "file_name": name} for at, name in enumerate(names)]
    return json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 7, "name": "cat"}]})


@pytest.fixture
def load(tmp_path):
    """Writes files, of which those with no text are images of 100 by 50, and reads the folder."""

    def load(files, saved_as="utf-8", **keys):
        for name, text in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                Image.new("RGB", (100, 50)).save(path)
            else:
                path.write_text(text, saved_as)
        examples = read_boxes(DataParams(source="files", path=str(tmp_path), **keys))
        load.notes = {note["kind"]: note for note in examples.notes}
        load.splits = dict(zip(examples.origins(), examples.place("split"), strict=True))
        return dict(zip(examples.origins(), boxes_of(examples), strict=True))

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "labels",
    [
        {"A.XML": '<?xml version="1.0" encoding="utf-8"?>\r\n' + voc((10, 5, 50, 25))},
        {"boxes/all.json": coco([r"D:\work\a.jpg"]), "settings.json": "{"},
        {
            "boxes/a.txt": "1 0.3 0.3 0.4 0.4\r\n\r\n",
            "boxes/classes.txt": "dog\r\ncat\r\n",
            "README.txt": "Cats.",
        },
        {"a.txt": "1 0.1 0.1 0.5 0.2 0.3 0.5", "data.yaml": "names: [no, cat]"},
    ],
)
def test_each_format_gives_the_same_box_however_it_is_saved(load, labels, encoding):
    assert load({"a.JPG": None, **labels}, encoding) == {"a.JPG": [(0.1, 0.1, 0.5, 0.5, "cat", False)]}
    assert not load.notes


def test_images_with_no_objects_are_kept_but_not_a_folder_that_nobody_labelled(load):
    images = dict.fromkeys(["i/a.png", "i/empty.png", "i/no_file.png", "later/b.png"])
    found = load({**images, "l/a.txt": "0 .5 .5 .2 .2", "l/empty.txt": "", "l/gone.txt": "0 .5 .5 .2 .2"})
    assert {name: len(boxes) for name, boxes in found.items()} == {
        "i/a.png": 1,
        "i/empty.png": 0,
        "i/no_file.png": 0,
    }
    assert "i/no_file.png" in load.notes["images_without_labels"]["text"]
    assert "later/b.png" in load.notes["skipped_images"]["text"]
    assert "l/gone.txt" in load.notes["missing_images"]["text"]


def test_boxes_with_no_area_or_outside_the_image_are_reported(load):
    corners = [
        (5, 5, 5, 9),
        (9, 9, 3, 20),
        (120, 5, 130, 9),
        (90, 40, 120, 50),
        (0, 0, 101, 50),
        (0, 0, 100, 50),
    ]
    found = load({"a.png": None, "a.xml": voc(*corners)})
    assert [box[:4] for box in found["a.png"]] == [(0, 0, 1, 1), (0.9, 0.8, 1, 1)]
    counts = {kind: note["count"] for kind, note in load.notes.items()}
    assert counts == {"empty_boxes": 2, "outside_boxes": 1, "clipped_boxes": 1, "repeated_boxes": 1}
    assert load.notes["empty_boxes"]["text"].endswith(": a.xml.")


def test_boxes_follow_an_image_that_was_shrunk_after_labelling(load):
    assert load({"a.png": None, "a.xml": voc((20, 10, 100, 50), size=(200, 100))})["a.png"][0][:4] == (
        0.1,
        0.1,
        0.5,
        0.5,
    )


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("labelled_upright", [True, False])
def test_boxes_land_on_the_upright_image(load, tmp_path, orientation, labelled_upright):
    image, exif = Image.new("L", (100, 50)), Image.Exif()
    image.paste(255, (10, 5, 40, 15))
    exif[0x0112] = orientation
    image.save(tmp_path / "a.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "a.png"))
    seen = upright if labelled_upright else image
    (box,) = load({"a.xml": voc(seen.getbbox(), size=seen.size)})["a.png"]
    np.testing.assert_allclose(np.multiply(box[:4], upright.size * 2), upright.getbbox())


def test_masks_of_the_same_names_are_not_taken_for_the_images(load):
    files = {
        "JPEGImages/a.jpg": None,
        "SegmentationClass/a.png": None,
        "Annotations/a.xml": voc((1, 1, 9, 9)),
    }
    assert list(load(files)) == ["JPEGImages/a.jpg"]


def test_the_names_of_coco_files_give_the_splits_and_crowds_are_marked(load):
    lists = {
        "all.json": coco(["a.png", "b.png"]),
        "train.json": coco(["a.png"]),
        "val.json": coco(["b.png"], iscrowd=1),
    }
    found = load({"a.png": None, "b.png": None, **lists})
    assert load.splits == {"a.png": "train", "b.png": "dev"}
    assert [boxes[0].is_crowd for boxes in found.values()] == [False, True]


def test_names_that_repeat_in_each_split_stay_in_theirs(load):
    files = {
        "train/_annotations.coco.json": coco(["1.png"]),
        "valid/_annotations.coco.json": coco(["1.png"], bbox=[0, 0, 50, 50]),
    }
    found = load({"train/1.png": None, "valid/1.png": None, **files})
    assert {name: boxes[0].left for name, boxes in found.items()} == {"train/1.png": 0.1, "valid/1.png": 0}


def test_yolos_yaml_gives_the_splits_of_folders_with_other_names(load):
    files = {"monday/1.png": None, "friday/1.png": None, "monday/1.txt": "0 .5 .5 .2 .2", "friday/1.txt": ""}
    load({**files, "data.yaml": "train: [../monday]\nval: ./friday/\ntest:\nnames: [cat]"})
    assert load.splits == {"monday/1.png": "train", "friday/1.png": "dev"}


def test_a_label_map_merges_classes_and_must_name_one(load):
    files = {"a.png": None, "a.xml": voc((1, 1, 9, 9), label="kitten")}
    assert load(files, label_map={"kitten": "cat"})["a.png"][0].label == "cat"
    with pytest.raises(GradbookError, match='Did you mean "kitten"'):
        load(files, label_map={"kiten": "cat"})


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"a.xml": voc((1, 1, 9, 9))[:-3]}, "a.xml is not valid XML"),
        ({"a.xml": voc((1, 1, 9, 9), (1, "nan", 9, 9))}, "a.xml, object 2: <bndbox> needs"),
        ({"b.xml": voc((1, 1, 9, 9))}, "has no such image"),
        ({"a.txt": "0 .5 .5 .2 .2\n0 .5 .5 .2"}, "a.txt, row 2 is"),
        ({"a.txt": "3 .5 .5 .2 .2", "obj.names": "cat\ndog"}, "row 1 has class 3"),
        ({"a.txt": "0 50 25 20 20"}, "YOLO shares of the image's sides"),
        ({"x.json": coco(["a.png"], category_id=8)}, "annotation 1: its category_id, 8, is not listed"),
        ({"x.json": coco(["a.png"], bbox=[1, 2])}, "annotation 1: bbox needs"),
        ({"x.json": coco(["a.png"])[:-9]}, "x.json is not valid JSON"),
        ({"x.json": coco(["a.png"]), "y.json": coco(["a.png"], bbox=[1, 2, 3, 4])}, "different boxes"),
        ({"a.xml": ""}, "a.xml is not valid XML"),
        ({}, "holds no boxes"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, labels, message):
    with pytest.raises(GradbookError, match=message):
        load({"a.png": None, **labels})
