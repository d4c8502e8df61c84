from pathlib import Path

import pytest

from gradbook.data import pairing
from gradbook.data.image_splits import find_splits, split_lists
from gradbook.data.pairing import ImageIndex, pair_files
from gradbook.errors import GradbookError

ROOT = Path("data")


def paired(images: list[str], labels: list[str]) -> dict[str, str]:
    pairs = pair_files(ROOT, [ROOT / name for name in images], [ROOT / name for name in labels])
    return {
        image.relative_to(ROOT).as_posix(): label.relative_to(ROOT).as_posix()
        for image, label in pairs.labels.items()
    }


@pytest.mark.parametrize(
    "expected",
    [
        {"JPEGImages/a.jpg": "Annotations/a.xml", "JPEGImages/B.JPG": "Annotations/b.XML"},
        {"a.jpg": "a.jpg.txt", "a.png": "a.png.txt", "b.v2.jpg": "b.v2.txt"},
        {"train/1.jpg": "trainannot/1.png", "test/1.jpg": "testannot/1.png", "val/1.jpg": "valannot/1.png"},
        {"fotos/seq1/1.jpg": "cajas/seq1/1.txt", "fotos/seq11/1.jpg": "cajas/seq11/1.txt"},
        {"i/cell_1.png": "m/cell_1_mask.png", "i/cell_11.png": "m/cell_11_mask.png"},
        {"i/img1.png": "m/mask1.png", "i/img2.png": "m/mask2.png"},
        {
            "i/ulm_1_leftImg8bit.png": "m/ulm_1_gtFine_ids.png",
            "i/bonn_2_leftImg8bit.png": "m/bonn_2_gtFine_ids.png",
        },
    ],
)
def test_files_pair_whatever_the_folders_are_called(expected):
    assert paired(list(expected), sorted(expected.values())) == expected


@pytest.mark.parametrize(
    ("image", "label", "most"),
    [("case{0}/{0}.png", "case{0}/{0}_mask.png", 200), ("i/clip{0}/1.jpg", "m/clip{0}/1.png", 50**2)],
)
def test_a_folder_for_each_case_is_compared_only_with_those_that_have_its_name(
    image, label, most, monkeypatch
):
    compared, likeness = [], pairing.folder_likeness
    monkeypatch.setattr(pairing, "folder_likeness", lambda *two: compared.append(two) or likeness(*two))
    expected = {image.format(case): label.format(case) for case in range(50)}
    assert paired(list(expected), list(expected.values())) == expected
    assert len(compared) <= most


def test_a_label_never_crosses_to_another_split():
    images = [ROOT / "images/train/1.jpg", ROOT / "images/val/2.jpg"]
    labels = [ROOT / "labels/val/1.txt", ROOT / "labels/val/2.txt"]
    pairs = pair_files(ROOT, images, labels)
    assert (pairs.labels, pairs.unlabelled, pairs.orphans) == ({images[1]: labels[1]}, images[:1], labels[:1])


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (["1.jpg", "1.png"], ["1.txt"], "may belong to"),
        (["i/1.jpg"], ["a/1.txt", "b/1.txt"], "two label files"),
    ],
)
def test_a_pairing_that_would_be_a_guess_is_refused(images, labels, message):
    with pytest.raises(GradbookError, match=message):
        paired(images, labels)


def test_a_path_written_on_another_machine_finds_its_image():
    images = [ROOT / "day1/7.jpg", ROOT / "day2/7.jpg", ROOT / "day2/2008.01.jpg"]
    index = ImageIndex(images)
    assert index.find(r"C:\photos\day2\7.JPG") == [images[1]]
    assert index.find("7") == images[:2]
    assert index.find("2008.01") == [images[2]]


def test_voc_lists_give_the_splits_and_unlisted_images_are_reported(tmp_path):
    images = [tmp_path / f"JPEGImages/{name}.jpg" for name in "abcd"]
    lists = {
        "Main/trainval": "a\r\nb\r\n",
        "Main/val": "b",
        "Main/test": "c",
        "Main/cat_test": "a -1",
        "Layout/test": "a",
    }
    for name, text in lists.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.txt").write_text(text, "utf-16")
    found = split_lists([*images, *tmp_path.rglob("*.txt")])
    splits, notes = find_splits(tmp_path, images, found, None)
    assert splits == dict(zip(images, ["train", "dev", "test"], strict=False))
    assert "JPEGImages/d.jpg" in notes[0]["text"]


def test_folders_give_the_splits_unless_there_is_only_one():
    images = [ROOT / "test_rig/train2017/1.jpg", ROOT / "test_rig/valid/images/1.jpg"]
    assert list(find_splits(ROOT, images, [], None)[0].values()) == ["train", "dev"]
    assert list(find_splits(ROOT, images[1:], [], None)[0].values()) == [""]
