"""Recurrent stacks and the layers that keep padding out, on whichever backend is active."""

import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

from gradbook.nn.layers.padding import MaskedPooling, PickSteps, RealSteps, ZeroPadded
from gradbook.nn.layers.recurrent import RecurrentStack
from gradbook.nn.testing import check_layer
from gradbook.reference.gated_cells import gru_step, lstm_step
from gradbook.reference.rnn import rnn_step

LENGTHS = (4, 2, 0)
KEEP = np.arange(4) < np.array(LENGTHS)[:, None]
X = np.random.default_rng(0).normal(size=(3, 4, 2)).astype("float32")
STEPS = {
    "rnn": lambda *given: [rnn_step(*given)],
    "gru": lambda *given: [gru_step(*given)],
    "lstm": lstm_step,
}


def with_random_weights(stack):
    stack.build(X.shape)
    rng = np.random.default_rng(1)
    stack.set_weights([rng.normal(0, 0.7, weight.shape) for weight in stack.weights])
    return stack


def one_pass(cell, steps, weights):
    """The reference's outputs and last state, for one sequence with no padding."""
    state, outputs = [np.zeros((1, 3))] * (2 if cell == "lstm" else 1), []
    for x in steps:
        state = STEPS[cell](x[None], *state, *weights)
        outputs.append(state[0][0])
    return np.reshape(outputs, (-1, 3)), [each[0] for each in state]


@pytest.mark.parametrize("cell", STEPS)
def test_a_padded_batch_equals_the_reference_on_each_sequence_alone(cell):
    stack = with_random_weights(RecurrentStack(3, cell, depth=2, bidirectional=True))
    outputs, state = stack(ops.convert_to_tensor(X), ops.convert_to_tensor(KEEP))
    weights = [layer.get_weights() for layer in stack.passes]
    for row, length in enumerate(LENGTHS):
        x, last = X[row, :length], []
        for forwards, backwards in (weights[:2], weights[2:]):
            ahead, behind = one_pass(cell, x, forwards), one_pass(cell, x[::-1], backwards)
            x, last = np.hstack([ahead[0], behind[0][::-1]]), [*last, *ahead[1], *behind[1]]
        assert_allclose(ops.convert_to_numpy(outputs)[row], np.pad(x, ((0, 4 - length), (0, 0))), atol=1e-5)
        assert_allclose([ops.convert_to_numpy(each)[row] for each in state], last, atol=1e-5)


@pytest.mark.parametrize("cell", STEPS)
def test_single_steps_and_a_carried_state_equal_the_whole_run(cell):
    stack = with_random_weights(RecurrentStack(3, cell, depth=2))
    x = ops.convert_to_tensor(X)
    whole = ops.convert_to_numpy(stack(x)[0])
    first, state = stack(x[:, :1], state=stack.zero_state(3))
    assert_allclose(ops.convert_to_numpy(first), whole[:, :1], atol=1e-5)
    assert_allclose(ops.convert_to_numpy(stack(x[:, 1:], state=state)[0]), whole[:, 1:], atol=1e-5)


@pytest.mark.parametrize(("mode", "pool"), [("mean", np.mean), ("max", np.max)])
def test_pooling_sees_only_real_steps_and_gives_zero_for_none(mode, pool):
    x = np.where(KEEP[:, :, None], X - 5, 1e6).astype("float32")
    expected = [pool(x[0], axis=0), pool(x[1, :2], axis=0), [0, 0]]
    assert_allclose(ops.convert_to_numpy(MaskedPooling(mode)([x, KEEP])), expected, rtol=1e-6)


def test_a_pause_is_real_and_a_stride_keeps_the_steps_that_start_in_the_sequence():
    clips = np.full((2, 7, 2), -9.0, "float32")
    clips[0, 4, 1] = -8
    keep = ops.convert_to_numpy(RealSteps(-9, stride=2)(clips))
    assert_array_equal(keep, [[True, True, True, False], [False] * 4])


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (lambda: RecurrentStack(2, "gru", bidirectional=True, dropout=0.2), X),
        (lambda: RealSteps(0.5, 2), X),
        (ZeroPadded, [X, KEEP]),
        (lambda: MaskedPooling("max"), [X, KEEP]),
        (PickSteps, [X, np.array([[3, 0], [1, 1], [0, 2]], "int32")]),
    ],
)
def test_each_layer_passes_the_harness(make, inputs):
    check_layer(make(), inputs)
