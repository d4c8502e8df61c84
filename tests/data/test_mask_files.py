import numpy as np
import pytest
from PIL import Image

from gradbook.data.mask_files import find_masks, holds_masks
from gradbook.data.media_files import list_files
from gradbook.errors import GradbookError

PHOTO = Image.fromarray(np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype="uint8"))
MASK = Image.fromarray(np.tri(16, dtype="uint8"))


def write(root, pattern, image):
    paths = [root / pattern.format(number) for number in range(4)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path)
    return paths


@pytest.mark.parametrize(
    ("images", "masks", "unmistakable"),
    [
        ("train/{}.jpg", "trainannot/{}.png", True),
        ("leaf_masks/images/{}.png", "leaf_masks/masks/{}.PNG", True),
        ("{}.tif", "{}_mask.tif", True),
        ("Input/ISIC_{}.jpg", "GroundTruth/ISIC_{}_segmentation.png", True),
        ("bilder/{}.png", "flaechen/{}.png", False),
        ("{}.jpg", "{}.png", False),
    ],
)
def test_masks_are_found_by_name_or_by_look(tmp_path, images, masks, unmistakable):
    expected = write(tmp_path, images, PHOTO), write(tmp_path, masks, MASK)
    assert find_masks(tmp_path, list_files(tmp_path), None) == expected
    assert holds_masks(tmp_path) == unmistakable


def test_photos_of_people_with_masks_are_no_segmentation(tmp_path):
    write(tmp_path, "mask/{}.png", PHOTO), write(tmp_path, "bare/{}.png", PHOTO)
    assert not holds_masks(tmp_path)


def test_voc_s_masks_of_classes_go_before_those_of_objects(tmp_path):
    expected = write(tmp_path, "JPEGImages/{}.jpg", PHOTO), write(tmp_path, "SegmentationClass/{}.png", MASK)
    write(tmp_path, "SegmentationObject/{}.png", MASK)
    assert find_masks(tmp_path, list_files(tmp_path), None) == expected


@pytest.mark.parametrize("others", ["mask/{}.png", "mask/{}_mask.png"])
def test_of_two_sets_of_masks_the_user_must_choose(tmp_path, others):
    expected = write(tmp_path, "images/{}.png", PHOTO), write(tmp_path, "1st_manual/{}.png", MASK)
    write(tmp_path, others, MASK)
    with pytest.raises(GradbookError, match=r"has two masks.*data\.masks"):
        find_masks(tmp_path, list_files(tmp_path), None)
    assert find_masks(tmp_path, list_files(tmp_path), "manual") == expected
