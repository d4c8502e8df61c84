import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from gradbook.analysis import breakdown
from gradbook.analysis.data_findings import rare_classes
from gradbook.features.schema import Target
from gradbook.params import Params

TARGET = Target("target", "class", "label", ("a", "b", "c"))
rng = np.random.default_rng


def test_classes_are_scored_as_scikit_learn_does_without_the_missing_labels():
    truth, answers = rng(0).integers(-1, 3, 200), rng(1).integers(3, size=200)
    known = truth[truth >= 0], answers[truth >= 0]
    scores = sorted(breakdown.class_scores(TARGET, truth, answers), key=lambda score: score.name)
    ours = [[score.precision, score.recall, score.f1, score.examples] for score in scores]
    np.testing.assert_allclose(np.transpose(ours), metrics.precision_recall_fscore_support(*known))
    np.testing.assert_array_equal(
        breakdown.confusion(TARGET, truth, answers).counts, metrics.confusion_matrix(*known)
    )


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    confidence, right = np.repeat([0.6, 0.9], 100), np.tile([1, 0], 100)
    assert breakdown.calibration(confidence, right).error == pytest.approx((0.1 + 0.4) / 2)


def test_only_the_slice_that_is_really_worse_is_reported():
    region = pd.Series(rng(0).choice(["north", "south", "west"], 1500))
    columns = {f"noise_{seed}": pd.Series(rng(seed).normal(size=1500)) for seed in range(2, 12)}
    errors = 1.0 * (rng(1).random(1500) < np.where(region == "west", 0.3, 0.1))
    (found,) = breakdown.worst_slices(columns | {"region": region}, errors)
    assert (found.name, found.error) == ("region is west", pytest.approx(errors[region == "west"].mean()))


def test_numbers_are_sliced_into_quarters():
    ages = pd.Series(np.repeat(np.arange(20.0, 60.0), 10))
    (found,) = breakdown.worst_slices({"age": ages}, np.where(ages >= 50, 1.0, 0.0))
    assert found == breakdown.Slice("age from 50 to 59", 100, 1.0, 0.0)


def test_a_rare_class_calls_for_another_metric():
    truth = np.repeat([0, 1, 2], [600, 380, 20])
    (finding,) = rare_classes(TARGET, truth, truth, np.zeros(1000, int), Params())
    assert 'Only 2.0% of the training examples are "c". The network finds 0 of the 20' in finding.evidence
    assert finding.next["evaluate.metric"] == "macro_f1"
    assert not list(rare_classes(TARGET, truth[:980], truth, truth, Params()))
