import zlib

import numpy as np
import pytest

from gradbook.nn.layers import ColumnEmbedding, MemberScale, NgramBag, PiecewiseLinear
from gradbook.nn.testing import check_layer

IDS = np.array([[1, 2, 0], [2, 1, 1]], "int32")


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (PiecewiseLinear(3, bins=4), (5, 2)),
        (MemberScale(3), (5, 2)),
        (ColumnEmbedding([3, 3, 2], 4), IDS),
        (NgramBag(3, 7, 4, dropout=0.5, pieces=2), IDS),
    ],
)
def test_behaves_as_a_keras_layer(layer, inputs):
    check_layer(layer, inputs)


def test_piecewise_linear_interpolates_between_quantiles():
    layer = PiecewiseLinear(width=1, bins=2)
    layer.adapt(np.array([[0, 0], [1, 0], [2, 0], [6, 0], [10, 1]], "float32"))  # edges 0, 2, 10 and 0, 1
    layer.kernel.assign(np.zeros((2, 1)))
    layer.bends.assign([[[3.0], [-4.0]], [[7.0], [100.0]]])
    x = np.array([-1, 1, 2, 4, 12], "float32")
    embedded = np.asarray(layer(np.stack([x, x], axis=1)))[..., 0]
    np.testing.assert_allclose(embedded[:, 0], np.interp(x, [0, 2, 10], [0, 3, -1]))
    np.testing.assert_allclose(embedded[:, 1], np.interp(x, [0, 1], [0, 7]))


def test_each_column_has_its_own_vectors_and_rare_ids_count_for_less():
    layer = ColumnEmbedding([2, 3], width=1, doubt=1)
    layer.adapt(np.array([[1, 1], [1, 2], [1, 2]]))
    layer.embeddings.assign(np.array([10.0, 20, 30, 40, 60])[:, None])
    embedded = np.asarray(layer(np.array([[1, 1], [0, 2]])))[..., 0]
    np.testing.assert_allclose(embedded, [[20 * 9 / 16, 40 / 4], [0, 60 * 4 / 9]], rtol=1e-6)


def test_members_see_the_features_through_their_own_scales():
    layer = MemberScale(2)
    layer.build((None, 2))
    layer.scale.assign([[1.0, 2.0], [-1.0, 0.0]])
    assert np.asarray(layer(np.array([[3.0, 4.0]]))).tolist() == [[[3, 8], [-3, 0]]]


def test_a_bag_counts_tokens_and_pairs_but_not_padding():
    layer = NgramBag(vocabulary=5, buckets=50, width=1)
    layer.build((None, 4))
    layer.embeddings.assign(np.array([1000, 1, 2, 3, 4] + [10] * 50)[:, None])
    bags = np.asarray(layer(np.array([[1, 4, 2, 0], [3, 0, 0, 0], [0, 0, 0, 0]])))[:, 0]
    np.testing.assert_allclose(bags, [(1 + 4 + 2 + 10 + 10) / 5**0.5, 3, 0], rtol=1e-6)


def test_a_bag_tells_word_order():
    forward, backward = np.asarray(NgramBag(5, 50, 4)(np.array([[1, 2], [2, 1]])))
    assert not np.allclose(forward, backward)


def test_tokens_that_are_spelt_alike_share_their_pieces():
    layer = NgramBag(vocabulary=4, buckets=1000, width=1, pieces=3)
    layer.build((None, 2))
    layer.adapt(["<PAD>", "bore", "bored", "fine"])
    table = np.zeros((1004, 1))
    table[4 + zlib.crc32(b"bore") % 1000] = 1
    layer.embeddings.assign(table)
    np.testing.assert_allclose(np.asarray(layer(np.array([[1, 0], [2, 0], [3, 0]])))[:, 0], [0.4, 0.4, 0])
