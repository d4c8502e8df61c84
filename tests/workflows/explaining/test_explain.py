import shutil

import numpy as np
import pytest

from gradbook.data.prepared import Prepared
from gradbook.errors import GradbookError
from gradbook.report.pictures import GAP


def brightest(shell, path):
    """Where in the 16×16 image the saved heat map is hottest."""
    heat = shell.picture(path)[GAP : GAP + 224, 2 * GAP + 224 : 2 * GAP + 448].astype(int).sum(axis=-1)
    return np.array(np.unravel_index(heat.argmax(), heat.shape)) // 14


@pytest.mark.parametrize("method", ["saliency", "grad-cam", "occlusion"])
def test_each_input_gets_a_picture_of_its_own_answer(corners, method):
    table = corners.table("explain", "new_1.png", "new_0.png", "--method", method)
    assert table["input"].tolist() == ["new_1.png", "new_0.png"]
    assert table["class"].tolist() == ["'=south", "north"]
    south, north = (brightest(corners, path) for path in table["picture"])
    assert method == "saliency" or ((south >= 8).all() and (north < 8).all())


def test_another_class_can_be_asked_about(corners):
    own = corners.table("explain", "new_0.png", "--output", "own")
    other = corners.table("explain", "new_0.png", "--class", "=south")
    assert other["class"].tolist() == ["'=south"]
    assert (brightest(corners, own["picture"][0]) != brightest(corners, other["picture"][0])).any()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("explain new_0.png", "001_new_0_gradcam.png"),
        ("explain --method importance", "importance.png"),
        ("attack --method fgsm --epsilon 0.1 --examples 4", "accuracy.png"),
    ],
)
def test_only_gradbooks_own_pictures_are_replaced(corners, tmp_path, arguments, name):
    for _ in range(2):
        corners(*arguments.split(), "--output", tmp_path)
    shutil.copy(corners.path / "new_0.png", tmp_path / name)
    with pytest.raises(GradbookError, match=f"{name} exists"):
        corners(*arguments.split(), "--output", tmp_path)


def test_a_training_image_is_its_own_nearest_neighbour(corners):
    origin = Prepared(corners.path / "data" / "prepared").rows("train")["origin"][5]
    file = next(path for path in corners.path.glob("raw/*/*") if str(path).endswith(origin))
    table = corners.table("explain", file, "--method", "nearest", "--count", 3)
    assert table["neighbour"][0].lstrip("'") == origin
    assert table["label"][0].lstrip("'") == file.parent.name
    assert table["similarity"].tolist() == sorted([1.0, *table["similarity"][1:3]], reverse=True)
    assert corners.picture(table["picture"][0]).shape[1] == GAP + 4 * (112 + GAP)


def test_filters_are_drawn_for_the_strongest_channels(corners):
    table = corners.table("explain", "raw/north", "--method", "filters", "--count", 2, "--limit", 1)
    assert len(table) == 1
    assert len(set(table["channels"][0].split()) & set("012345")) == 2
    assert corners.picture("reports/explanations/kernels.png").shape[1] == GAP + 6 * (48 + GAP)


def test_columns_are_ranked_on_dev_by_what_shuffling_them_costs(houses):
    table = houses.table("explain").set_index("column")["importance"]
    assert table.index.tolist() == ["'=size", "place", "noise"]
    shares = np.array([1000**2, 250**2, 0]) / (1000**2 + 250**2)
    np.testing.assert_allclose(table, 2 * shares, rtol=0.25, atol=0.01)
    assert houses.picture("reports/explanations/importance.png").std() > 0


def test_one_row_is_explained_in_the_targets_units(houses):
    row = houses.table("explain", "new.csv", "--method", "importance").iloc[0]
    assert row["input"] == "new.csv, row 2"
    assert row[["'=size", "place", "noise"]].tolist() == pytest.approx([2000, -250, 0], rel=0.25, abs=100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new_0.png --method salency", 'Did you mean "saliency"'),
        ("new_0.png --method cam", "global average pooling"),
        ("new_0.png --class nort", 'Did you mean "north"'),
        ("new_0.png --method occlusion --layer conv", "--layer would be ignored"),
        ("new_0.png --target age", 'does not predict "age"'),
        ("--method gradcam", "Name the files"),
    ],
)
def test_mistakes_are_named(corners, arguments, message):
    with pytest.raises(GradbookError, match=message):
        corners("explain", *arguments.split())


def test_a_method_that_lacks_images_or_the_training_data_says_so(houses, tmp_path):
    with pytest.raises(GradbookError, match="gradcam needs images, but this model reads numbers and categ"):
        houses("explain", "new.csv", "--method", "gradcam")
    with pytest.raises(GradbookError, match="needs the training data"):
        houses("explain", "--model", shutil.copytree(houses.path / "models", tmp_path / "models"))
