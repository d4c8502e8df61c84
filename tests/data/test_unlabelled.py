import numpy as np
import pandas as pd
import pytest

from gradbook.data.reading import images_alone, survey_examples
from gradbook.data.splits import split_examples
from gradbook.data.unlabelled import with_unlabelled
from gradbook.errors import GradbookError

IMAGES = np.random.default_rng(0).integers(256, size=(12, 5, 5), dtype=np.uint8)


def labels(examples):
    return examples.column("label").astype("str").fillna("none").tolist()


def set_aside(examples):
    return examples.places["file"][examples.unlabelled].tolist()


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["1.png", "2.PNG", "credits.csv", "README.txt"], ["", ""]),
        (["faces/all/1.png", "faces/all/2.png"], ["", ""]),
        (["1.png", "more/2.png"], ["", ""]),
        (["test/1.png", "test/2.png"], ["", ""]),
        (["train/1.png", "val/2.png"], ["train", "dev"]),
        (["x/test/good/1.png", "x/train/good/2.png"], ["test", "train"]),
    ],
)
def test_images_need_no_class_folders(read, write, names, splits):
    write(*(f"d/{name}" for name in names))
    examples = read("d", needs_labels=False)
    assert (examples.inputs, examples.targets) == ({"image": "image"}, {})
    assert examples.place("split").tolist() == splits


def test_optional_labels_are_kept_where_they_exist(read, write):
    write("d/a/1.png", "d/b/2.png", "d/unlabeled/3.png")
    examples = read("d", needs_labels=False)
    assert labels(examples) == ["a", "b", "none"]
    assert examples.classes == {"label": ("a", "b")}


def test_optional_labels_that_tell_nothing_apart_are_dropped(read, tmp_path):
    np.savez(tmp_path / "d.npz", x=IMAGES, y=np.zeros(12, int))
    examples = read("d.npz", needs_labels=False)
    assert (len(examples), examples.targets) == (12, {})
    assert 'only the value "0"' in examples.notes[0]["text"]


@pytest.mark.parametrize("keys", [("x",), ("arr_0",), ("faces",), ("x_train", "x_test"), ("train", "test")])
def test_an_archive_needs_no_labels(read, tmp_path, keys):
    np.savez(tmp_path / "d.npz", **dict.fromkeys(keys, IMAGES))
    examples = read("d.npz", needs_labels=False)
    assert (len(examples), examples.targets) == (12 * len(keys), {})
    assert set(examples.place("split")) == ({"train", "test"} if len(keys) == 2 else {""})
    with pytest.raises(GradbookError, match="needs pairs"):
        read("d.npz")


def test_a_table_needs_no_target(read):
    content = "x,y,Class\n0.5,1.5,a\n0.25,2.5,b\n0.75,3.5,\n"
    examples = read("t.csv", content, needs_labels=False)
    assert (list(examples.inputs), examples.targets, len(examples)) == (["x", "y"], {"Class": "class"}, 3)
    assert list(read("t.csv", needs_labels=False, data__target=[]).inputs) == ["x", "y", "Class"]
    assert read("t.csv", "x,y\n0.5,1.5\n0.25,2.5\n", needs_labels=False).targets == {}
    params = survey_examples(read.params, {}, needs_labels=False)[1]
    assert (params.data.target, params.data.columns) == (None, {"x": "number", "y": "number"})


def test_a_task_of_images_takes_only_the_images_of_a_table(read, write):
    write("1.png", "2.png")
    examples = read("t.csv", "photo,size\n1.png,0.5\n2.png,1.5\n", needs_labels=False)
    assert images_alone(examples, "pretraining").inputs == {"photo": "image"}
    with pytest.raises(GradbookError, match="pretraining needs one image per example"):
        images_alone(read("t.csv", "size\n0.5\n1.5\n", needs_labels=False), "pretraining")


@pytest.mark.parametrize(
    ("above", "spare"), [("", "Unlabelled"), ("train/", "train/unsup"), ("train/", "unlabeled_data/part")]
)
def test_an_unlabelled_folder_is_no_class(read, write, above, spare):
    write(f"d/{above}a/1.png", f"d/{above}b/2.png", f"d/{spare}/3.png")
    examples = read("d")
    assert examples.classes == {"label": ("a", "b")}
    assert (labels(examples), set_aside(examples)) == (["a", "b"], [f"{spare}/3.png"])


def test_minus_one_is_no_label_unless_it_must_be_a_class(read, tmp_path):
    np.savez(tmp_path / "d.npz", x=IMAGES[:4], y=[0, -1, 1, -1])
    examples = read("d.npz")
    assert (labels(examples), examples.unlabelled.tolist()) == (["0", "1"], [1, 3])
    assert labels(read("d.npz", data__label_map={-1: "bad"})) == ["0", "bad", "1", "bad"]
    assert read("d.npz", task="regression").column("label").tolist() == [0, -1, 1, -1]
    np.savez(tmp_path / "d.npz", x=IMAGES[:4], y=[1, -1, 1, -1])
    assert labels(read("d.npz")) == ["1", "-1", "1", "-1"]
    np.savez(tmp_path / "d.npz", x=IMAGES[:3], y=[[0, 1], [-1, -1], [1, 0]])
    assert labels(read("d.npz")) == ["1", "0"]


def test_an_array_or_a_table_may_be_named_unlabelled(read, tmp_path):
    np.savez(tmp_path / "d.npz", x_unlabelled=IMAGES[2:5], x=IMAGES[:2], y=[0, 1])
    assert set_aside(read("d.npz")) == ["d.npz:x_unlabelled"] * 3
    (tmp_path / "d").mkdir()
    (tmp_path / "d/all_unlabeled.csv").write_text("x\n2.5\n")
    (tmp_path / "d/known.csv").write_text("x,label\n0.5,a\n1.5,b\n")
    assert set_aside(read("d")) == ["all_unlabeled.csv"]


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(300), "D")
    table = pd.DataFrame({"x": rng.random(300), "patient": rng.integers(40, size=300), "day": days})
    return table.assign(label=np.where(np.arange(300) < 100, rng.choice(["a", "b"], 300), ""))


def parts_of(read, table, **keys):
    examples = read("t.csv", table.to_csv(index=False), **keys)
    splits = with_unlabelled(split_examples(examples, read.params.split), read.params.split)
    return {name: part.examples for name, part in splits.parts.items()}


def test_unlabelled_rows_move_no_other_row_and_never_repeat_a_scored_one(read, visits):
    alone = parts_of(read, visits[:100])
    parts = parts_of(read, pd.concat([visits, visits[:100].assign(label="")]))
    for name, part in alone.items():
        assert parts[name].column("x").tolist() == part.column("x").tolist()
    assert sorted(parts["unlabelled"].column("x")) == sorted(
        [*visits["x"][100:], *alone["train"].column("x")]
    )


def test_unlabelled_rows_keep_out_of_scored_groups(read, visits):
    parts = parts_of(read, visits, split__group="patient")
    scored = {int(one) for name in ("train_dev", "dev", "test") for one in parts[name].column("patient")}
    allowed = visits[100:][~visits["patient"][100:].isin(scored)]
    assert 0 < len(allowed) < 200
    assert sorted(parts["unlabelled"].column("x")) == sorted(allowed["x"])


def test_unlabelled_rows_keep_out_of_the_future_and_of_supplied_splits(read, visits):
    parts = parts_of(read, visits, split__time="day")
    allowed = visits[100:][visits["day"][100:] < parts["dev"].column("day").min()]
    assert sorted(parts["unlabelled"].column("x")) == sorted(allowed["x"])
    parts = parts_of(read, visits.assign(split=["train", "val", "test"] * 100))
    assert sorted(parts["unlabelled"].column("x")) == sorted(visits["x"][102::3])
