"""The metrics, against scikit-learn."""

from functools import partial

import keras
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, matthews_corrcoef

from gradbook.nn import metrics

each_metric = pytest.mark.parametrize(
    ("make", "expected"),
    [
        (metrics.MatthewsCorrelation, matthews_corrcoef),
        *[
            (partial(metrics.CohensKappa, weights=weights), partial(cohen_kappa_score, weights=weights))
            for weights in (None, "linear", "quadratic")
        ],
    ],
)


def examples(classes, shape=(60,)):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=shape)
    return labels, (np.eye(classes)[labels] + rng.normal(size=(*shape, classes))).astype("float32")


@each_metric
@pytest.mark.parametrize("batch_size", [7, 60])
def test_the_score_does_not_depend_on_the_batch_size(make, expected, batch_size):
    (labels, scores), weights, metric = examples(4), np.linspace(0, 2, 60), make(4)
    for start in range(0, 60, batch_size):
        metric.update_state(*(array[start : start + batch_size] for array in (labels, scores, weights)))
    assert float(metric.result()) == pytest.approx(
        expected(labels, scores.argmax(1), sample_weight=weights), abs=1e-6
    )


@each_metric
def test_one_hot_targets_logits_and_probabilities(make, expected):
    labels, scores = examples(2)
    logits, score = scores[:, 1] - scores[:, 0], pytest.approx(expected(labels, scores.argmax(1)), abs=1e-6)
    assert float(make()(np.eye(2)[labels], scores)) == score
    assert float(make()(labels[:, None], logits)) == score
    assert float(make(threshold=0.5)(labels, 1 / (1 + np.exp(-logits[:, None])))) == score


@each_metric
def test_padding_does_not_count(make, expected):
    labels, scores = examples(3, (10, 6))
    scores[:, 5], labels[:, 4] = 0, -1
    score = make(3)(labels, keras.layers.Masking()(scores))
    assert float(score) == pytest.approx(
        expected(labels[:, :4].ravel(), scores[:, :4].argmax(2).ravel()), abs=1e-6
    )


@each_metric
def test_a_rare_class_is_not_lost_to_rounding(make, expected):
    labels, predicted, counts = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([1e8, 3, 2, 5])
    score = make()(labels, predicted - 0.5, counts)
    assert float(score) == pytest.approx(expected(labels, predicted, sample_weight=counts), abs=1e-5)


@pytest.mark.parametrize("make", [metrics.MatthewsCorrelation, metrics.CohensKappa])
def test_a_constant_guess_and_no_data_score_zero_and_a_wrong_class_count_is_named(make):
    assert float(make().result()) == 0
    assert float(make()([0, 0, 0, 1], [-1.0] * 4)) == 0
    with pytest.raises(ValueError, match="num_classes=2, but got 3"):
        make()(*examples(3))
