import math

import pytest

from gradbook.analysis.findings import most_important_first
from gradbook.analysis.ladder import Ladder, Measure, Reference, Rung, Shift
from gradbook.analysis.remedies import Remedies
from gradbook.params import Params

REMEDIES = Remedies(Params(), {"image"}, {"channels", "units"})


def kinds(human=0.01, examples=5000, last_epoch=None, carved=False, shift=None, **errors):
    rungs = {
        split: Rung(error, math.sqrt(error * (1 - error) / examples), examples)
        for split, error in errors.items()
    }
    last_epoch = errors["train"] if last_epoch is None else last_epoch
    ladder = Ladder(
        Measure("accuracy", True), Reference(Rung(human), "people"), rungs, last_epoch, carved, shift
    )
    return [finding.kind for finding in most_important_first(ladder.findings(REMEDIES))]


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ({"train": 0.15, "train_dev": 0.155, "dev": 0.16}, ["bias"]),
        ({"train": 0.01, "train_dev": 0.10, "dev": 0.105}, ["variance"]),
        ({"train": 0.01, "train_dev": 0.012, "dev": 0.10}, ["mismatch"]),
        ({"train": 0.10, "train_dev": 0.30, "dev": 0.30}, ["variance", "bias"]),
        ({"train": 0.01, "train_dev": 0.01, "dev": 0.012, "test": 0.06}, ["dev_overfit"]),
        ({"train": 0.01, "train_dev": 0.011, "dev": 0.012}, []),
    ],
)
def test_each_step_of_the_ladder_has_its_name(errors, expected):
    assert kinds(**errors) == expected


def test_a_gap_inside_the_noise_is_no_finding():
    assert kinds(examples=40, train=0.025, train_dev=0.05, dev=0.10) == []


def test_what_people_get_wrong_too_is_not_bias():
    assert kinds(human=0.15, train=0.15, train_dev=0.155, dev=0.16) == []


def test_early_stopping_does_not_pass_variance_off_as_bias():
    assert kinds(train=0.15, train_dev=0.16, dev=0.16, last_epoch=0.005) == ["variance"]


def test_a_dev_drawn_at_random_from_train_cannot_mismatch():
    assert "mismatch" not in kinds(carved=True, train=0.05, train_dev=0.05, dev=0.08)


def test_without_train_dev_only_shifted_inputs_tell_mismatch_from_variance():
    assert kinds(train=0.01, dev=0.10) == ["variance"]
    assert kinds(train=0.01, dev=0.10, shift=Shift(0.95)) == ["mismatch"]


def test_a_simple_model_shows_a_mismatch_that_a_small_train_dev_hides():
    errors = {"examples": 300, "human": 0.1, "train": 0.1, "train_dev": 0.17, "dev": 0.18}
    assert kinds(shift=Shift(0.9, (Rung(0.15, 0.005), Rung(0.25, 0.01))), **errors)[0] == "mismatch"
    assert kinds(shift=Shift(0.9, (Rung(0.15, 0.005), Rung(0.15, 0.01))), **errors) == ["variance"]
