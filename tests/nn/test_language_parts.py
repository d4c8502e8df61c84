"""What language models and word vectors add to `nn`. These tests run on any backend."""

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import optimizers
from gradbook.nn.layers.recent_tokens import NgramEmbedding, TokenShift
from gradbook.nn.testing import check_layer


def values(tensor):
    return ops.convert_to_numpy(tensor)


def test_the_layers_pass_the_harness():
    check_layer(NgramEmbedding(3, 4, buckets=11), np.arange(12, dtype="int32").reshape(3, 4))
    check_layer(TokenShift(), np.arange(24, dtype="float32").reshape(3, 4, 2))


def test_token_shift_adds_the_step_before():
    layer = TokenShift()
    layer.build((None, None, 1))
    layer.scale.assign([0.5])
    assert values(layer(ops.array([[[1.0], [10.0], [100.0]]]))).ravel().tolist() == [1, 12, 120]


def test_a_step_has_the_same_vector_exactly_where_its_last_tokens_are_the_same():
    layer = NgramEmbedding(3, 1)
    layer.build()
    layer.embeddings.assign(np.random.default_rng(0).normal(size=(4093, 1)))
    y = values(layer(ops.array([[5, 1, 2, 3], [6, 1, 2, 3], [5, 4, 2, 3], [5, 1, 3, 2]])))[:, -1, 0]
    assert y[0] == y[1]
    assert len({*y[1:]}) == 3


@pytest.mark.parametrize("shape", [(4, 9), (9, 4)])
def test_muon_steps_along_the_singular_vectors_and_leaves_embeddings_to_adam(shape):
    gradient = np.random.default_rng(0).normal(size=shape).astype("float32")
    kernel, table = (
        keras.Variable(np.zeros(shape, "float32"), name=name) for name in ("kernel", "embeddings")
    )
    optimizers.Muon(0.1).apply([ops.array(gradient)] * 2, [kernel, table])
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    singular = left.T @ values(kernel) @ right.T / (-0.1 * 0.2 * 3)
    np.testing.assert_allclose(singular, np.diag(np.diag(singular)), atol=1e-3)
    assert (np.abs(np.diag(singular) - 0.94) < 0.27).all()
    np.testing.assert_allclose(values(table), -0.1 * np.sign(gradient), rtol=1e-4)


def test_row_adagrad_adds_up_a_repeated_row_before_it_squares_it():
    table = keras.layers.Embedding(3, 2, "zeros")
    model = keras.Sequential([keras.Input((3,), dtype="int32"), table])
    model.compile(optimizers.RowAdagrad(0.5), lambda weights, vectors: ops.sum(weights * vectors))
    gradients = np.float32([[[1, 3], [0, 4], [3, 3]]])  # row 0 gets (1, 7), whose mean square is 25
    for _ in range(2):
        model.train_on_batch(np.array([[0, 0, 2]]), gradients)
    expected = -0.5 * (1 + 0.5**0.5) * np.array([[0.2, 1.4], [0, 0], [1, 1]])
    np.testing.assert_allclose(values(table.embeddings), expected, rtol=1e-5)


@pytest.mark.parametrize("kind", [optimizers.Muon, optimizers.RowAdagrad])
def test_a_saved_model_carries_on_alike(kind, tmp_path):
    x = np.random.default_rng(0).normal(size=(8, 3)).astype("float32")
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3)])
    model.compile(kind(0.1, epsilon=1e-3), "mse")
    model.train_on_batch(x, x)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        each.train_on_batch(x, x)
    np.testing.assert_allclose(loaded.get_weights()[0], model.get_weights()[0], rtol=1e-6)
