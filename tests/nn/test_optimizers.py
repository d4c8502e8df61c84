"""The optimizers, against values worked out by hand."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from gradbook.nn import layers, optimizers, regularizers, schedules

EVERY = [optimizers.SGD, optimizers.RMSProp, optimizers.Adam, optimizers.AdamW]


def path(optimizer, gradients, start=0.0):
    """Where one weight is after each step. A gradient may be a function of the weight."""
    w, visited = keras.Variable([[start]], name="kernel"), []
    for gradient in gradients:
        optimizer.apply([gradient(w.value) if callable(gradient) else ops.array([[gradient]])], [w])
        visited.append(w.numpy().item())
    return np.array(visited)


@pytest.mark.parametrize(("convention", "share"), [("sum", 1), ("rate", 1), ("average", 0.1)])
def test_momentum_builds_up_to_2_then_3_8_then_5_42(convention, share):
    optimizer = optimizers.SGD(0.5, 0.9, convention=convention)
    steps = -np.diff(path(optimizer, [2.0] * 3), prepend=0)
    np.testing.assert_allclose(steps, 0.5 * share * np.array([2, 3.8, 5.42]), rtol=1e-5)
    velocity = {"sum": 5.42, "average": 0.542, "rate": -0.5 * 5.42}[convention]
    assert optimizer.variables[-1].numpy().item() == pytest.approx(velocity)


@pytest.mark.parametrize(
    ("make", "gradient", "step"),
    [
        (lambda: optimizers.Adam(1.0), 7.0, 1.0),
        (lambda: optimizers.Adam(1.0, bias_correction=False), 7.0, 3.162),
        (lambda: optimizers.Adam(1.0, epsilon=1e-7), 1e-6, 0.909),
        (lambda: optimizers.Adam(1.0), 1e-8, 0.5),  # so the default ε is 1e-8
        (lambda: optimizers.RMSProp(1.0, epsilon=1e-7), 1e-4, 3.152),
        (lambda: keras.optimizers.Adam(1.0), 1e-6, 0.240),
        (lambda: keras.optimizers.RMSprop(1.0), 1e-4, 0.315),
    ],
)
def test_the_first_step_as_a_share_of_the_rate(make, gradient, step):
    assert -path(make(), [gradient])[0] == pytest.approx(step, abs=1e-3)


@pytest.mark.parametrize(("rate", "end"), [(0.9, 0.8**20), (1.0, 1.0), (1.1, 1.2**20)])
def test_descent_on_a_parabola_diverges_above_rate_one(rate, end):
    assert path(optimizers.SGD(rate), [lambda w: 2 * w] * 20, start=1.0)[-1] == pytest.approx(end, rel=1e-4)


@pytest.mark.parametrize(("halved", "decay"), [(False, 2 * 3 / 10), (True, 3 / 10)])
def test_l2_is_weight_decay_under_sgd_but_not_under_adam(halved, decay):
    def penalized(w):
        with tf.GradientTape() as tape:
            loss = 0.5 * w + regularizers.L2(3, examples=10, halved=halved)(w)
        return tape.gradient(loss, w)

    expected = (1 - 0.1 * decay) * 2 - 0.1 * 0.5
    assert path(optimizers.SGD(0.1), [penalized], 2.0) == pytest.approx(expected)
    assert path(optimizers.SGD(0.1, weight_decay=decay), [0.5], 2.0) == pytest.approx(expected)
    assert path(optimizers.Adam(0.1), [penalized], 2.0) == pytest.approx(2 - 0.1)
    assert path(optimizers.AdamW(0.1, decay), [0.5], 2.0) == pytest.approx((1 - 0.1 * decay) * 2 - 0.1)


@pytest.mark.parametrize("make", EVERY)
def test_the_proximal_step_gives_exact_zeros_in_kernels_only(make):
    kernel, bias = keras.Variable([[0.05, -0.05, 1, -1]], name="kernel"), keras.Variable([0.05], name="bias")
    make(0.1, weight_decay=0, proximal_l1=1.0).apply([ops.zeros((1, 4)), ops.zeros(1)], [kernel, bias])
    np.testing.assert_allclose(kernel, [[0, 0, 0.9, -0.9]], rtol=1e-6, atol=0)
    assert bias.numpy() == pytest.approx(0.05)


def decayed(model):
    """The weights that a step with no gradient changes."""
    model.set_weights([np.ones(weight.shape) for weight in model.weights])
    model.optimizer.apply([ops.zeros(w.shape) for w in model.trainable_weights], model.trainable_weights)
    return {weight.path for weight in model.weights if weight.numpy().max() < 1}


@pytest.mark.parametrize("built", [True, False])
def test_decay_touches_kernels_only_and_exclusions_survive_saving(built, tmp_path):
    tokens = keras.Input((3,), dtype="int32")
    x = keras.layers.Embedding(5, 4, name="words")(tokens)
    x = layers.PReLU()(layers.LayerNorm(axis=[1, 2])(layers.BatchNorm()(x)))
    x = keras.layers.GRU(2, name="gru")(x)
    model = keras.Model(tokens, keras.layers.Dense(1, name="head")(keras.layers.Dense(2, name="spared")(x)))
    model.compile(optimizers.AdamW(0.1, 0.5), "mse")
    model.optimizer.exclude_from_weight_decay([model.get_layer("spared").kernel], ["recurrent"])
    expected = {"words/embeddings", "gru/gru_cell/kernel", "head/kernel"}
    if built:
        assert decayed(model) == expected
    model.save(tmp_path / "model.keras")
    assert decayed(keras.saving.load_model(tmp_path / "model.keras")) == expected


@pytest.mark.parametrize("options", [{}, {"global_clipnorm": 1.0}, {"clipvalue": 1.5}], ids=str)
@pytest.mark.parametrize("make", EVERY)
def test_a_sparse_gradient_with_a_repeated_row_acts_like_its_dense_sum(make, options):
    sparse = tf.IndexedSlices(tf.ones((3, 2)), tf.constant([2, 0, 2]), tf.constant([3, 2]))
    tables = [keras.Variable(np.ones((3, 2), "float32")) for _ in range(2)]
    for table, gradient in zip(tables, [sparse, tf.constant([[1.0, 1], [0, 0], [2, 2]])], strict=True):
        make(0.1, **options).apply([gradient], [table])
    np.testing.assert_allclose(*tables, rtol=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs", "arguments"),
    [
        (optimizers.SGD, keras.optimizers.SGD, (0.1, 0.9, True, 0.01, 0.5)),
        (optimizers.RMSProp, keras.optimizers.RMSprop, (0.1, 0.8, 0.5, 1e-12, True, 0.01, None, 1.0)),
        (
            optimizers.Adam,
            keras.optimizers.Adam,
            (0.1, 0.8, 0.9, 1e-12, True, 0.01, None, None, 1.0, True, 0.5, 2),
        ),
        (
            optimizers.AdamW,
            keras.optimizers.AdamW,
            (0.1, 0.5, 0.8, 0.9, 1e-12, False, *[None] * 3, False, 0.9, None, 8.0, 2),
        ),
    ],
)
def test_a_built_in_swaps_for_ours_with_all_its_arguments(ours, theirs, arguments):
    gradients = [2.0, -0.3, 0.7, 1.5, -4.0, 0.2]
    expected = path(theirs(*arguments), gradients, 1.0)
    for optimizer in (ours(*arguments), ours.from_config(theirs(*arguments).get_config())):
        np.testing.assert_allclose(path(optimizer, gradients, 1.0), expected, atol=1e-5)


def test_the_schedule_is_evaluated_once_a_step():
    class Counted(schedules.Constant):
        calls = 0

        def __call__(self, step):
            self.calls += 1
            return super().__call__(step)

    schedule, weights = Counted(0.1), [keras.Variable(np.ones((2, 2), "float32")) for _ in range(5)]
    optimizers.AdamW(schedule, proximal_l1=0.1).apply([ops.ones((2, 2))] * 5, weights)
    assert schedule.calls == 1


@pytest.mark.parametrize("make", [*EVERY, lambda rate: optimizers.SGD(rate, 0.9)])
def test_xla_compiles_the_same_step(make):
    def two_steps(xla):
        w, optimizer = keras.Variable(np.ones((2, 2), "float32")), make(schedules.Cosine(0.1, 9, 2))
        optimizer.build([w])
        step = tf.function(lambda: optimizer.apply([w * w], [w]), jit_compile=xla)
        for _ in range(2):
            step()
        return w

    np.testing.assert_allclose(two_steps(xla=True), two_steps(xla=False), rtol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: optimizers.SGD(convention="torch"), "'rate', 'sum', 'average'"),
        (lambda: optimizers.Adam(beta_2=1), "`beta_2` must be"),
        (lambda: optimizers.RMSProp(weight_decay=-1), "`weight_decay` must be 0 or more"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_rate_factors_scale_each_variable_s_step_and_decay_and_are_saved():
    kernels = [keras.Variable([[1.0]], name="kernel") for _ in range(2)]
    saved = optimizers.SGD(0.1, weight_decay=0.5, rate_factors=[0.1, 1]).get_config()
    optimizers.SGD.from_config(saved).apply([ops.array([[2.0]])] * 2, kernels)
    assert [kernel.numpy().item() for kernel in kernels] == pytest.approx([0.995 - 0.02, 0.95 - 0.2])
    with pytest.raises(ValueError, match="one for each"):
        optimizers.SGD.from_config(saved).build(kernels[:1])
