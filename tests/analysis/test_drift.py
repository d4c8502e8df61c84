import numpy as np
import pytest
from scipy import stats

from gradbook.analysis.drift import Histogram, Signal, chance_of, find_shifts

SIZES = ("small", "medium", "large", "vast")


def table(random, rows):
    normal = random.normal(size=rows)
    return {
        "normal": Signal(normal),
        "linked": Signal(normal + 0.3 * random.normal(size=rows)),
        "skewed": Signal(random.lognormal(size=rows)),
        "mostly zero": Signal(random.exponential(size=rows) * (random.random(rows) < 0.1)),
        "gappy": Signal(np.where(random.random(rows) < 0.02, np.nan, random.integers(5, size=rows))),
        "size": Signal(random.choice(4, rows, p=[0.6, 0.3, 0.098, 0.002]), SIZES),
    }


def summary(signals):
    return {name: Histogram.of(signal) for name, signal in signals.items()}


@pytest.mark.parametrize(("dev", "new"), [(60, 500), (500, 30), (500, 500), (100, 3000)])
def test_the_same_distribution_seldom_raises_an_alarm(dev, new):
    random = np.random.default_rng(0)
    alarms = [find_shifts(summary(table(random, dev)), table(random, new))[0].drifted for _ in range(150)]
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("column", ["normal", "skewed", "mostly zero", "gappy"])
@pytest.mark.parametrize(("sign", "word"), [(1, "higher"), (-1, "lower")])
def test_a_shift_of_one_deviation_in_one_column_is_named(column, sign, word):
    random = np.random.default_rng(1)
    dev, new = summary(table(random, 200)), table(random, 500)
    new[column] = Signal(new[column].values + sign * np.nanstd(new[column].values))
    first, second, *_ = find_shifts(dev, new)
    assert (first.signal, first.drifted, first.change, second.drifted) == (column, True, word, False)


def test_a_category_or_a_gap_that_grows_is_told_in_shares():
    dev = {"size": Signal(np.repeat([0, 1], [90, 10]), SIZES), "age": Signal(np.arange(100.0))}
    new = {
        "size": Signal(np.repeat([0, 1, 3], [55, 5, 40]), SIZES),
        "age": Signal(np.r_[np.arange(0, 100, 2), [np.nan] * 50]),
    }
    assert [(shift.change, shift.size) for shift in find_shifts(summary(dev), new)] == [
        ("missing values went from 0% to 50%", pytest.approx(0.5)),
        ('"vast" went from 0% to 40%', pytest.approx(0.4)),
    ]


def test_a_slight_shift_is_no_drift_however_many_rows_prove_it():
    random = np.random.default_rng(0)
    dev, new = ({"x": Signal(random.normal(mean, size=200_000))} for mean in (0, 0.05))
    (shift,) = find_shifts(summary(dev), new)
    assert (shift.p_value < 1e-9, shift.drifted) == (True, False)


def test_chances_are_scipys_for_large_counts_and_exact_for_small():
    before, after = np.array([200, 300, 100]), np.array([150, 330, 120])
    assert chance_of(before, after) == pytest.approx(stats.chi2_contingency([before, after]).pvalue)
    # One rare value in the small sample happens by chance 20 times in 1,020, though chi-square says 1e-12.
    assert chance_of(np.array([1000, 0]), np.array([19, 1])) == pytest.approx(20 / 1020, rel=0.2)


def test_new_groups_raise_no_alarm_once_dev_shows_that_groups_are_alike_within():
    random, groups = np.random.default_rng(2), np.repeat(np.arange(25), 20)

    def patients(shift=0.0):
        return Signal(random.normal(shift, 1, 25)[groups] + random.normal(0, 0.5, len(groups)))

    def alarms(known, shift=0.0):
        pairs = ((Histogram.of(patients(), known), patients(shift)) for _ in range(100))
        return np.mean([find_shifts({"pulse": dev}, {"pulse": new})[0].drifted for dev, new in pairs])

    assert alarms(None) > 0.5
    assert alarms(groups) <= 0.05
    assert alarms(groups, shift=2.0) > 0.9
