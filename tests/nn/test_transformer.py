"""Attention, the Transformer block and their losses, on whichever backend is active."""

import doctest

import keras
import numpy as np
import pytest
from keras import ops
from scipy.special import erf, log_softmax

from gradbook.nn import decoding
from gradbook.nn.layers import attention, token_embeddings, transformer
from gradbook.nn.layers.attention import AdditiveAttention, rotate
from gradbook.nn.layers.token_embeddings import PositionEmbedding, TiedEmbedding
from gradbook.nn.layers.transformer import TransformerBlock
from gradbook.nn.losses import SparseCategoricalCrossentropy, tokens
from gradbook.nn.losses.tokens import masked_crossentropy, masked_sum, token_crossentropy
from gradbook.nn.masks import masked
from gradbook.nn.testing import check_gradients, check_layer
from gradbook.reference import attention as reference
from gradbook.reference.normalization import layer_norm

rng = np.random.default_rng(0)
X, MEMORY = (rng.normal(size=shape).astype("float32") for shape in ((2, 5, 8), (2, 4, 6)))
REAL, REAL_MEMORY = np.arange(5) < np.array([[5], [3]]), np.arange(4) < np.array([[2], [4]])
numpy, tensor = ops.convert_to_numpy, ops.convert_to_tensor


def shaken(layer, *inputs):
    """Built, with no weight left at 0 or 1, where a forgotten one would go unnoticed."""
    layer(*inputs)
    noise = np.random.default_rng(1)
    layer.set_weights([0.4 * noise.normal(size=weight.shape) for weight in layer.get_weights()])
    return layer


def block_by_hand(block, x, memory, visible, memory_visible):
    def dense(name, x):
        kernel, bias = getattr(block, name).get_weights()
        return x @ kernel + bias

    def heads(q, k, v, visible):
        parts = zip(*(np.split(each, block.heads, axis=1) for each in (q, k, v)), strict=True)
        return np.hstack([reference.dot_product(*part, visible) for part in parts])

    def attend_self(x):
        return dense("self_output", heads(*np.split(dense("query_key_value", x), 3, axis=1), visible))

    def attend_memory(x):
        k, v = np.split(dense("cross_key_value", memory), 2, axis=1)
        return dense("cross_output", heads(dense("cross_query", x), k, v, memory_visible))

    def feed_forward(x):
        z = dense("expand", x)
        return dense("contract", z * (1 + erf(z / np.sqrt(2))) / 2)

    for name, f in (("self", attend_self), ("cross", attend_memory), ("feed_forward", feed_forward)):
        norm = (*getattr(block, f"{name}_norm").get_weights(), block.epsilon)
        x = x + f(layer_norm(x, *norm)) if block.norm_first else layer_norm(x + f(x), *norm)
    return x


@pytest.mark.parametrize(("norm_first", "causal"), [(True, True), (False, False)])
def test_the_block_computes_the_formula(norm_first, causal):
    block = shaken(TransformerBlock(2, 12, causal=causal, norm_first=norm_first, epsilon=0.1), X, MEMORY)
    found = numpy(block(X, MEMORY, mask=tensor(REAL), memory_mask=tensor(REAL_MEMORY)))
    for row in range(2):
        visible = REAL[row] & (np.tri(5, dtype=bool) | (not causal))
        expected = block_by_hand(block, X[row], MEMORY[row], visible, REAL_MEMORY[row])
        np.testing.assert_allclose(found[row], expected, atol=2e-5)


def test_masks_that_keras_attaches_hide_the_padding_too():
    block = shaken(TransformerBlock(2, 12), X, MEMORY)
    x, memory = masked(tensor(X), tensor(REAL)), masked(tensor(MEMORY), tensor(REAL_MEMORY))
    np.testing.assert_allclose(
        numpy(block(x, memory))[1, :3], numpy(block(X[1:, :3], MEMORY[1:]))[0], atol=1e-5
    )
    np.testing.assert_allclose(numpy(block(x, memory))[0], numpy(block(X[:1], MEMORY[:1, :2]))[0], atol=1e-5)
    np.testing.assert_allclose(numpy(block(x))[1, :3], numpy(block(X[1:, :3]))[0], atol=1e-5)


def test_a_row_of_padding_alone_stays_finite():
    assert np.isfinite(numpy(TransformerBlock(2, 12)(X, mask=tensor(np.zeros((2, 5), bool))))).all()


@pytest.mark.parametrize("rotary", [False, True])
def test_cached_steps_give_what_one_call_gives(rotary):
    block = shaken(TransformerBlock(2, 12, causal=True, rotary=rotary), X, MEMORY)
    real = tensor(REAL_MEMORY)
    cache, remembered, outputs = block.empty_cache(2, 7), block.remember(tensor(MEMORY)), []
    for start, stop in ((0, 3), (3, 4), (4, 5)):
        y, cache, weights = block.step(tensor(X[:, start:stop]), cache, tensor(start), remembered, real)
        outputs.append(numpy(y))
    np.testing.assert_allclose(
        np.concatenate(outputs, 1), numpy(block(X, MEMORY, memory_mask=real)), atol=1e-5
    )
    assert not numpy(weights)[0, ..., 2:].any()


def test_rotated_products_depend_on_distance_alone():
    q, k = (numpy(rotate(tensor(np.tile(vector, (6, 1))), ops.arange(6))) for vector in X[0, :2])
    products = q @ k.T
    np.testing.assert_allclose(products[2:, 2:], products[:4, :4], atol=1e-5)
    assert abs(products[0, 0] - products[0, 3]) > 0.01


def test_additive_attention_computes_the_formula():
    layer = shaken(AdditiveAttention(3), X, MEMORY)
    contexts, weights = map(numpy, layer(X, MEMORY, memory_mask=tensor(REAL_MEMORY)))
    w, u, b, v = layer.get_weights()
    for row in range(2):
        expected = reference.additive(X[row], MEMORY[row], w, u, b, v[:, 0], REAL_MEMORY[row])
        np.testing.assert_allclose(contexts[row], expected, atol=1e-5)
    assert not weights[0, :, 2:].any()


def test_embeddings_compute_their_formulas():
    table = shaken(TiedEmbedding(7, 8), np.array([[1]]))
    (vectors,) = table.get_weights()
    np.testing.assert_allclose(numpy(table(np.array([[3, 0]])))[0], vectors[[3, 0]] * 8**0.5, rtol=1e-6)
    np.testing.assert_allclose(numpy(table(X, reverse=True)), X @ vectors.T, atol=1e-5)
    waves = numpy(PositionEmbedding()(np.zeros((1, 1, 4), "float32"), start=300))
    np.testing.assert_allclose(waves[0, 0], [np.sin(300), np.cos(300), np.sin(3), np.cos(3)], atol=1e-4)
    with pytest.raises(ValueError, match="5 steps"):
        PositionEmbedding(4)(X)


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (lambda: TransformerBlock(2, 12, dropout=0.25, causal=True, rotary=True), X),
        (lambda: PositionEmbedding(6), X),
        (lambda: TiedEmbedding(7, 4), np.array([[1, 2], [6, 0]], "int32")),
    ],
)
def test_the_layers_pass_the_public_checks(make, inputs):
    check_layer(make(), inputs)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_the_loss_and_its_written_out_gradient_are_right(smoothing):
    labels = np.random.default_rng(0).integers(8, size=(2, 5))
    targets = np.eye(8)[labels] * (1 - smoothing) + smoothing / 8
    expected = -(targets * log_softmax(100 * X.astype(float), -1)).sum(-1)
    total, count = masked_crossentropy(
        tensor(np.where(REAL, labels, -1)), tensor(100 * X), tensor(REAL), smoothing
    )
    assert (float(total), float(count)) == pytest.approx((expected[REAL].sum(), 8), rel=1e-5)
    assert check_gradients(lambda z: token_crossentropy(tensor(labels), z, smoothing), X, directions=1) < 1e-6


def test_nothing_under_the_mask_reaches_the_sum():
    assert [*map(float, masked_sum(tensor([1.0, np.nan, 2.0]), tensor([True, False, True])))] == [3, 2]


@pytest.mark.slow
def test_fit_learns_to_repeat_the_first_token_and_the_model_reloads(tmp_path):
    keras.utils.set_random_seed(0)
    ids, table = keras.Input((None,), dtype="int32"), TiedEmbedding(5, 16)
    x = PositionEmbedding()(table(ids))
    context, _ = AdditiveAttention(4)(x, x)
    model = keras.Model(ids, table(TransformerBlock(2, 16, causal=True)(x, context), reverse=True))
    model.compile(keras.optimizers.Adam(0.01), SparseCategoricalCrossentropy())
    inputs = np.random.default_rng(0).integers(5, size=(256, 4))
    labels = np.repeat(inputs[:, :1], 4, 1)
    model.fit(inputs, labels, 32, epochs=25, verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", compile=False)
    assert np.mean(numpy(loaded(inputs)).argmax(-1) == labels) > 0.9


@pytest.mark.parametrize("module", [attention, transformer, token_embeddings, tokens, decoding])
def test_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0
