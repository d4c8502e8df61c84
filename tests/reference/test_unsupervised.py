import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg
from sklearn import cluster, decomposition

from gradbook.reference.autoencoder import fit_linear_autoencoder
from gradbook.reference.kmeans import choose_centres, kmeans
from gradbook.reference.optimizers import SGD
from gradbook.reference.pca import fit_pca, subspace_distance


@pytest.fixture
def cloud(rng):
    rotation, _ = np.linalg.qr(rng.normal(size=(5, 5)))
    return (rng.normal(size=(100, 5)) * [3, 2, 1, 1, 1]) @ rotation + 7


def test_pca_matches_scikit_learn(cloud):
    ours, theirs = fit_pca(cloud, 2), decomposition.PCA(2).fit(cloud)
    assert_allclose(ours.variances, theirs.explained_variance_)
    assert_allclose(np.abs(theirs.components_ @ ours.directions), np.eye(2), atol=1e-10)
    assert_allclose(ours.decode(ours.encode(cloud)), theirs.inverse_transform(theirs.transform(cloud)))


def test_subspace_distance_is_the_sine_of_scipys_largest_angle(rng):
    a, b = rng.normal(size=(2, 5, 2))
    assert subspace_distance(a, b) == pytest.approx(np.sin(linalg.subspace_angles(a, b).max()))


def test_a_linear_autoencoder_finds_the_subspace_of_pca_but_not_its_directions(cloud, rng):
    encoder, decoder = fit_linear_autoencoder(cloud, 2, SGD(0.05, momentum=0.9), steps=2000, rng=rng)
    pca = fit_pca(cloud, 2)
    assert subspace_distance(decoder.T, pca.directions) < 1e-6
    assert subspace_distance(decoder.T[:, :1], pca.directions[:, :1]) > 0.05
    assert_allclose((cloud - pca.mean) @ encoder @ decoder + pca.mean, pca.decode(pca.encode(cloud)))


def test_kmeans_matches_scikit_learn_from_the_same_start(cloud):
    ours, theirs = kmeans(cloud, cloud[:4]), cluster.KMeans(4, init=cloud[:4], n_init=1, tol=0).fit(cloud)
    assert_allclose(ours.centres, theirs.cluster_centers_)
    assert_array_equal(ours.assignments, theirs.labels_)
    assert ours.inertia == pytest.approx(theirs.inertia_)


def test_every_step_of_kmeans_lowers_the_inertia(cloud):
    assert np.all(np.diff([kmeans(cloud, cloud[:4], steps).inertia for steps in range(4)]) < 0)


def test_a_centre_with_no_examples_stays_put():
    assert_array_equal(kmeans(np.array([[0.0], [2.0]]), np.array([[0.0], [99.0]])).centres, [[1], [99]])


def test_seeding_finds_a_lone_distant_example(rng):
    x = np.vstack([rng.normal(size=(200, 1)), [[1000.0]]])
    assert 1000.0 in choose_centres(x, 2, rng)


def test_more_components_or_clusters_than_the_data_holds_are_refused(cloud, rng):
    with pytest.raises(ValueError, match="5 features"):
        fit_pca(cloud, 6)
    with pytest.raises(ValueError, match="1 distinct"):
        choose_centres(np.ones((9, 2)), 2, rng)
