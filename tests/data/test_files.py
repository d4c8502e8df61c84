import numpy as np
import pytest

from gradbook.data.splits import split_examples
from gradbook.errors import GradbookError


def placed(examples):
    return list(zip(examples.origins(), examples.place("split"), examples.column("label"), strict=True))


def test_a_folder_per_class_and_a_count_of_what_is_skipped(read, write):
    write("d/cat/1.png", "d/dog/more/2.PNG", "d/dog/a.xml", "d/dog/b.xml", "d/credits.csv", "d/cat/._1.png")
    examples = read("d")
    assert placed(examples) == [("cat/1.png", "", "cat"), ("dog/more/2.PNG", "", "dog")]
    assert examples.notes[0]["text"].endswith("1 .csv, 2 .xml.")


def test_split_folders_are_kept_inside_an_unpacked_archive(read, write):
    write("d/pets/Training/a/1.png", "d/pets/Training/b/1.png", "d/pets/val/a/1.png", "d/pets/test/9.png")
    examples = read("d")
    assert [row[1:] for row in placed(examples)] == [("train", "a"), ("train", "b"), ("dev", "a")]
    assert "outside the class folders: 1 .png" in examples.notes[0]["text"]


def test_a_class_may_be_called_train(read, write):
    write("d/bus/1.png", "d/train/2.png")
    assert placed(read("d")) == [("bus/1.png", "", "bus"), ("train/2.png", "", "train")]


def test_a_link_to_a_parent_folder_is_not_followed_for_ever(read, write, tmp_path):
    write("d/a/1.png", "d/b/2.png")
    (tmp_path / "d/a/up").symlink_to(tmp_path / "d")
    assert len(read("d")) == 2


def test_texts_in_folders_are_read_in_any_encoding(read, write, tmp_path):
    write("d/good/1.txt", "d/bad/2.txt")
    (tmp_path / "d/bad/2.txt").write_text("très mauvais\n", "utf-16")
    assert read("d").column("text").tolist() == ["très mauvais", "text 0"]


def test_a_pattern_in_file_names_gives_the_group(read, write):
    write(*(f"d/{digit}/{digit}_{who}_{take}.png" for digit in "01" for who in "abcde" for take in "12"))
    splits = split_examples(read("d", split__group=r"^\d_([a-z]+)_"), read.params.split)
    speakers = [
        {origin.split("_")[1] for origin in part.examples.origins()} for part in splits.parts.values()
    ]
    assert list(map(len, speakers)) == [3, 0, 1, 1]
    assert set.union(*speakers) == set("abcde")
    with pytest.raises(GradbookError, match=r"0/0_a_2.png: split.group"):
        read("d", split__group=r"_(\w)_1")


def test_a_table_names_files_by_path_or_by_name(read, write, tmp_path):
    write("d/photos/a/1.png", "d/photos/b/2.png")
    examples = read("d/t.csv", "photo,size,label\nphotos\\a\\1.png,1,x\n2.png,2,y\n,3,y\n")
    assert examples.inputs == {"photo": "image", "size": "number"}
    assert [path and path.as_posix() for path in examples.items("photo")] == [
        "d/photos/a/1.png",
        "d/photos/b/2.png",
        None,
    ]
    with pytest.raises(GradbookError, match=r'row 3: "photo" is "a/2.png", but there is no such file'):
        read("d/t.csv", "photo,label\n1.png,x\na/2.png,y\n")


def test_an_archive_keeps_its_splits_and_may_have_channels_first(read, tmp_path):
    images = np.random.default_rng(0).integers(256, size=(6, 3, 5, 7), dtype=np.uint8)
    one_hot = np.eye(3)[[0, 1, 2, 0, 1, 2]]
    np.savez(
        tmp_path / "d.npz", x_train=images[:4], y_train=one_hot[:4], x_test=images[4:], y_test=one_hot[4:]
    )
    examples = read("d.npz")
    np.testing.assert_array_equal(examples.items("image"), images.transpose(0, 2, 3, 1))
    assert examples.column("label").tolist() == list("012012")
    assert examples.place("split").tolist() == ["train"] * 4 + ["test"] * 2


def test_an_archive_is_never_unpickled(read, tmp_path):
    np.savez(tmp_path / "d.npz", x=np.array([{}, {}]), y=[0, 1])
    with pytest.raises(GradbookError, match="plain NumPy arrays"):
        read("d.npz")


def test_production_photos_join_an_archive(read, write, tmp_path):
    np.savez(tmp_path / "d.npz", images=np.zeros((2, 6, 6), np.uint8), labels=["a", "b"])
    write("factory/b/1.png")
    examples = read("d.npz", data__production="factory")
    assert examples.place("source").tolist() == ["main", "main", "production"]
    assert placed(examples)[2] == ("production/b/1.png", "", "b")


@pytest.mark.parametrize(
    ("path", "keys", "message"),
    [
        ("nowhere", {}, "nowhere does not exist"),
        ("d/a", {}, "no folder per class"),
        ("d.zip", {}, "Unpack it"),
        ("d", {"data__decimal": ","}, "decimal would do nothing"),
        ("d", {"data__target": "kind"}, "target would do nothing"),
        ("d", {"split__group": "patient"}, "regular expression"),
        ("d", {"task": "regression"}, "read as classes"),
        ("d", {"data__production": "texts"}, "Lay them out alike"),
    ],
)
def test_a_wrong_layout_or_key_is_refused(read, write, path, keys, message):
    write("d/a/1.png", "d/b/2.png", "d.zip", "texts/a/1.txt", "texts/b/2.txt")
    with pytest.raises(GradbookError, match=message):
        read(path, **keys)
