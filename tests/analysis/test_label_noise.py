import numpy as np
import pytest

from gradbook.analysis.label_noise import Opinion, disbelief, noise_floor, wilson_interval
from gradbook.features.schema import Target

ROWS = 4000


def classes(count):
    return Target("target", "class", "label", tuple(map(str, range(count))))


def opinion(count, separation, flipped=0.0, to_neighbour=False):
    """The exact posterior of overlapping Gaussian classes, and labels of which a share is then flipped."""
    rng = np.random.default_rng(0)
    truth = rng.integers(count, size=ROWS)
    logits = separation * (rng.normal(size=(ROWS, count)) + separation * np.eye(count)[truth])
    others = (truth + (1 if to_neighbour else rng.integers(1, count, ROWS))) % count
    return Opinion("a model", np.where(rng.random(ROWS) < flipped, others, truth), logits)


@pytest.mark.parametrize("count", [2, 3, 10])
@pytest.mark.parametrize("separation", [0.0, 0.3, 0.6, 1.2, 4.0])
def test_a_hard_task_with_clean_labels_is_not_noise(count, separation):
    assert noise_floor(classes(count), [opinion(count, separation)]) is None


@pytest.mark.parametrize(("count", "separation"), [(2, 1.3), (2, 4.0), (3, 2.0), (10, 2.5), (10, 5.0)])
def test_the_share_of_flipped_labels_is_recovered(count, separation):
    floor = noise_floor(classes(count), [opinion(count, separation, flipped=0.2)])
    assert floor.share == pytest.approx(0.2, abs=0.04)


def test_flips_to_a_neighbouring_class_are_found():
    assert noise_floor(classes(10), [opinion(10, 4.5, flipped=0.2, to_neighbour=True)])


def test_one_model_whose_surest_answers_are_right_refutes_another():
    clean = opinion(2, 3.0)
    confused = Opinion(
        "a poor model", clean.truth, clean.outputs * np.where(np.arange(ROWS) % 5, 1, -1)[:, None]
    )
    assert noise_floor(classes(2), [confused])
    assert noise_floor(classes(2), [confused, clean]) is None


def test_numbers_from_other_rows_are_found_and_ranked_first():
    rng, target = np.random.default_rng(0), Target("target", "number", "price")
    guesses = rng.normal(size=(ROWS, 1))
    clean, swapped = guesses[:, 0] + rng.normal(0, 0.3, ROWS), rng.random(ROWS) < 0.2
    noisy = np.where(swapped, rng.permutation(clean), clean)
    assert noise_floor(target, [Opinion("trees", clean, guesses)]) is None
    assert noise_floor(target, [Opinion("trees", noisy, guesses)]).share == pytest.approx(0.2, abs=0.05)
    assert swapped[np.argsort(-disbelief(target, noisy, guesses))[:300]].mean() > 0.95


def test_one_noisy_label_among_several_is_found():
    target, pairs = (
        Target("target", "labels", "tags", ("a", "b")),
        [opinion(2, 3.0), opinion(2, 3.0, flipped=0.2)],
    )
    truth = np.stack([pair.truth for pair in pairs], axis=1)
    margins = np.stack([pair.outputs[:, 1] - pair.outputs[:, 0] for pair in pairs], axis=1)
    assert noise_floor(target, [Opinion("a model", truth, margins)]).share == pytest.approx(0.2, abs=0.04)


def test_disbelief_is_the_log_odds_against_the_label_and_skips_missing_ones():
    logits = np.log([[0.8, 0.1, 0.1]] * 3)
    assert disbelief(classes(3), np.array([0, 2, -1]), logits).tolist() == pytest.approx(
        [np.log(1 / 4), np.log(9), -np.inf]
    )


def test_the_interval_of_a_share_is_wilsons():
    from scipy.stats import binomtest

    assert wilson_interval(3, 40) == pytest.approx(binomtest(3, 40).proportion_ci(method="wilson"), abs=1e-4)
