import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.preprocessing import StandardScaler

from gradbook.reference import normalization

GAMMA, BETA = np.linspace(0.5, 3, 6), np.linspace(-1, 1, 6)


@pytest.fixture
def images(rng):
    return rng.normal(3, 2, size=(4, 3, 5, 6))


def test_standardizing_uses_train_statistics_as_scikit_learn_does(rng):
    train, dev = rng.normal(3, 2, size=(30, 3)), rng.normal(size=(5, 3))
    train[:, 1] = 0.1  # constant, though rounding gives it a deviation just above zero
    assert_allclose(normalization.standardize(dev, train), StandardScaler().fit(train).transform(dev))


@pytest.mark.parametrize(
    ("norm", "axes"),
    [
        (normalization.batch_norm, (0, 1, 2)),
        (normalization.layer_norm, 3),
        (normalization.instance_norm, (1, 2)),
    ],
)
def test_each_norm_is_a_z_score_over_its_own_axes(norm, axes, images):
    assert_allclose(norm(images, GAMMA, BETA, epsilon=0), GAMMA * stats.zscore(images, axes) + BETA)


def test_group_norm_is_a_z_score_within_each_run_of_channels(images):
    scores = np.concatenate([stats.zscore(group, (1, 2, 3)) for group in np.split(images, 2, axis=3)], axis=3)
    assert_allclose(normalization.group_norm(images, GAMMA, BETA, 2, epsilon=0), GAMMA * scores + BETA)
    with pytest.raises(ValueError, match="must divide the 6 channels"):
        normalization.group_norm(images, GAMMA, BETA, groups=4)


def test_epsilon_is_added_to_the_variance():
    assert_allclose(normalization.normalize(np.array([-1.0, 1.0]), (0,), epsilon=3), [-0.5, 0.5])


def test_a_bias_before_batch_norm_changes_nothing_and_gets_no_gradient(images, rng):
    with_bias = normalization.batch_norm(images + rng.normal(size=6), GAMMA, BETA)
    assert_allclose(with_bias, normalization.batch_norm(images, GAMMA, BETA))
    dx, _, _ = normalization.batch_norm_backward(rng.normal(size=images.shape), images, GAMMA)
    assert_allclose(dx.sum(axis=(0, 1, 2)), 0, atol=1e-12)


def test_running_statistics_take_a_tenth_of_the_batch_with_its_unbiased_variance():
    x, running = np.array([[1.0], [2.0], [3.0], [4.0]]), np.array([10.0])
    mean, variance = normalization.update_running_statistics(x, running, running)
    assert_allclose(mean, 0.9 * 10 + 0.1 * 2.5)
    assert_allclose(variance, 0.9 * 10 + 0.1 * 5 / 3)
    with pytest.raises(ValueError, match="two values per channel"):
        normalization.update_running_statistics(x[:1], running, running)


def test_frozen_batch_norm_scores_one_example_as_it_did_in_its_batch(images):
    mean, variance = images.mean(axis=(0, 1, 2)), images.var(axis=(0, 1, 2))
    alone = normalization.frozen_batch_norm(images[:1], GAMMA, BETA, mean, variance)
    assert_allclose(alone, normalization.batch_norm(images, GAMMA, BETA)[:1])
