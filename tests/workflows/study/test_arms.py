import json
from pathlib import Path

import numpy as np
import pytest

from gradbook.errors import GradbookError
from gradbook.params import load_params, parse_params
from gradbook.params.search import Range
from gradbook.report.study_manual import studies_manual
from gradbook.workflows.study.arms import arms_of, expectations
from gradbook.workflows.study.data import with_wrong_labels
from gradbook.workflows.study.tuning import random_settings

ROOT = Path(__file__).parents[3]
STUDIES = sorted(path.parent for path in ROOT.glob("pipelines/studies/*/params.yaml"))


def planned(study, **sections):
    params = parse_params({"study": study, **sections})
    arms = arms_of(params)
    return arms, expectations(params.study, arms)


def test_an_arm_changes_only_the_keys_that_it_names_in_either_spelling():
    arms, _ = planned(
        {"arms": {"a": {"model": {"dropout": 0.5}}, "b": {"model.dropout": 0.5}, 0.1: None}},
        model={"units": [7]},
    )
    assert [(arm.name, arm.params.model.dropout, arm.params.model.units) for arm in arms] == [
        ("a", 0.5, [7]),
        ("b", 0.5, [7]),
        ("0.1", 0.1, [7]),
    ]


def test_unless_told_otherwise_each_arm_is_expected_to_beat_the_first_at_the_same_value():
    arms, expected = planned({"arms": {"a": {}, "b": {}}, "across": {"train.epochs": [1, 2]}})
    assert [arm.params.train.epochs for arm in arms] == [1, 2, 1, 2]
    assert [(each.arm, each.beats) for each in expected] == [("b @ 1", "a @ 1"), ("b @ 2", "a @ 2")]


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (
            {"arms": {"a": {"model.dropuot": 0}}},
            'in the arm "a", unknown key "model.dropuot". Did you mean "dropout"',
        ),
        ({"arms": {"a": {"split.seed": 1}}}, "cannot change split.seed"),
        ({"arms": {"a": {"train.continue_from": "earlier"}}}, "each seed afresh"),
        ({"arms": {"plain": {}}, "expect": [{"arm": "plian", "above": 0.5}]}, 'Did you mean "plain"'),
        ({"arms": {"a": {}}, "expect": [{"arm": "a"}]}, "exactly one of"),
        ({"arms": {"a": {}}, "expect": [{"arm": "a", "matches": 0.5}]}, "needs `by`"),
        ({"seeds": 2}, "study.arms"),
    ],
)
def test_a_slip_is_named(study, message):
    with pytest.raises(GradbookError, match=message):
        planned(study)


def test_wrong_labels_are_an_exact_share_that_nests_and_spares_missing_ones():
    labels = np.arange(1000) % 4
    few, many = (with_wrong_labels(labels, 4, share) for share in (0.1, 0.3))
    assert ((few != labels).sum(), (many != labels).sum()) == (100, 300)
    assert (many == few)[few != labels].all()
    assert set(with_wrong_labels(np.full(50, -1), 4, 0.5)) == {-1}


def test_random_settings_follow_their_scale():
    ranges = {scale: Range(low=1e-4, high=1.0, scale=scale) for scale in ("log", "linear")}
    drawn = random_settings(ranges, 2000, seed=0)
    below = {name: np.mean([each[name] < 0.01 for each in drawn]) for name in ranges}
    assert below == pytest.approx({"log": 0.5, "linear": 0.01}, abs=0.03)


@pytest.mark.parametrize("folder", STUDIES, ids=lambda folder: folder.name)
def test_the_committed_results_are_of_the_committed_study(folder):
    params = load_params(folder / "params.yaml")
    arms, results = arms_of(params), json.loads((folder / "reports/study/results.json").read_bytes())
    assert (results["claim"], results["seeds"]) == (params.study.claim, params.study.seeds)
    assert [arm["name"] for arm in results["arms"]] == [arm.name for arm in arms]
    assert [(each["arm"], each["other"], each["by"]) for each in results["verdicts"]] == [
        (each.arm, other, each.by) for each in expectations(params.study, arms) for other in each.others
    ]


def test_the_manual_is_current():
    assert len(STUDIES) == 20
    assert (ROOT / "docs" / "studies.md").read_text(encoding="utf-8") == studies_manual(ROOT)
