import numpy as np
import pytest
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from gradbook.analysis.baselines import baseline_outputs, out_of_fold_outputs
from gradbook.analysis.leaks import column_alone, near_duplicates, separability
from gradbook.analysis.vectors import fit_vectorizer
from gradbook.features.schema import Feature, Target

BINARY = Target("target", "class", "label", ("no", "yes"))
rng = np.random.default_rng


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def vectors(kind, values, **details):
    feature = Feature("x", kind, values.shape[1:], str(values.dtype), **details)
    return fit_vectorizer([feature], {"x": values})({"x": values})


def accuracy(name, inputs, truth):
    return (out_of_fold_outputs(name, BINARY, inputs, truth).argmax(axis=1) == truth).mean()


def test_trees_learn_xor_and_a_line_cannot():
    points = rng(0).normal(size=(600, 2)).astype("float32")
    inputs, truth = vectors("numbers", points), (points.prod(axis=1) > 0).astype(int)
    assert accuracy("boosted", inputs, truth) > 0.9
    assert accuracy("linear", inputs, truth) < 0.65


def test_out_of_fold_outputs_cannot_memorize():
    inputs = vectors("numbers", rng(0).normal(size=(300, 5)).astype("float32"))
    assert accuracy("boosted", inputs, rng(1).integers(2, size=300)) < 0.6


def test_the_constant_guess_is_the_share_of_each_known_label():
    inputs, target = (
        vectors("numbers", np.zeros((5, 1), "float32")),
        Target("t", "class", "t", ("a", "b", "c")),
    )
    outputs = baseline_outputs("majority", target, inputs, np.array([0, 2, 2, 2, -1]), inputs)
    np.testing.assert_allclose(softmax(outputs[0]), [0.25, 0, 0.75], atol=1e-5)


def test_numbers_come_out_standardized_as_a_network_gives_them():
    x = np.linspace(-2, 2, 400, dtype="float32")[:, None]
    target, inputs = Target("t", "number", "t", mean=100.0, deviation=10.0), vectors("numbers", x)
    np.testing.assert_allclose(
        baseline_outputs("linear", target, inputs, 100 + 10 * x[:, 0], inputs), x, atol=0.01
    )


def test_word_order_reaches_the_linear_baseline():
    truth, ids = np.arange(200) % 2, rng(0).integers(3, 50, (200, 6), dtype="int32")
    ids[:, :2], ids[:, -1] = np.where(truth[:, None], [1, 2], [2, 1]), 0
    assert accuracy("linear", vectors("text", ids, vocabulary=(50,)), truth) > 0.95


def test_categories_are_not_taken_as_ordered():
    ids = rng(0).integers(1, 9, (300, 1), dtype="int32")
    assert accuracy("linear", vectors("categories", ids, vocabulary=(9,)), ids[:, 0] % 2) == 1


def test_a_picture_with_a_little_noise_is_matched_to_its_original():
    pictures = rng(0).integers(20, 230, (260, 12, 12, 3))
    pictures[200:210] = pictures[50:60] + rng(1).integers(-5, 6, (10, 12, 12, 3))
    inputs = vectors("image", pictures.astype("uint8"))
    rows, twins, searched = near_duplicates(inputs[np.arange(200)], inputs[np.arange(200, 260)], ratio=0.35)
    assert (rows.tolist(), twins.tolist(), searched) == (list(range(10)), list(range(50, 60)), 60)


def test_a_column_gives_the_target_away_even_in_a_thin_band():
    values = rng(0).random((2000, 1))
    assert column_alone(BINARY, values, (np.abs(values[:, 0] - 0.4) < 0.01).astype(int)) < 0.2
    assert column_alone(BINARY, values, rng(1).integers(2, size=2000)) == pytest.approx(1, abs=0.1)


def test_two_samples_are_told_apart_only_when_they_differ():
    points, side = rng(0).normal(size=(600, 4)), np.repeat([0, 1], 300)
    assert separability(points, side) is None
    points[:, 2] += 2 * side
    assert separability(points, side) == pytest.approx(0.921, abs=0.04)  # Φ(2 / √2)
