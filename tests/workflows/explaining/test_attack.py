import json

import pytest

from gradbook.errors import GradbookError

QUICK = ("attack", "--steps", 3, "--epsilon", "128/255")


def test_accuracy_starts_at_the_dev_score_and_falls_with_epsilon(corners):
    table = corners.table(*QUICK, "--epsilon", 0.02, "--defence", "bits:1")
    assert set(table["split"]) == {"dev"}
    accuracy = table.set_index(["attack", "defence", "epsilon"])["accuracy"].sort_index()
    scored = json.loads((corners.path / "metrics" / "scores.json").read_bytes())["dev"]["accuracy"]
    assert accuracy["fgsm", "none", 0] == pytest.approx(scored, abs=1e-5)
    assert accuracy["pgd", "none", 0.02] > 0.7
    assert accuracy["pgd", "none", 0.50196] < 0.1
    assert (accuracy["pgd", "none"] <= accuracy["fgsm", "none"]).all()
    assert (accuracy["pgd", "aware"] <= accuracy["pgd", "unaware"]).all()
    for name in ("accuracy", "fgsm", "pgd"):
        assert corners.picture(f"reports/attack/{name}.png").std() > 0


def test_test_is_attacked_only_once_evaluate_has_counted_the_look(corners, tmp_path):
    project = corners.copy(tmp_path / "project").set({"evaluate.test": True})
    with pytest.raises(GradbookError, match="no test score yet"):
        project(*QUICK)
    table = project.stages("evaluate").table(*QUICK, "--method", "fgsm", "--examples", 20)
    assert table[["split", "examples"]].drop_duplicates().to_numpy().tolist() == [["dev", 20], ["test", 20]]


def test_mistakes_are_named(corners, houses):
    assert "such as 0.25 or 8/255" in corners("attack", "--epsilon", 8, status=2)
    with pytest.raises(GradbookError, match='Did you mean "median:3"'):
        corners(*QUICK, "--defence", "medain:3")
    with pytest.raises(GradbookError, match="1 to 8 bits"):
        corners(*QUICK, "--defence", "bits:0")
    with pytest.raises(GradbookError, match="An attack needs images"):
        houses(*QUICK)
