"""Filters, neighbours and column importance."""

import keras
import numpy as np
import pandas as pd
import pytest
from keras import layers
from scipy import special
from sklearn.metrics.pairwise import cosine_similarity

from gradbook.errors import GradbookError
from gradbook.explain import (
    column_importance,
    first_kernels,
    nearest_examples,
    neighbours,
    preferred_images,
    strongest_channels,
)


def test_the_first_kernels_show_zero_as_grey(known):
    kernels = known.conv[0][0, 0].T
    expected = 0.5 + 0.5 * kernels / np.abs(kernels).max(axis=1, keepdims=True)
    np.testing.assert_allclose(first_kernels(known.model("nested"))[:, 0, 0], expected, atol=1e-6)


def test_the_strongest_channels_come_with_their_maps(known):
    channels, maps = strongest_channels(known.model("nested"), known.images[:1], count=2)
    expected = known.maps(known.images)[0]
    assert channels[0].tolist() == np.argsort(-expected.max(axis=(0, 1)))[:2].tolist()
    np.testing.assert_allclose(maps[0, 1], expected[..., channels[0, 1]], atol=1e-5)


def test_a_colour_filter_prefers_its_colour():
    model = keras.Sequential([keras.Input((6, 6, 3), dtype="uint8"), layers.Rescaling(1 / 255)])
    model.add(layers.Conv2D(2, 1, activation="relu"))
    model.set_weights([np.array([[[[1, -1], [-1, -1], [-1, 1]]]]), np.ones(2)])
    model.add(layers.GlobalAveragePooling2D())
    found = preferred_images(model, np.zeros((1, 6, 6, 3), "uint8"), [1, 0], steps=15)
    np.testing.assert_allclose(found.mean(axis=(1, 2)), [[0, 0, 255], [255, 0, 0]], atol=1)


def test_neighbours_are_nearest_by_the_features_that_the_head_reads(known, monkeypatch):
    monkeypatch.setattr(neighbours, "CHUNK", 16)
    random = np.random.default_rng(1)
    train = (random.uniform(size=(40, 8, 12, 3)) * random.uniform(0, 255, (40, 1, 1, 3))).astype("uint8")
    rows, similarities = nearest_examples(known.model("softmax"), train[[33, 2]], train, count=3)
    features = known.maps(train).mean(axis=(1, 2))
    expected = cosine_similarity(features[[33, 2]], features)
    assert rows[:, 0].tolist() == [33, 2]
    np.testing.assert_array_equal(rows, np.argsort(-expected, axis=1)[:, :3])
    np.testing.assert_allclose(similarities, -np.sort(-expected, axis=1)[:, :3], atol=1e-5)


def test_shuffling_a_column_of_a_linear_fit_costs_twice_its_variance(linear):
    weights, table = np.array([[2.0], [0], [-1]]), np.random.default_rng(0).normal(size=(2000, 3))
    frame = pd.DataFrame(table, columns=["strong", "idle", "weak"])
    effects = column_importance(linear(weights, (3,)), frame, table @ weights, kind="number", repeats=2)
    assert effects.mean().to_dict() == pytest.approx({"strong": 8, "idle": 0, "weak": 2}, rel=0.08)


def test_one_row_is_explained_against_a_background_and_named_positions_move_together(linear):
    model = linear(np.array([[3.0], [1], [2]]), (3,), activation="sigmoid")
    row, background, names = np.ones((1, 3)), np.zeros((4, 3)), ["age", "town", "town"]
    falls = column_importance(model, row, columns=names, background=background)
    assert falls.iloc[0].to_dict() == pytest.approx({"age": 3, "town": 3})
    rises = column_importance(model, row, [0], names, background)
    assert rises["age"][0] == pytest.approx(special.log_expit(-6) - special.log_expit(-3))
    with pytest.raises(GradbookError, match="background"):
        column_importance(model, row)


def test_several_sigmoids_are_independent_labels_of_which_some_may_be_missing(linear):
    model = linear(np.array([[2.0, 5]]), (1,), activation="sigmoid")
    rises = column_importance(model, np.ones((1, 1)), [[1, -1]], ["x"], np.zeros((1, 1)))
    assert rises["x"][0] == pytest.approx((special.log_expit(2) - special.log_expit(0)) / 2)
