import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from gradbook.reference.dropout import dropout_mask, inverted_dropout, original_dropout


@pytest.mark.parametrize(("dropout", "scale"), [(inverted_dropout, 1.0), (original_dropout, 0.7)])
def test_the_expected_activation_is_the_same_in_training_and_evaluation(dropout, scale):
    x = np.array([1.0, -2.0, 5.0])
    masks = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
    chances = stats.bernoulli.pmf(masks, 0.7).prod(axis=1)
    assert_allclose(chances @ dropout(x, masks, 0.3), scale * x)
    assert_allclose(dropout(x, masks[0], 0.3, training=False), scale * x)


def test_rate_is_the_share_dropped_and_each_mask_is_new(rng):
    first, second = dropout_mask((200, 200), 0.3, rng), dropout_mask((200, 200), 0.3, rng)
    assert np.mean(first == 0) == pytest.approx(0.3, abs=0.01)
    assert np.mean(first * second) == pytest.approx(0.7**2, abs=0.01)


@pytest.mark.parametrize("rate", [-0.1, 1.0, 50])
def test_a_rate_that_is_not_a_share_is_refused(rate, rng):
    with pytest.raises(ValueError, match="share of units dropped"):
        dropout_mask((2,), rate, rng)
