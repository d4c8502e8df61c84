import numpy as np
import pandas as pd
import pytest

from gradbook.data.splits import split_examples
from gradbook.errors import GradbookError


def table(count, seed=0):
    random = np.random.default_rng(seed)
    labels = np.resize(["common"] * 9 + ["rare"], count)
    return pd.DataFrame({"x": random.random(count), "z": random.random(count), "label": labels})


@pytest.fixture
def split(read):
    def split(frame, **keys):
        examples = read("t.csv", frame.to_csv(index=False), **keys)
        return split_examples(examples, read.params.split)

    return split


def sides(splits, column="x"):
    """Each value of `column`, and the splits that hold it."""
    found = {}
    for name, part in splits.parts.items():
        for value in part.examples.column(column):
            found.setdefault(value, set()).add(name)
    return found


def sizes(splits):
    return [len(part.examples) for part in splits.parts.values()]


def test_shares_are_exact_in_each_class(split):
    splits = split(table(1000), split__dev=0.2, split__train_dev=0.1)
    assert sizes(splits) == [630, 70, 200, 100]
    assert [(part.examples.column("label") == "rare").sum() for part in splits.parts.values()] == [
        63,
        7,
        20,
        10,
    ]
    assert len(sides(splits)) == 1000


def test_a_number_is_stratified_by_its_deciles(split):
    frame = table(1000).assign(label=np.arange(1000) + 0.5)
    dev = split(frame, task="regression").parts["dev"].examples.column("label")
    assert np.bincount((dev // 100).astype(int)).tolist() == [10] * 10


def test_every_class_keeps_an_example_in_train(split):
    frame = table(90).assign(label=[f"c{at // 2}" for at in range(80)] + [f"d{at}" for at in range(10)])
    assert split(frame, split__dev=0.2, split__test=0.2).train.column("label").nunique() == 50


def test_only_the_split_seed_changes_the_split(split):
    frame = table(200)
    first = split(frame)
    for same in (split(frame, seed=5), split(frame[::-1]), split(frame, data__columns={"z": "ignore"})):
        assert same.train.column("x").tolist() == first.train.column("x").tolist()
    assert sides(split(frame, data__columns={"z": "category"})) == sides(first)
    assert sides(split(frame, split__seed=1)) != sides(first)


@pytest.mark.parametrize(("stable", "most"), [(False, 30), (True, 0)])
def test_new_examples_move_few_old_ones(split, stable, most):
    before = sides(split(table(1000), split__stable=stable))
    after = sides(split(pd.concat([table(100, seed=1), table(1000)]), split__stable=stable))
    assert sum(after[value] != side for value, side in before.items()) <= most
    assert 70 < sum(side == {"dev"} for side in before.values()) < 130


def test_copies_stay_on_one_side_whatever_their_identifier_or_label(split):
    frame = pd.concat([table(200), table(200).assign(label="rare"), table(200)]).assign(id=np.arange(600))
    splits = split(frame)
    assert sum(sizes(splits)) == 600
    assert all(len(side) == 1 for side in sides(splits).values())


def test_natural_repeats_are_split_like_other_rows(split):
    splits = split(table(400).assign(x=lambda frame: frame.x > 0.5, z=lambda frame: frame.z > 0.5))
    assert splits.natural_repeats
    assert sizes(splits) == [304, 16, 40, 40]


def test_copies_of_supplied_test_rows_leave_train_and_are_reported(split):
    frame = pd.concat([table(100).assign(split="train"), table(100)[:7].assign(split="test")])
    splits = split(frame)
    assert sizes(splits) == [80, 4, 9, 7]
    assert (splits.notes[-1]["kind"], splits.notes[-1]["count"]) == ("duplicates", 7)
    assert splits.parts["test"].origin == "supplied with the data"
    assert splits.parts["dev"].origin.startswith("carved from train")


@pytest.mark.parametrize("groups", [3, 40])
def test_a_group_stays_on_one_side_and_is_no_input(split, groups):
    splits = split(table(400).assign(patient=np.arange(400) % groups), split__group="patient")
    assert all(len(side) == 1 for side in sides(splits, "patient").values())
    assert min(sizes(splits)[2:]) > 0
    assert sum(sizes(splits)) == 400
    assert "patient" not in splits.train.inputs


def test_too_few_groups_are_refused(split):
    with pytest.raises(GradbookError, match=r"none is left for train.*split\.group"):
        split(table(50).assign(patient=np.arange(50) % 2), split__group="patient")


def test_the_latest_days_become_dev_and_test(split):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(400) // 4, "D")
    splits = split(table(400).assign(day=days), split__time="day")
    train, train_dev, dev, test = (part.examples.column("day") for part in splits.parts.values())
    assert max(train.max(), train_dev.max()) < dev.min() <= dev.max() < test.min()
    assert train_dev.min() < train.median()
    assert sizes(splits) == [304, 16, 40, 40]


def test_folds_are_even_stratified_and_leave_test_out(split):
    splits = split(table(500), split__folds=5, split__train_dev=0.0)
    scored = [splits.parts[name] for name in ("train", "dev")]
    folds = np.concatenate([part.arrays["fold"] for part in scored])
    labels = np.concatenate([part.examples.column("label") for part in scored])
    assert np.bincount(folds).tolist() == [90] * 5
    assert np.bincount(folds[labels == "rare"]).tolist() == [9] * 5
    assert (splits.parts["test"].arrays["fold"] == -1).all()


def test_folds_keep_groups_whole(split):
    train = split(table(200).assign(who=np.arange(200) % 23), split__folds=3, split__group="who").parts[
        "train"
    ]
    assert (pd.Series(train.arrays["fold"]).groupby(train.examples.column("who")).nunique() == 1).all()


@pytest.mark.parametrize(("share", "expected"), [(0.2, [20, 40, 40]), (0.0, [0, 50, 50])])
def test_dev_and_test_come_from_production_data_alone(split, tmp_path, share, expected):
    table(100, seed=1).to_csv(tmp_path / "factory.csv", index=False)
    frame = table(300).assign(split=np.resize(["train", "train", "test"], 300))
    splits = split(frame, data__production="factory.csv", split__production_train=share, split__train_dev=0.0)
    sources = [splits.parts[name].examples.place("source") for name in ("train", "dev", "test")]
    assert [(source == "production").sum() for source in sources] == expected
    assert [(source == "main").sum() for source in sources] == [300, 0, 0]
