import numpy as np
import pytest

from gradbook.analysis.comparison import compare_scores, seed_spread, what_would_settle
from gradbook.analysis.resampling import DevRecord, Resampled, bootstrap, resampled_rows
from gradbook.errors import GradbookError


def accuracy(*seeds):
    """From one array of right and wrong answers per seed."""
    runs = [bootstrap(lambda rows, right=right: right[rows].mean(), len(right)) for right in seeds]
    return Resampled("accuracy", True, runs)


def answers(count, wrong):
    return ~np.isin(np.arange(count), wrong)


def test_the_dev_variance_is_that_of_the_paired_differences():
    old, new = answers(2000, range(200)), answers(2000, range(50, 220))
    comparison = compare_scores(accuracy(old), accuracy(new))
    assert comparison.difference == pytest.approx(0.015)
    assert comparison.dev_variance == pytest.approx(np.var(1.0 * new - old) / 2000, rel=0.2)


@pytest.mark.parametrize(
    ("count", "old_wrong", "new_wrong", "verdict"),
    [
        (10_000, range(300), range(50, 250), "better"),
        (10_000, range(50, 250), range(300), "worse"),
        (500, range(15), range(8, 18), "noise"),  # the same one point, on too few examples
    ],
)
def test_a_gain_of_one_point_needs_enough_examples(count, old_wrong, new_wrong, verdict):
    comparison = compare_scores(accuracy(answers(count, old_wrong)), accuracy(answers(count, new_wrong)))
    low, high = comparison.interval
    assert comparison.verdict == verdict
    assert (low < 0 < high) == (verdict == "noise")


def test_a_lower_error_is_better():
    old, new = (Resampled("rmse", False, [[value] * 301]) for value in (100.0, 80.0))
    assert compare_scores(old, new).verdict == "better"


def test_seeds_that_disagree_turn_a_gain_into_noise():
    old = accuracy(*[answers(5000, range(500))] * 3)
    steady, erratic = (
        accuracy(*(answers(5000, range(wrong)) for wrong in errors))
        for errors in ((395, 400, 405), (200, 400, 600))
    )
    assert compare_scores(old, steady).verdict == "better"
    assert compare_scores(old, erratic).verdict == "noise"


def test_many_seeds_outweigh_the_assumed_spread():
    values = np.random.default_rng(0).normal(0.9, 0.02, 50)
    score = Resampled("accuracy", True, [[value] for value in values])
    assert seed_spread(score) == pytest.approx(values.std(ddof=1), rel=0.02)


def test_equally_good_models_are_noise_nineteen_times_in_twenty():
    rng = np.random.default_rng(0)
    difficulty = rng.beta(0.2, 1.8, 1000)
    runs = [accuracy(rng.random(1000) > difficulty) for _ in range(80)]
    verdicts = [compare_scores(old, new).verdict for old, new in zip(runs[::2], runs[1::2], strict=True)]
    assert verdicts.count("noise") >= 38


def test_the_advice_names_whichever_variance_is_in_the_way():
    few_examples = compare_scores(accuracy(answers(300, range(30))), accuracy(answers(300, range(15, 39))))
    few_seeds = compare_scores(accuracy(answers(9000, range(900))), accuracy(answers(9000, range(840))))
    assert "a dev set of about" in what_would_settle(few_examples, 300)
    assert what_would_settle(few_seeds, 9000).startswith("More seeds would settle it")


def test_resamples_never_change_because_committed_records_pair_on_them():
    assert next(resampled_rows(7)).tolist() == [3, 4, 2, 3, 2, 0, 3]


def test_a_record_survives_the_file_and_keeps_undefined_resamples(tmp_path):
    record = DevRecord("d", 3, "m", None, {}, {}, [], [Resampled("roc_auc", True, [[0.5, None, 0.25]])])
    record.write(tmp_path / "record.json")
    assert DevRecord.parse((tmp_path / "record.json").read_bytes(), "here") == record
    np.testing.assert_array_equal(record.scores[0].per_resample, [np.nan, 0.25])


@pytest.mark.parametrize(
    ("text", "message"), [(b"<<<<<<< HEAD", "damaged"), (b'[{"format_version": 9}]', "format 9")]
)
def test_an_unreadable_record_is_named(text, message):
    with pytest.raises(GradbookError, match=message):
        DevRecord.parse(text, "metrics/resamples.json")
