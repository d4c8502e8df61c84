import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn import metrics

from gradbook.reference import losses
from gradbook.reference.activations import log_softmax, sigmoid, softmax

pytestmark = pytest.mark.filterwarnings("error")  # an overflow is a failure


def test_output_functions_match_scipy_out_to_a_thousand(rng):
    logits = np.vstack([rng.normal(size=(4, 3)), [1000.0, -1000.0, 0.0], [-1000.0, -1000.0, -30.0]])
    assert_allclose(sigmoid(logits), special.expit(logits))
    assert_allclose(softmax(logits), special.softmax(logits, axis=1))
    assert_allclose(log_softmax(logits), special.log_softmax(logits, axis=1))


def test_losses_and_gradients_are_exact_at_a_thousand():
    logits = np.array([1000.0, -1000.0])
    assert losses.binary_cross_entropy(logits, np.array([1.0, 0.0])) == 0
    assert losses.binary_cross_entropy(logits, np.array([0.0, 1.0])) == 1000
    assert_allclose(losses.binary_cross_entropy_gradient(logits, np.array([0.0, 1.0])), [0.5, -0.5])
    assert losses.cross_entropy(logits[None], np.array([1])) == 2000
    assert_allclose(losses.cross_entropy_gradient(logits[None], np.array([1])), [[1, -1]])


def test_each_matched_pair_has_the_gradient_prediction_minus_target():
    logit, logits = np.array([0.3]), np.array([[0.3, -1.0, 2.0]])
    assert_allclose(losses.binary_cross_entropy_gradient(logit, np.ones(1)), special.expit(logit) - 1)
    assert_allclose(losses.cross_entropy_gradient(logits, np.array([1])), special.softmax(logits) - [0, 1, 0])
    assert_allclose(losses.half_squared_error_gradient(logit, np.ones(1)), logit - 1)


def test_a_two_class_softmax_is_a_sigmoid(rng):
    logits, labels = rng.normal(size=(9, 2)), rng.integers(2, size=9)
    difference, options = logits[:, 1] - logits[:, 0], (0.2, np.array([0.5, 3.0]))
    assert_allclose(softmax(logits)[:, 1], sigmoid(difference))
    assert losses.cross_entropy(logits, labels, *options) == pytest.approx(
        losses.binary_cross_entropy(difference, labels.astype(float), *options)
    )


def test_losses_match_scikit_learn(rng):
    logits, labels, weights = rng.normal(size=(20, 3)), np.arange(20) % 3, np.array([0.5, 1.0, 4.0])
    p = special.softmax(logits, axis=1)
    assert losses.cross_entropy(logits, labels) == pytest.approx(metrics.log_loss(labels, p))
    weighted_sum = metrics.log_loss(labels, p, sample_weight=weights[labels], normalize=False)
    assert losses.cross_entropy(logits, labels, class_weights=weights) == pytest.approx(weighted_sum / 20)
    assert losses.half_squared_error(logits, p) == pytest.approx(metrics.mean_squared_error(p, logits) / 2)


def test_label_smoothing_makes_a_finite_confidence_the_best():
    gradient = losses.cross_entropy_gradient(np.log([[0.8, 0.1, 0.1]]), np.array([0]), label_smoothing=0.3)
    assert_allclose(gradient, 0, atol=1e-15)


@pytest.mark.parametrize(
    "loss", [losses.binary_cross_entropy, losses.half_squared_error, losses.half_squared_error_gradient]
)
def test_flat_targets_do_not_broadcast_against_a_column(loss):
    with pytest.raises(ValueError, match=r"shape \(3, 1\), not \(3,\)"):
        loss(np.zeros((3, 1)), np.zeros(3))


@pytest.mark.parametrize(
    ("labels", "message"), [([[0], [1]], "shape"), ([0, -1], "0 to 2"), ([0, 3], "0 to 2")]
)
def test_misshapen_or_unknown_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        losses.cross_entropy(np.zeros((2, 3)), np.array(labels))
