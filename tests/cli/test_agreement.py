import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from gradbook.cli.agreement import agreement
from gradbook.errors import GradbookError


@pytest.fixture
def agree(tmp_path, capsys):
    def run(first, second, **options):
        paths = tmp_path / "a.csv", tmp_path / "b.csv"
        for path, columns in zip(paths, (first, second), strict=True):
            pd.DataFrame(columns).to_csv(path, index=False)
        agreement(*paths, as_json=True, **options)
        return json.loads(capsys.readouterr().out)

    return run


def test_rows_are_paired_by_their_id_and_kappa_is_cohens(agree):
    rng, ids = np.random.default_rng(0), np.arange(200)
    first = rng.choice(["cat", "dog", "fox"], 200, p=[0.6, 0.3, 0.1])
    second = np.where(rng.random(200) < 0.3, "dog", first)
    result = agree({"id": ids, "label": first}, {"id": ids[:9:-1], "label": second[:9:-1]})
    assert result["examples"] == 190
    assert result["agreement"] == pytest.approx((first == second)[10:].mean())
    assert result["kappa"] == pytest.approx(cohen_kappa_score(first[10:], second[10:]))
    assert result["kappa_interval"][0] < result["kappa"] < result["kappa_interval"][1]
    assert result["disagreements"][0][:2] == ["cat", "dog"]


def test_quantities_are_compared_by_distance(agree):
    result = agree({"id": [1, 2], "age": [30, 40]}, {"id": [1, 2], "age": [31, 47]}, numbers=True)
    assert (result["mae"], result["rmse"]) == (4, 5)


def test_kappa_is_undefined_for_a_single_class(agree):
    labels = {"id": [1, 2], "label": ["cat", "cat"]}
    assert agree(labels, labels)["kappa"] is None


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        ([1, 1], {}, 'repeats "1"'),
        ([8, 9], {}, "no labelled example in common"),
        ([1, 2], {"target": "lable"}, 'Did you mean "label"'),
        ([1, 2], {"numbers": True}, 'one of the labels is "cat"'),
    ],
)
def test_tables_that_cannot_be_paired_are_explained(agree, ids, options, message):
    with pytest.raises(GradbookError, match=message):
        agree({"id": [1, 2], "label": ["cat", "dog"]}, {"id": ids, "label": ["cat", "dog"]}, **options)


def test_class_folders_are_paired_by_content(tmp_path, capsys):
    for labeller, classes in (("a", "xxyy"), ("b", "xyyy")):
        for example, name in enumerate(classes):
            (folder := tmp_path / labeller / name).mkdir(parents=True, exist_ok=True)
            (folder / f"{len(list(folder.iterdir()))}.txt").write_text(f"example {example}")
    agreement(tmp_path / "a", tmp_path / "b")
    printed = capsys.readouterr().out
    assert "agreement: 0.7500" in printed
    assert "kappa: 0.5000" in printed


def test_two_labellers_boxes_pair_up_across_formats(tmp_path, capsys):
    (tmp_path / "a").mkdir()
    rows = {"classes": "cat\ndog", "1": "0 .2 .2 .4 .4\n1 .8 .8 .2 .2", "2": "0 .5 .5 .2 .2", "3": ""}
    for name, text in rows.items():
        (tmp_path / "a" / f"{name}.txt").write_text(text)
    boxes = [(1, [0, 0, 80, 30]), (1, [140, 70, 40, 20]), (2, [0, 0, 9, 9]), (2, [20, 0, 9, 9])]
    second = {
        "images": [{"id": at, "file_name": f"photos/{at}.jpg", "width": 200, "height": 100} for at in (1, 2)],
        "annotations": [{"image_id": image, "category_id": 5, "bbox": box} for image, box in boxes],
        "categories": [{"id": 5, "name": "cat"}],
    }
    (tmp_path / "b.json").write_text(json.dumps(second))
    agreement(tmp_path / "a", tmp_path / "b.json", as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["examples"], result["boxes"], result["unpaired"]) == (2, [3, 4], [1, 2])
    assert result["agreement"] == pytest.approx(2 / 7)
    assert result["mean_iou"] == pytest.approx((0.75 + 1) / 2)
    assert result["disagreements"] == [["dog", "cat", 1]]

    agreement(tmp_path / "b.json", tmp_path / "b.json")
    assert "set evaluate.human_error: 0\n" in capsys.readouterr().out
    (tmp_path / "c.csv").write_text("id,label\n1,cat\n")
    with pytest.raises(GradbookError, match="holds none"):
        agreement(tmp_path / "a", tmp_path / "c.csv")
