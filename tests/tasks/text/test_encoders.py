"""Encoders of text and audio: padding reaches none, and each learns through the stages."""

import math

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradbook
from gradbook.errors import GradbookError
from gradbook.features.audio import SILENCE
from gradbook.features.schema import Feature, Target
from gradbook.networks.assembly import assemble
from gradbook.networks.audio_augmentation import audio_augmentation
from gradbook.networks.catalog import SEQUENCE_ENCODERS
from gradbook.networks.encoders import AUDIO_PADDING
from gradbook.nn.layers.recurrent import RecurrentStack
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.network_keys import check_network
from gradbook.tasks.supervised.defaults import suggest
from gradbook.tasks.supervised.sequences import augmented_within, by_length, without_padding
from gradbook.training.inference import infer, sequence_lengths

TEXT = Feature("text", "text", (12,), "int32", vocabulary=(9,))
AUDIO = Feature("audio", "audio", (40, 3, 1), "float16", mean=(-3.0,), variance=(9.0,))
LENGTHS = (0, 1, 9, 6)


def padded(feature, width):
    rng = np.random.default_rng(0)
    rows = np.full((4, width, *feature.shape[1:]), 0 if feature is TEXT else math.log(SILENCE), feature.dtype)
    for row, length in zip(rows, LENGTHS, strict=True):
        row[:length] = rng.integers(1, 9, row[:length].shape)
    return rows


def network(feature, name, **settings):
    """With random biases, since zeros would hide padding that leaks."""
    changes = {"architecture": name, "embedding": 4, **settings}
    model = assemble([feature], {"y": 2}, with_changes(Params(), {"model": changes}), {"x": np.zeros(4)})
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0, 0.7, weight.shape) for weight in model.weights])
    return model


@pytest.mark.parametrize(
    ("feature", "name", "settings"),
    [
        *((TEXT, name, {}) for name in SEQUENCE_ENCODERS),
        *((AUDIO, name, {}) for name in ("average", "bigru", "transformer")),
        (AUDIO, "convolution", {"channels": [3, 3], "activation": "prelu"}),
        (TEXT, "bilstm", {"pooling": "last", "depth": 2}),
    ],
)
def test_padding_and_other_rows_change_no_output(feature, name, settings):
    model = network(feature, name, **settings)
    together = np.asarray(model(padded(feature, 14)))
    assert np.isfinite(together).all()
    assert len(np.unique(together[:, 0])) == 4
    for row in (2, 3):
        assert_allclose(
            model(padded(feature, 9)[row : row + 1, : LENGTHS[row]])[0], together[row], 1e-4, 1e-5
        )


def test_the_last_state_is_each_directions_last_output():
    model = network(TEXT, "bilstm", pooling="last", depth=2)
    stack = next(layer for layer in model.layers if isinstance(layer, RecurrentStack))
    steps, last = keras.Model(model.input, [stack.output[0], model.layers[-1].input])(padded(TEXT, 12))
    assert_allclose(last[3], np.r_[steps[3, 5, :4], steps[3, 0, 4:]], atol=1e-6)


def test_inference_by_length_is_traced_once_and_gives_each_row_its_own_bytes():
    lengths_traced = []

    class Running(keras.Layer):
        def call(self, x):
            lengths_traced.append(x.shape[1])
            return keras.ops.cumsum(x, axis=1)

        def compute_output_shape(self, shape):
            return shape

    tokens = keras.Input((None,), dtype="int32", name="ids")
    model = keras.Model(tokens, Running(name="sums")(keras.layers.Embedding(9, 2)(tokens)))
    rng = np.random.default_rng(0)
    real = np.arange(70) < rng.integers(0, 71, (300, 1))
    ids = (rng.integers(1, 9, real.shape) * real).astype("int32")
    sums = infer(model, {"ids": ids})["sums"]
    assert_allclose(sums[real], model.get_weights()[0][ids].cumsum(axis=1)[real], atol=1e-5)
    assert_array_equal(infer(model, {"ids": ids[7:9]})["sums"], sums[7:9])
    assert infer(model, {"ids": ids[:0]})["sums"].shape == (0, 70, 2)
    assert lengths_traced == [None]


def test_batches_of_clips_are_of_like_length_and_lose_their_padding():
    clips = padded(AUDIO, 40)
    sampler = by_length([AUDIO], {"audio": clips}, Params().train.model_copy(update={"batch_size": 2}))
    assert sampler.plan(0, 0).rows.tolist() == [0, 1, 3, 2]
    assert without_padding([AUDIO], {"audio": keras.ops.convert_to_tensor(clips)})["audio"].shape[1] == 16


def test_noise_and_gain_leave_the_padding_silent():
    clips = keras.ops.convert_to_tensor(padded(AUDIO, 40))
    for layer in audio_augmentation(
        with_changes(Params(), {"augment": {"noise": 1.0, "volume": 20.0}}).augment
    ):
        changed = np.asarray(augmented_within(layer, clips))
        assert sequence_lengths(changed, AUDIO_PADDING).tolist() == list(LENGTHS)
        assert not np.array_equal(changed[2], clips[2])


@pytest.mark.parametrize("feature", [TEXT, AUDIO], ids=["text", "audio"])
def test_init_suggests_only_what_each_encoder_heeds(feature):
    for name in SEQUENCE_ENCODERS:
        given = {"model.architecture": name}
        settings = suggest([feature], [Target("y", "number", "y")], 500, with_changes(Params(), given))
        check_network(with_changes(Params(), settings | given), [feature])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"architecture": "lstm", "heads": 2}, "model.heads would be ignored"),
        ({"architecture": "convolution", "pooling": "last"}, "model.pooling would be ignored"),
        ({"architecture": "transformer", "heads": 3}, "multiple of 6"),
        ({"architecture": "gru", "standardize": False}, "model.standardize would be ignored"),
    ],
)
def test_keys_that_do_not_fit_are_refused(model, message):
    with pytest.raises(GradbookError, match=message):
        check_network(with_changes(Params(), {"model": model}), [TEXT])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bigru", "transformer"])
def test_an_encoder_learns_through_the_stages(start, reviews, name):
    settings = {"model.architecture": name, "model.embedding": 16, "model.dropout": 0.1, "train.epochs": 8}
    project = start(reviews, settings | {"data.target": "label", "train.learning_rate": 0.02})
    assert project.run("prepare train evaluate").json("metrics/scores.json")["dev"]["accuracy"] > 0.9
    answers = gradbook.load(project.path / "models").predict(["the plot is good", "a very dull film", ""])
    assert answers["prediction"].tolist()[:2] == ["yes", "no"]
