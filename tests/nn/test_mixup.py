import numpy as np
import pytest
from scipy import stats

from gradbook.nn import layers


def test_images_and_labels_are_blended_alike_with_the_next_example():
    images = np.random.default_rng(0).normal(size=(5, 3, 3, 2)).astype("float32")
    mixed = layers.Mixup(1.0, seed=0)({"images": images, "labels": np.eye(5, dtype="float32")}, training=True)
    labels = np.array(mixed["labels"])
    own = np.diag(labels)
    np.testing.assert_allclose(labels, np.diag(own) + np.roll(np.diag(1 - own), 1, axis=1), atol=1e-6)
    np.testing.assert_allclose(mixed["images"], np.einsum("ij,jhwc->ihwc", labels, images), atol=1e-5)
    assert len(set(own)) == 5


@pytest.mark.parametrize("alpha", [0.01, 0.4, 4.0])
def test_shares_are_the_larger_side_of_a_beta_draw(alpha):
    shares = np.array(layers.Mixup(alpha, seed=0).shares(20_000))
    assert 0.5 <= shares.min() <= shares.max() <= 1
    for bound in (0.6, 0.9):
        assert np.mean(shares > bound) == pytest.approx(2 * stats.beta.sf(bound, alpha, alpha), abs=0.015)


def test_bytes_stay_bytes_and_evaluation_changes_nothing():
    images = np.array([0, 255], "uint8").reshape(2, 1, 1, 1)
    layer = layers.Mixup(4.0, seed=0)
    assert np.array(layer.blend(images, np.array([0.75, 0.6], "float32"))).ravel().tolist() == [64, 153]
    assert np.array(layer(images, training=True)).dtype == np.uint8
    assert np.array_equal(layer(images), images)


def test_class_ids_are_refused():
    with pytest.raises(ValueError, match="one-hot"):
        layers.Mixup()({"images": np.ones((2, 1, 1, 1)), "labels": np.array([0, 2])}, training=True)
