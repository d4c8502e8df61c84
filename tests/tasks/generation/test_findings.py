"""Findings from made-up histories and samples, so that each fault is known to be there or not."""

import numpy as np
import pytest

from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.generation import findings
from gradbook.tasks.generation.baselines import draw_baseline
from gradbook.tasks.generation.copying import nearest_training_images
from gradbook.tasks.generation.defaults import suggest

PARAMS = with_changes(Params(), suggest((28, 28, 1), 50_000, True, Params()))
SOUND = {"variety": 0.9, "class_coverage": 1.0, "recall": 0.7}


def only(found):
    (finding,) = found
    assert with_changes(PARAMS, finding.next) != PARAMS
    return finding


@pytest.mark.parametrize(
    ("scores", "lost", "variety", "words"),
    [
        ({"variety": 0.1}, [], [0.1], "only 10% as far"),
        ({"class_coverage": 0.7}, ["2", "8"], [0.9], "leave out 2, 8: 30%"),
        ({}, [], [0.8, 0.9, 0.2], "by epoch 3"),
    ],
)
def test_collapse_is_named_by_each_of_its_signs(scores, lost, variety, words):
    finding = only(findings.mode_collapse(SOUND | scores, lost, {"val_variety": np.array(variety)}, PARAMS))
    assert finding.kind == "unstable"
    assert "mode collapse" in finding.evidence
    assert words in finding.evidence


def test_a_poor_start_is_no_collapse():
    assert not list(findings.mode_collapse(SOUND, [], {"val_variety": np.array([0.1, 0.6, 0.9])}, PARAMS))


def test_varied_samples_that_the_judge_misreads_are_poor_and_not_collapsed():
    blurred = SOUND | {"class_coverage": 0.5, "recall": 0.0}
    assert not list(findings.mode_collapse(blurred, ["2"], {}, PARAMS))
    assert only(findings.poor_samples(blurred, PARAMS)).kind == "bias"
    assert not list(findings.poor_samples(SOUND, PARAMS))


def test_oscillation_needs_more_than_one_large_rise():
    def found(*distances):
        return list(findings.oscillation({"val_frechet_distance": np.array(distances)}, PARAMS))

    assert "from 5 in epoch 4 to 20 in epoch 6" in only(found(30, 10, 15, 5, 9, 20, 8)).evidence
    assert not found(30, 10, 15, 5, 4)
    assert not found(30, 10, 11, 9, 10, 8, 9)
    assert not found(3, 0.5, 0.9, 0.4, 0.8)
    assert not found(30)


def test_a_discriminator_has_won_only_if_it_ends_up_sure():
    def found(real, fake, params=PARAMS):
        return list(
            findings.discriminator_won({"real_score": [0.99, real], "fake_score": [0.01, fake]}, params)
        )

    assert only(found(0.99, 0.01)).next == {"train.discriminator_rate": 0.1}
    assert found(0.89, 0.01, with_changes(PARAMS, {"train.label_smoothing": 0.1}))
    assert not found(0.7, 0.3)


def test_noisy_copies_are_exposed_and_new_images_are_not():
    rng = np.random.default_rng(0)
    train, dev, new = rng.integers(10, 245, (3, 40, 6, 6, 3), np.uint8)
    copied = nearest_training_images(train[5:25] + rng.integers(0, 10, (20, 6, 6, 3), np.uint8), train, dev)
    assert copied["nearest"].tolist() == list(range(5, 25))
    assert "100% of 20 samples" in only(findings.copying(copied["closeness"], 28, PARAMS)).evidence
    assert not list(findings.copying(nearest_training_images(new, train, dev)["closeness"], 28, PARAMS))


def test_the_gaussian_baseline_has_the_mean_and_covariance_of_its_class():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    pixels = rng.normal(size=(400, 2)) @ [[10, 8], [0, 5]] + 80 * (1 + labels[:, None])
    images = pixels.round().astype(np.uint8).reshape(400, 1, 2, 1)
    real = images[labels == 1].reshape(-1, 2)
    drawn = draw_baseline("gaussian", images, labels, np.ones(5000, int), rng).reshape(-1, 2)
    np.testing.assert_allclose(drawn.mean(axis=0), real.mean(axis=0), atol=0.5)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(real.T), rtol=0.1)


def test_few_photos_get_augmentation_a_pretrained_judge_and_long_epochs():
    photos, digits = suggest((64, 64, 3), 300, True, Params()), suggest((28, 28, 1), 50_000, True, Params())
    assert (photos["model.judge"], photos["augment.shift"], photos["train.passes"]) == (
        "timm/resnet18.a1_in1k",
        8,
        40,
    )
    assert digits["model.judge"] == "trained"
    assert not {"augment.shift", "train.passes"} & set(digits)
    assert "train.passes" not in suggest((64, 64, 3), 300, True, with_changes(Params(), {"train.epochs": 2}))


def test_an_unconditional_gan_is_augmented_however_many_images_there_are():
    assert suggest((28, 28, 1), 50_000, False, Params())["augment.shift"] == 3
