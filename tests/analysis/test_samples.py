import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist

from gradbook.analysis import samples


def test_the_frechet_distance_is_the_formula_with_a_matrix_root():
    rng = np.random.default_rng(0)
    for _ in range(10):
        first, second = (rng.normal(size=(40, 5)) @ rng.normal(size=(5, 5)) + rng.normal() for _ in range(2))
        a, b = np.cov(first.T), np.cov(second.T)
        gap = first.mean(axis=0) - second.mean(axis=0)
        expected = gap @ gap + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)
        assert samples.frechet_distance(first, second) == pytest.approx(expected)


def test_the_frechet_distance_takes_fewer_images_than_features():
    real = np.random.default_rng(0).normal(size=(6, 64))
    assert samples.frechet_distance(real, real + 0.5) == pytest.approx(64 * 0.25, abs=1e-4)
    assert np.isnan([samples.scorer(name, real[:1], real[:1])([0]) for name in samples.SCORES]).all()


def test_a_point_is_among_a_crowd_within_a_third_neighbours_distance():
    crowd = np.array([[0.0], [1], [2], [3]])  # the radii are 3, 2, 2 and 3
    assert samples.among(np.array([[-3.1], [-2.9], [5.9], [6.1]]), crowd).tolist() == [0, 1, 1, 0]


def test_a_lost_mode_costs_recall_and_an_invented_one_precision():
    rng = np.random.default_rng(0)
    one, two = rng.normal(size=(600, 2)), rng.normal(size=(600, 2)) + 50 * (np.arange(600) % 2)[:, None]
    for real, generated, expected in ((two, one, (1, 0.5)), (one, two, (0.5, 1))):
        found = [samples.scorer(name, real, generated)(np.arange(600)) for name in ("precision", "recall")]
        assert found == pytest.approx(expected, abs=0.05)


def test_variety_tells_samples_that_are_alike_from_samples_that_are_poor():
    real = np.random.default_rng(0).normal(size=(200, 8))
    assert samples.variety(real, real + 100) == pytest.approx(1)
    assert samples.variety(real, real / 10) == pytest.approx(0.1)
    assert samples.variety(real, np.tile(real[:20], (10, 1))) == pytest.approx(0, abs=1e-6)


def test_thumbnails_are_sums_over_cells_and_leave_a_short_side_alone():
    images = np.random.default_rng(0).integers(0, 256, (2, 16, 3, 1), np.uint8)
    expected = images.reshape(2, 8, 2, 3).sum(axis=2).reshape(2, -1)
    np.testing.assert_array_equal(samples.thumbnails(images), expected)


def test_coverage_is_the_real_share_of_the_classes_that_are_drawn():
    real = np.repeat([0, 1, 2], [50, 30, 20])
    assert samples.class_coverage(real, np.repeat([0, 1, 2], [88, 7, 5])) == pytest.approx(0.7)


def test_the_nearest_image_is_found_across_blocks(monkeypatch):
    monkeypatch.setattr(samples, "STEP", 7)
    images = np.random.default_rng(0).integers(0, 256, (50, 3, 4, 1), np.uint8)
    distances = cdist(images[:10].reshape(10, -1), images[10:].reshape(40, -1))
    rows, least = samples.nearest(images[:10], images[10:])
    assert rows.tolist() == distances.argmin(axis=1).tolist()
    np.testing.assert_allclose(least, distances.min(axis=1))
