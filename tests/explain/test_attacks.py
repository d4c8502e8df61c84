import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from gradbook.errors import GradbookError
from gradbook.explain import accuracy_under_attack, fgsm, jpeg, median_filter, pgd, reduce_bits

LABELS = np.array([0, 1, 2, 3, 1])


def test_fgsm_follows_the_sign_of_the_cross_entropys_gradient(any_model, known):
    images = known.images.astype("float32")
    slopes = known.slopes(images, special.softmax(known.logits(images), axis=1) - np.eye(4)[LABELS])
    expected = np.clip(images + 0.25 * 255 * np.sign(slopes), 0, 255)
    np.testing.assert_allclose(fgsm(any_model, images, LABELS, 0.25), expected, atol=1e-3)


def test_a_compiled_attack_finds_the_same_images_in_batches_of_any_size(known, monkeypatch):
    monkeypatch.setattr("gradbook.explain.probe.BATCH_VALUES", 1)  # batches of four and of one
    eager, compiled = (
        pgd(known.model("nested"), known.images, known.logits(known.images).argmax(1), 0.1, 3, traceable=flag)
        for flag in (False, True)
    )
    np.testing.assert_array_equal(compiled, eager)
    assert not np.array_equal(compiled, known.images)


def test_certainty_does_not_hide_the_gradient(linear):
    model = linear(np.array([[4000.0], [-2000]]), (2,), activation="sigmoid")
    np.testing.assert_allclose(fgsm(model, np.array([[0.5, 0.5]]), [1], 0.1), [[0.4, 0.6]], atol=1e-6)


@settings(derandomize=True, database=None, max_examples=6, deadline=None)
@given(st.floats(0, 1), st.sampled_from([fgsm, lambda *arguments: pgd(*arguments, steps=2)]))
def test_bytes_stay_bytes_within_epsilon(known, epsilon, attack):
    labels = known.logits(known.images).argmax(axis=1)
    found = attack(known.model("logits"), known.images, labels, epsilon)
    assert found.dtype == np.uint8
    assert 255 * epsilon - 1 < np.abs(found.astype(int) - known.images).max() <= 255 * epsilon + 1e-6


def test_on_a_linear_model_both_attacks_reach_the_exact_worst_case(linear):
    random = np.random.default_rng(0)
    weights, images = random.normal(size=16), random.uniform(size=(200, 16))
    labels = (images @ weights > weights.sum() / 2).astype(int)
    model = linear(weights[:, None], (4, 4), -weights.sum() / 2)
    table = accuracy_under_attack(model, images.reshape(-1, 4, 4), labels, [0.1, 0, 0.03], steps=5)
    sides, exact = 2 * labels - 1, {}
    for epsilon in (0, 0.03, 0.1):
        worst = np.clip(images - epsilon * np.outer(sides, np.sign(weights)), 0, 1)
        exact[epsilon] = np.mean(sides * (worst @ weights - weights.sum() / 2) > 0)
    assert 1 == exact[0] > exact[0.03] > exact[0.1] > 0
    assert table["accuracy"].tolist() == [exact[epsilon] for epsilon in table["epsilon"]]
    alone = pgd(model, images.reshape(-1, 4, 4), labels, 0.1, steps=10).reshape(-1, 16)
    assert np.mean(sides * (alone @ weights - weights.sum() / 2) > 0) == exact[0.1]


def test_pgd_finds_what_one_step_overshoots():
    inputs = keras.Input((1,))
    model = keras.Model(inputs, keras.ops.abs(inputs - 0.6) - 0.05)  # class 0 only from 0.55 to 0.65
    table = accuracy_under_attack(model, np.full((8, 1), 0.5), np.ones(8), [0.3], steps=20)
    assert table.set_index("attack")["accuracy"].to_dict() == {"fgsm": 1, "pgd": 0}


def test_an_attacker_who_knows_the_defence_does_better():
    # Class 1 unless the pixel is near 0. Above 0.52 the slope points the other way, and misleads.
    inputs = keras.Input((1,))
    model = keras.Model(inputs, keras.ops.minimum(inputs - 0.1, 0.42 - 0.1 * (inputs - 0.52)))
    table = accuracy_under_attack(
        model, np.full((4, 1), 0.55), np.ones(4), [0.2], ["fgsm"], lambda x: x - 0.3
    )
    assert table.set_index("defence")["accuracy"].to_dict() == {"none": 1, "unaware": 1, "aware": 0}


def test_defences_do_what_they_say():
    np.testing.assert_allclose(reduce_bits(2)(np.array([0.1, 0.2, 0.6, 0.9])), [0, 1 / 3, 2 / 3, 1])
    specks = np.zeros((2, 8, 8, 1))
    specks[0, 3, 3], specks[1] = 1, 0.5
    np.testing.assert_array_equal(median_filter(3)(specks)[:, 3, 3, 0], [0, 0.5])
    for channels in (1, 3):
        noisy = 0.5 + np.random.default_rng(0).uniform(-0.03, 0.03, (1, 16, 16, channels))
        smooth = jpeg(10)(noisy)
        assert smooth.shape == noisy.shape
        assert np.abs(smooth - 0.5).mean() < np.abs(noisy - 0.5).mean() / 3


def test_the_range_of_standardized_pixels_must_be_given(linear):
    model, images = linear(np.array([[1.0], [1]]), (2,)), np.array([[-0.9, 0.5]])
    with pytest.raises(GradbookError, match="value_range"):
        fgsm(model, images, [1], 0.1)
    np.testing.assert_allclose(fgsm(model, images, [1], 0.1, value_range=(-1, 1)), [[-1, 0.3]], atol=1e-6)
    with pytest.raises(GradbookError, match="ε is 8, but it is a share"):
        fgsm(model, images, [1], 8, value_range=(-1, 1))
