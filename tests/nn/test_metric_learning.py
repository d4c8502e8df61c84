"""The triplet and contrastive losses against plain loops, and the layers around them, on any backend."""

import itertools

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.layers.corruption import Corruption
from gradbook.nn.layers.distortion import RandomDistortion, RandomTurns
from gradbook.nn.layers.siamese import PairClassifier, UnitNorm
from gradbook.nn.losses.metric_learning import MINING, ContrastiveLoss, TripletLoss
from gradbook.nn.testing import check_gradients, check_layer

LOSSES = [*(TripletLoss(0.5, mining) for mining in MINING), ContrastiveLoss(2.0)]
NAMES = [*MINING, "contrastive"]


def hinges_by_loops(identities, embeddings, mining, margin, squared):
    d = np.linalg.norm(embeddings[:, None] - embeddings, axis=-1) ** (1 + squared)
    hinges = []
    for a, identity in enumerate(identities):
        positives = [p for p in np.flatnonzero(identities == identity) if p != a]
        negatives = np.flatnonzero(identities != identity)
        if not (positives and len(negatives)):
            continue
        for p in [max(positives, key=d[a].item)] if mining == "hard" else positives:
            further = [n for n in negatives if d[a, n] > d[a, p]]
            chosen = {
                "all": negatives,
                "hard": [min(negatives, key=d[a].item)],
                "semi_hard": [min(further, key=d[a].item) if further else max(negatives, key=d[a].item)],
                "random": [next((n for n in negatives if n > p), negatives[0])],
            }
            hinges += [max(d[a, p] - d[a, n] + margin, 0) for n in chosen[mining]]
    return np.array(hinges)


@pytest.mark.parametrize("mining", MINING)
def test_mining_picks_the_triplets_that_loops_do(mining):
    for seed, squared in itertools.product(range(4), (False, True)):
        rng = np.random.default_rng(seed)
        identities, embeddings = rng.integers(5, size=11), rng.normal(size=(11, 3)).astype("float32")
        hinges = hinges_by_loops(identities, embeddings, mining, 0.7, squared)
        loss = TripletLoss(0.7, mining, squared)
        expected = hinges[hinges > 0].mean() if mining == "all" else hinges.mean()
        assert float(loss(identities, embeddings)) == pytest.approx(expected, rel=1e-4)
        terms = loss.terms(identities[:, None], embeddings)
        assert (float(terms.active), float(terms.formed)) == (np.count_nonzero(hinges), len(hinges))


def test_the_contrastive_loss_weighs_both_kinds_of_pair_alike():
    points = np.array([[0.0], [0.5], [1.0], [4.0]], "float32")
    same, different = [0.5**2], [1**2, 1.5**2, 0, 0, 0]
    loss = ContrastiveLoss(margin=2.0)(np.array([1, 1, 2, 3]), points)
    assert float(loss) == pytest.approx((np.mean(same) + np.mean(different)) / 2)


def loss_and_gradient(loss, identities, embeddings):
    (gradient,) = kernels.gradients(lambda values: loss(identities, values[0]), [embeddings])
    return float(loss(identities, embeddings)), ops.convert_to_numpy(gradient)


@pytest.mark.parametrize("mining", MINING)
@pytest.mark.parametrize(
    "identities", [[0, 1, 2, 3], [5, 5, 5, 5], [9]], ids=["no pair", "no stranger", "one"]
)
def test_a_batch_with_no_valid_triplet_gives_zero_loss_and_finite_gradients(mining, identities):
    embeddings = np.random.default_rng(0).normal(size=(len(identities), 3)).astype("float32")
    value, gradient = loss_and_gradient(TripletLoss(mining=mining), np.array(identities), embeddings)
    assert value == 0
    np.testing.assert_array_equal(gradient, 0)


@pytest.mark.parametrize("loss", LOSSES, ids=NAMES)
def test_collapsed_embeddings_cost_the_margin_and_have_finite_gradients(loss):
    value, gradient = loss_and_gradient(loss, np.array([0, 0, 1, 1]), np.ones((4, 3), "float32"))
    assert value == pytest.approx(0.5 if isinstance(loss, TripletLoss) else 2.0**2 / 2)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("loss", LOSSES, ids=NAMES)
def test_gradients_match_central_differences(loss):
    def value(embeddings):
        return type(loss)(**loss.get_config(), dtype="float64")(np.array([0, 0, 0, 1, 1, 2]), embeddings)

    assert check_gradients(value, (6, 3), directions=2) < 1e-6


def test_large_identity_numbers_stay_apart():
    identities, points = np.array([2**24, 2**24, 2**24 + 1]), np.array([[0.0], [1.0], [1.5]], "float32")
    assert float(TripletLoss(1.0, "hard")(identities, points)) == pytest.approx(1.0)


def test_one_hot_identities_and_sample_weights_are_refused():
    with pytest.raises(ValueError, match="not one-hot"):
        TripletLoss()(np.eye(3), np.ones((3, 2)))
    with pytest.raises(ValueError, match="no weight"):
        TripletLoss()(np.arange(3), np.ones((3, 2)), np.ones(3))


def test_plain_fit_learns_to_ignore_a_noisy_input_and_the_loss_is_saved(tmp_path):
    keras.utils.set_random_seed(0)
    rng, identities = np.random.default_rng(0), np.arange(60) % 3
    inputs = np.c_[np.eye(3)[identities], 3 * rng.normal(size=60)].astype("float32")
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3), UnitNorm()])
    model.compile(keras.optimizers.Adam(0.05), TripletLoss(0.4, "all"))
    losses = model.fit(inputs, identities, batch_size=30, epochs=25, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 4
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss.get_config() == model.loss.get_config()


def test_the_layers_pass_the_public_checks():
    vectors = np.random.default_rng(0).normal(size=(2, 3, 5)).astype("float32")
    for layer, inputs in ((UnitNorm(), (3, 4, 5)), (PairClassifier(), list(vectors))):
        check_layer(layer, inputs)
        check_gradients(layer, inputs, directions=1)
    check_layer(RandomDistortion(0.2), (3, 6, 5, 1))
    check_layer(RandomTurns(), [vectors.reshape(2, 3, 5, 1), np.arange(2, dtype="int32")])
    check_layer(Corruption(0.1, 0.2), (3, 4))


def test_unit_norm_neither_overflows_in_float16_nor_fails_at_zero():
    outputs = UnitNorm(dtype="mixed_float16")(np.array([[300.0, 400.0], [0.0, 0.0]], "float32"))
    np.testing.assert_allclose(ops.convert_to_numpy(outputs), [[0.6, 0.8], [0, 0]], atol=1e-3)
    (gradient,) = kernels.gradients(lambda x: ops.sum(UnitNorm()(x[0])), [np.zeros((1, 2), "float32")])
    assert np.isfinite(ops.convert_to_numpy(gradient)).all()


@pytest.mark.parametrize(("width", "forms"), [(2, 8), (3, 4)])
def test_images_of_one_identity_are_turned_alike(width, forms):
    image = np.arange(2 * width, dtype="uint8").reshape(2, width, 1)
    inputs = [np.tile(image, (400, 1, 1, 1)), np.arange(400, dtype="int32") % 200]
    turned = ops.convert_to_numpy(RandomTurns(seed=0)(inputs, training=True))
    np.testing.assert_array_equal(turned[:200], turned[200:])
    expected = [np.rot90(each, k) for each in (image, image[::-1]) for k in range(0, 4, 8 // forms)]
    assert {each.tobytes() for each in turned} == {each.tobytes() for each in expected}


def test_a_distortion_moves_the_centre_by_at_most_half_its_factor():
    images = np.zeros((50, 21, 41, 1), "float32")
    images[:, 9:12, 19:22] = 1
    moved = ops.convert_to_numpy(RandomDistortion(0.2, seed=0)(images, training=True))[..., 0]
    for axis, half in ((2, 10), (1, 20)):
        mass = moved.sum(axis)
        offsets = np.abs(mass @ np.arange(-half, half + 1) / mass.sum(1)) / half
        assert 0.05 < offsets.max() < 0.1 / (1 - 0.4)  # the stretch and slant may enlarge it


def test_corruption_adds_noise_of_its_size_and_zeroes_its_share():
    seen = ops.convert_to_numpy(Corruption(10, 0.3, seed=0)(np.full((100, 100), 128, "uint8"), training=True))
    assert seen.dtype == np.uint8
    assert np.mean(seen == 0) == pytest.approx(0.3, abs=0.02)
    assert (seen[seen > 0].mean(), seen[seen > 0].std()) == pytest.approx((128, 10), abs=0.5)
