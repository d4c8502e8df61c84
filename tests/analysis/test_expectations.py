import numpy as np
import pytest

from gradbook.analysis.expectations import Measured, judge
from gradbook.analysis.resampling import Resampled, bootstrap


def accuracy(*shares, diverged=0, count=2000):
    """A seed for each share. The same examples are hard for all of them."""
    hardness = np.random.default_rng(0).random(count)
    runs = [bootstrap(lambda rows, share=share: (hardness[rows] < share).mean(), count) for share in shares]
    return Measured(Resampled("accuracy", True, runs), diverged)


GOOD, ALIKE, POOR = accuracy(0.9, 0.902, 0.898), accuracy(0.901, 0.899, 0.903), accuracy(0.8, 0.802, 0.798)


@pytest.mark.parametrize(
    ("relation", "arm", "other", "by", "verdict"),
    [
        ("beats", GOOD, POOR, 0, "holds"),
        ("beats", POOR, GOOD, 0, "fails"),
        ("beats", ALIKE, GOOD, 0, "cannot tell"),
        ("below", POOR, GOOD, 0.05, "holds"),
        ("below", POOR, GOOD, 0.1, "cannot tell"),
        ("below", POOR, GOOD, 0.15, "fails"),
        ("matches", ALIKE, GOOD, 0.02, "holds"),
        ("matches", ALIKE, GOOD, 0.002, "cannot tell"),
        ("matches", POOR, GOOD, 0.02, "fails"),
        ("above", GOOD, 0.85, 0, "holds"),
        ("above", GOOD, 0.895, 0, "cannot tell"),
        ("above", GOOD, 0.95, 0, "fails"),
    ],
)
def test_a_verdict_needs_the_whole_interval(relation, arm, other, by, verdict):
    assert judge(relation, arm, other, by).verdict == verdict


def test_against_a_number_the_margin_is_that_of_a_binomial_share():
    low, high = judge("above", accuracy(*[0.9] * 30), 0.0).interval
    assert (high - low) / 2 == pytest.approx(1.96 * (0.9 * 0.1 / 2000) ** 0.5, rel=0.15)


def test_a_lower_loss_beats_a_higher_one():
    low, high = (Measured(Resampled("loss", False, [[value] * 5] * 3)) for value in (0.2, 0.6))
    assert (judge("beats", low, high).verdict, judge("beats", high, low).verdict) == ("holds", "fails")


@pytest.mark.parametrize(
    ("arm", "other", "verdict"),
    [
        (POOR, accuracy(diverged=3), "holds"),
        (POOR, accuracy(0.99, diverged=2), "holds"),
        (accuracy(0.99, diverged=2), POOR, "fails"),
        (accuracy(diverged=3), 0.5, "fails"),
        (accuracy(0.99, 0.99, diverged=1), POOR, "cannot tell"),
        (GOOD, accuracy(0.8, 0.8, diverged=1), "holds"),
        (accuracy(0.9, 0.9, diverged=1), accuracy(diverged=3), "cannot tell"),
    ],
)
def test_an_arm_that_diverges_can_lose_but_never_win(arm, other, verdict):
    judged = judge("beats", arm, other)
    assert (judged.verdict, judged.interval) == (verdict, None)
