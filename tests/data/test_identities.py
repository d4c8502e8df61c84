from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradbook.data.identities import SHOOT, identities_of, read_identities, split_identities
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.verification.task import Verification

PEOPLE = [f"person{number}" for number in range(10)]


def write(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.array([divmod(number, 256)], np.uint8)).save(root / name, "png")


def params_for(root, **settings):
    base = {"task": "verification", "data.source": "files", "data.path": str(root), "split.train_dev": 0.0}
    return with_changes(Params(), base | {f"split.{key}": value for key, value in settings.items()})


def split(root, **settings):
    params = params_for(root, **settings)
    return split_identities(read_identities(params), params.split)


def sides(splits):
    return {
        name: set(identities_of(part.examples)) for name, part in splits.parts.items() if len(part.examples)
    }


def test_a_nested_identity_is_its_whole_path_and_stays_on_one_side(tmp_path):
    names = [f"{alphabet}/letter{n}" for alphabet in ("Greek", "Kana_(old)") for n in range(5)]
    write(
        tmp_path / "unpacked", [f"{name}/{n}.PNG" for name in names for n in range(3)] + ["Greek/.hidden.png"]
    )
    found = sides(split(tmp_path, dev=0.2, test=0.2))
    assert sorted(name for side in found.values() for name in side) == names
    assert {name.partition("/")[0] for name in found["dev"]} == {"Greek", "Kana_(old)"}
    assert [len(side) for side in found.values()] == [6, 2, 2]


def test_dev_gets_two_identities_that_have_pairs_however_small_its_share(tmp_path):
    write(tmp_path, [f"{name}/{n}.png" for at, name in enumerate(PEOPLE) for n in range(1 + (at < 4))])
    for seed in range(4):
        found = sides(split(tmp_path, dev=0.01, test=0.0, seed=seed))
        assert len(found["dev"]) == 2
        assert found["dev"] <= set(PEOPLE[:4])


def test_supplied_splits_of_strangers_are_kept(tmp_path):
    write(
        tmp_path,
        [f"{'val' if at < 3 else 'train'}/{name}/{n}.png" for at, name in enumerate(PEOPLE) for n in "ab"],
    )
    splits = split(tmp_path)
    assert sides(splits)["dev"] == set(PEOPLE[:3])
    assert [splits.parts[name].origin.split()[0] for name in ("dev", "test")] == ["supplied", "carved"]


def test_supplied_splits_of_the_same_people_are_split_again(tmp_path):
    write(tmp_path, [f"{side}/{name}/{n}.png" for side in ("train", "test") for name in PEOPLE for n in "ab"])
    splits = split(tmp_path)
    assert sorted(name for side in sides(splits).values() for name in side) == PEOPLE
    assert len(splits.parts["dev"].examples) == 8
    assert [note["kind"] for note in splits.notes] == ["pooled_splits"]


@pytest.mark.parametrize(
    ("layout", "group"),
    [("{0}/{1}_{2}.png", "^([a-z]+)_"), ("{0}/{1}/{2}.png", "/([a-z]+)/"), ("{1}/{0}/{2}.png", "^([a-z]+)/")],
)
def test_a_shoot_is_no_part_of_the_identity_and_may_be_on_every_side(tmp_path, layout, group):
    write(
        tmp_path,
        [layout.format(name, shoot, n) for name in PEOPLE for shoot in ("may", "june") for n in "12"],
    )
    splits = split(tmp_path, group=group)
    assert sorted(name for side in sides(splits).values() for name in side) == PEOPLE
    dev = splits.parts["dev"]
    in_may = dev.examples.origins().str.contains("may").to_numpy()
    np.testing.assert_array_equal(dev.arrays[SHOOT] == dev.arrays[SHOOT][in_may][0], in_may)


def test_init_takes_folders_named_like_sessions_for_shoots(tmp_path):
    write(tmp_path, [f"{name}/Session_{n}/1.png" for name in PEOPLE for n in (1, 2)])
    examples, params = Verification.survey(params_for(tmp_path), {})
    assert set(identities_of(examples)) == set(PEOPLE)
    assert params.split.group is not None


def test_a_table_may_name_the_images_and_their_identities(tmp_path):
    rows = [(f"photos/{name}{n}.png", name) for name in PEOPLE for n in "ab"]
    write(tmp_path, [path for path, _ in rows])
    (tmp_path / "list.csv").write_text("file,who\n" + "".join(f"{path},{name}\n" for path, name in rows))
    given = {"data.target": "who"}
    examples, params = Verification.survey(with_changes(params_for(tmp_path / "list.csv"), given), given)
    for part in split_identities(examples, params.split).parts.values():
        assert [Path(item).stem[:-1] for item in part.examples.items("file")] == list(
            identities_of(part.examples)
        )


@pytest.mark.parametrize(
    ("people", "settings", "message"),
    [
        (3, {"test": 0.0}, "3 identities have two images.*classification"),
        (5, {}, "Set split.test to 0"),
        (10, {"group": r"(person\d)/"}, "0 identities have two images from different shoots"),
        (10, {"train_dev": 0.15}, "train_dev has 1 identities.*set it to 0"),
    ],
)
def test_too_few_identities_are_refused_with_the_fix(tmp_path, people, settings, message):
    write(tmp_path, [f"{name}/{n}.png" for name in PEOPLE[:people] for n in "ab"])
    with pytest.raises(GradbookError, match=message):
        split(tmp_path, **settings)
