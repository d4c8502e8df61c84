"""The active backend's kernels agree with the portable formulas."""

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import kernels
from gradbook.nn.kernels import portable

both = pytest.mark.parametrize("module", [kernels, portable], ids=["backend", "portable"])


def normal(*shape, seed=0):
    return ops.convert_to_tensor(np.random.default_rng(seed).normal(size=shape).astype("float32"))


def as_float(tensor):
    return ops.convert_to_numpy(ops.cast(tensor, "float32"))


@pytest.mark.parametrize("shape", [(1, 600), (9, 600), (3, 200, 4), (2, 12, 12, 5), (4, 3)], ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_batch_norm_and_its_gradients(shape, dtype, tolerance):
    values = [ops.cast(normal(*shape) + 1, dtype), normal(shape[-1], seed=1), normal(shape[-1], seed=2)]
    dy = ops.cast(ops.cast(normal(*shape, seed=3), dtype), "float32")

    def results(module):
        def loss(values):
            return ops.sum(ops.cast(module.batch_norm(*values, 1e-3)[0], "float32") * dy)

        return [*module.batch_norm(*values, 1e-3), *kernels.gradients(loss, values)]

    for fused, formula in zip(results(kernels), results(portable), strict=True):
        assert fused.dtype == formula.dtype
        np.testing.assert_allclose(as_float(fused), as_float(formula), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "slots", "coefficients", "flags"),
    [
        ("descent_step", 0, [0.1], []),
        ("momentum_step", 1, [0.1, 0.9], [False]),
        ("momentum_step", 1, [0.1, 0.9], [True]),
        ("velocity_step", 1, [0.1, 0.9], [False]),
        ("velocity_step", 1, [0.1, 0.9], [True]),
        ("rmsprop_step", 1, [0.1, 0.9, 0.01], []),
        ("adam_step", 2, [0.1, 0.9, 0.99, 0.01], []),
    ],
)
def test_optimizer_steps(name, slots, coefficients, flags):
    shapes = [(3, 4), (30, 30), (130, 130)]

    def run(module):
        weights = [keras.Variable(normal(*shape)) for shape in shapes]
        state = [[keras.Variable(np.zeros(shape, "float32")) for shape in shapes] for _ in range(slots)]
        for step in range(4):
            grads = [normal(*shape, seed=step + 1) for shape in shapes]
            module.scale_variables(weights, ops.convert_to_tensor(0.99))
            getattr(module, name)(weights, grads, *state, *map(ops.convert_to_tensor, coefficients), *flags)
        return keras.tree.flatten([weights, state])

    for fused, formula in zip(run(kernels), run(portable), strict=True):
        np.testing.assert_allclose(fused.numpy(), formula.numpy(), atol=1e-5)


@both
@pytest.mark.parametrize("rate", [0.001, 0.1, 0.25, 0.3, 0.999])
def test_dropout_drops_at_the_rate_asked_for(module, rate):
    y = as_float(module.dropout(ops.ones((1000, 2001)), rate, None, keras.random.SeedGenerator(0), True))
    # Four standard errors. Rounding to 8 bits would miss 0.001, 0.1 and 0.999 by more.
    assert np.mean(y == 0) == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / y.size))
    np.testing.assert_allclose(y[y != 0], 1 / (1 - rate), rtol=1e-3)


@both
def test_units_that_share_a_random_word_are_independent(module):
    kept = as_float(module.dropout(ops.ones((20000, 5)), 0.5, None, keras.random.SeedGenerator(0), False))
    np.testing.assert_allclose(np.corrcoef(kept.T), np.eye(5), atol=0.03)


@both
def test_gather(module):
    table, indices = normal(5, 3), np.array([[4, 0], [2, 2]], "int32")
    picked = module.gather(table, ops.convert_to_tensor(indices))
    np.testing.assert_array_equal(as_float(picked), as_float(table)[indices])


def test_gradients_are_zero_for_unused_values():
    used, unused = kernels.gradients(lambda v: ops.sum(v[0] ** 2), [ops.array([1.0, 3.0]), ops.ones(1)])
    assert (as_float(used).tolist(), as_float(unused).tolist()) == ([2, 6], [0])
