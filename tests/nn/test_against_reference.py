"""In float64, every part equals the hand-derived NumPy mathematics of `gradbook.reference`."""

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops

from gradbook.nn import kernels, layers, losses, optimizers, regularizers, schedules
from gradbook.reference import activations, dropout, normalization, penalties
from gradbook.reference import losses as reference_losses
from gradbook.reference import optimizers as reference_optimizers
from gradbook.reference import schedules as reference_schedules

quick = settings(derandomize=True, database=None, max_examples=6, deadline=None)
seeds = st.integers(0, 2**16)
EPSILON = normalization.EPSILON


def shapes(min_rank=2):
    return st.lists(st.integers(2, 5), min_size=min_rank, max_size=4).map(tuple)


@pytest.fixture(autouse=True, scope="module")
def float64():
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


def assert_equal(ours, reference):
    for a, b in zip(ours, reference, strict=True):
        assert ops.convert_to_numpy(a).dtype == np.float64
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-8)


def differentiate(layer, shape, seed, training=True):
    """Random x, dy and weights, and then the layer's [y, dx, *weight gradients] for them."""
    rng = np.random.default_rng(seed)
    x, dy = rng.normal(3, 2, shape), rng.normal(size=shape)
    layer.build(shape)
    weights = [rng.normal(size=weight.shape) for weight in layer.trainable_weights]

    def forward(values):
        with keras.StatelessScope(list(zip(layer.trainable_weights, values[1:], strict=True))):
            return layer(values[0], training=training)

    gradients = kernels.gradients(lambda values: ops.sum(forward(values) * dy), [x, *weights])
    return x, dy, weights, [forward([x, *weights]), *gradients]


@pytest.mark.parametrize(
    ("layer", "name", "min_rank"),
    [
        (layers.BatchNorm, "batch_norm", 2),
        (layers.LayerNorm, "layer_norm", 2),
        (layers.InstanceNorm, "instance_norm", 3),
    ],
)
@quick
@given(data=st.data(), seed=seeds)
def test_normalization(layer, name, min_rank, data, seed):
    x, dy, (gamma, beta), ours = differentiate(layer(epsilon=EPSILON), data.draw(shapes(min_rank)), seed)
    forward, backward = getattr(normalization, name), getattr(normalization, f"{name}_backward")
    assert_equal(ours, [forward(x, gamma, beta), *backward(dy, x, gamma)])


@quick
@given(shapes(), st.integers(1, 3), seeds)
def test_group_norm(shape, groups, seed):
    layer = layers.GroupNorm(groups, epsilon=EPSILON)
    x, dy, (gamma, beta), ours = differentiate(layer, (*shape[:-1], shape[-1] * groups), seed)
    backward = normalization.group_norm_backward(dy, x, gamma, groups)
    assert_equal(ours, [normalization.group_norm(x, gamma, beta, groups), *backward])


@quick
@given(shapes(), seeds)
def test_running_statistics_and_frozen_batch_norm(shape, seed):
    layer, running = layers.BatchNorm(epsilon=EPSILON), (np.zeros(shape[-1]), np.ones(shape[-1]))
    for batch in np.random.default_rng(seed).normal(3, 2, (3, *shape)):
        layer(batch, training=True)
        running = normalization.update_running_statistics(batch, *running)
    assert_equal([layer.moving_mean, layer.moving_variance], running)

    frozen = layers.BatchNorm(
        epsilon=EPSILON,
        freeze_statistics=True,
        moving_mean_initializer=lambda *_, **__: running[0],
        moving_variance_initializer=lambda *_, **__: running[1],
    )
    x, dy, (gamma, beta), ours = differentiate(frozen, shape, seed)
    backward = normalization.frozen_batch_norm_backward(dy, x, gamma, *running)
    assert_equal(ours, [normalization.frozen_batch_norm(x, gamma, beta, *running), *backward])


@quick
@given(shapes(), seeds)
def test_prelu(shape, seed):
    layer = keras.Sequential(
        [keras.layers.Rescaling(1, -3), layers.PReLU(shared_axes=list(range(1, len(shape) - 1)))]
    )
    x, dy, (alpha,), (y, dx, dalpha) = differentiate(layer, shape, seed)
    expected = [
        activations.prelu(x - 3, alpha.ravel()),
        *activations.prelu_backward(dy, x - 3, alpha.ravel()),
    ]
    assert_equal([y, dx, ops.ravel(dalpha)], expected)


@pytest.mark.parametrize("form", ["inverted", "original"])
@quick
@given(shapes(), st.sampled_from([0.25, 0.5, 6554 / 2**16]), st.booleans(), seeds)
def test_dropout(form, shape, rate, training, seed):
    layer = layers.Dropout(rate, inverted=form == "inverted", seed=seed)
    x, dy, _, ours = differentiate(layer, shape, seed, training)
    mask = np.asarray(ours[0]) != 0
    forward, backward = getattr(dropout, f"{form}_dropout"), getattr(dropout, f"{form}_dropout_backward")
    assert_equal(ours, [forward(x, mask, rate, training), backward(dy, mask, rate, training)])


@quick
@given(shapes(), seeds)
def test_standardize(shape, seed):
    train, x = np.random.default_rng(seed).normal(50, 9, (2, *shape))
    train[..., 0] = 0.1
    layer = layers.Standardize()
    layer.adapt(train)
    assert_equal([layer(x)], [normalization.standardize(x, train)])


def value_and_gradient(function, x):
    return [function(ops.convert_to_tensor(x)), *kernels.gradients(lambda values: function(*values), [x])]


@quick
@given(shapes(), st.sampled_from([0.0, 0.1]), st.booleans(), seeds)
def test_cross_entropies(shape, smoothing, weighted, seed):
    rng, classes = np.random.default_rng(seed), shape[-1]
    logits, labels = rng.normal(0, 5, shape), rng.integers(classes, size=shape[:-1])
    weights = rng.random(classes) if weighted else None
    arguments = (logits, labels, smoothing, weights)
    expected = [
        reference_losses.cross_entropy(*arguments),
        reference_losses.cross_entropy_gradient(*arguments),
    ]
    sparse = losses.SparseCategoricalCrossentropy(label_smoothing=smoothing, class_weight=weights)
    assert_equal(value_and_gradient(lambda z: sparse(labels, z), logits), expected)
    dense = losses.CategoricalCrossentropy(label_smoothing=smoothing, class_weight=weights)
    assert_equal(value_and_gradient(lambda z: dense(np.eye(classes)[labels], z), logits), expected)

    targets, weights = rng.integers(2, size=shape).astype(float), weights[:2] if weighted else None
    arguments = (logits, targets, smoothing, weights)
    binary = losses.BinaryCrossentropy(label_smoothing=smoothing, class_weight=weights)
    assert_equal(
        value_and_gradient(lambda z: binary(targets, z), logits),
        [
            reference_losses.binary_cross_entropy(*arguments),
            reference_losses.binary_cross_entropy_gradient(*arguments),
        ],
    )


@quick
@given(st.integers(1, 9), seeds)
def test_squared_error_is_twice_the_half(examples, seed):
    x, y = np.random.default_rng(seed).normal(size=(2, examples, 1))
    assert_equal(
        value_and_gradient(lambda x: losses.MeanSquaredError()(y, x) / 2, x),
        [reference_losses.half_squared_error(x, y), reference_losses.half_squared_error_gradient(x, y)],
    )


@quick
@given(shapes(), st.integers(1, 100), st.booleans(), seeds)
def test_penalties_and_max_norm(shape, examples, halved, seed):
    w = np.random.default_rng(seed).normal(size=shape)
    arguments = (w, 0.3, examples, halved)
    assert_equal(
        value_and_gradient(regularizers.L2(0.3, examples, halved), w),
        [penalties.l2_penalty(*arguments), penalties.l2_penalty_gradient(*arguments)],
    )
    assert_equal(
        value_and_gradient(regularizers.L1(0.3, examples, halved), w),
        [penalties.l1_penalty(*arguments), penalties.l1_penalty_gradient(*arguments)],
    )
    assert_equal([regularizers.MaxNorm(1.5)(w)], [penalties.max_norm(w, 1.5, tuple(range(w.ndim - 1)))])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        *[
            ("SGD", {"momentum": 0.9, "convention": convention, "nesterov": nesterov})
            for convention in ("rate", "sum", "average")
            for nesterov in (False, True)
        ],
        ("RMSProp", {}),
        ("Adam", {}),
        ("Adam", {"bias_correction": False}),
        ("AdamW", {"weight_decay": 0.1}),
    ],
    ids=str,
)
@settings(quick, max_examples=2)
@given(shapes(), seeds)
def test_optimizers_with_a_schedule_clipping_and_the_proximal_step(name, options, shape, seed):
    w, *gradients = np.random.default_rng(seed).normal(size=(11, *shape))
    variable = keras.Variable(w, name="kernel")
    ours = getattr(optimizers, name)(
        schedules.Cosine(0.1, 10), global_clipnorm=2.0, proximal_l1=0.3, **options
    )
    reference = getattr(reference_optimizers, name)(**options)
    for step, gradient in enumerate(gradients):
        ours.apply([ops.convert_to_tensor(gradient)], [variable])
        reference.learning_rate = reference_schedules.cosine_decay(step, 0.1, 10)
        w = reference.step(w, *reference_optimizers.clip_by_global_norm([gradient], 2.0))
        w = penalties.soft_threshold(w, reference.learning_rate * 0.3)
    assert_equal([variable], [w])


@quick
@given(st.integers(1, 5), st.integers(0, 4))
def test_schedules_with_warm_up(twelfths, warmup):
    steps, r = 12 * twelfths, reference_schedules
    curves = {
        schedules.Constant: lambda t: 0.5,
        schedules.Linear: lambda t: 0.5 * (1 - t / steps),
        schedules.Exponential: lambda t: r.exponential_decay(t, 0.5, steps, 0.01),
        schedules.Step: lambda t: r.step_decay(t, 0.5, steps // 3, 0.1),
        schedules.InverseTime: lambda t: r.inverse_time_decay(t, 0.5, steps, 9),
        schedules.Cosine: lambda t: r.cosine_decay(t, 0.5, steps),
        schedules.Cyclical: lambda t: r.cyclical(t, 0.05, 0.5, steps / 8),
    }
    every_step = np.arange(steps + warmup)
    for schedule, curve in curves.items():
        expected = [r.linear_warmup(step, curve, warmup) for step in every_step]
        assert_equal([schedule(0.5, steps + warmup, warmup)(every_step)], [expected])
    expected = [r.one_cycle(step, 0.02, 0.5, 2e-6, warmup + 1, steps - 1) for step in range(steps)]
    assert_equal([schedules.OneCycle(0.5, steps, warmup + 1)(np.arange(steps))], [expected])
