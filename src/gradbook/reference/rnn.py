"""A recurrent layer, and backpropagation through time. Weights are laid out as in Keras's SimpleRNN.

x  (batch, time, features)     W, the kernel              (features, units)
h  (batch, units)              U, the recurrent kernel    (units, units)
                               b, the bias                (units,)
"""

import numpy as np

from gradbook.reference.activations import tanh, tanh_backward
from gradbook.reference.arrays import Array


def rnn_step(x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array) -> Array:
    """h_t = tanh(x_t W + h_{t-1} U + b), for one x_t of shape (batch, features).

    >>> one = np.ones((1, 1))
    >>> rnn_step(one, one, kernel=2 * one, recurrent=-2 * one, bias=np.zeros(1))
    array([[0.]])
    """
    return tanh(x @ kernel + state @ recurrent + bias)


def rnn_step_backward(
    dy: Array, x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """With dz = dh_t ⊙ (1 - h_t²), return dx = dz Wᵀ, dh_{t-1} = dz Uᵀ, dW = xᵀ dz, dU = h_{t-1}ᵀ dz, db.

    >>> one = np.ones((1, 1))
    >>> [gradient.item() for gradient in rnn_step_backward(one, one, one, 2 * one, -2 * one, np.zeros(1))]
    [2.0, -2.0, 1.0, 1.0, 1.0]
    """
    dsum = tanh_backward(dy, x @ kernel + state @ recurrent + bias)  # (batch, units)
    return dsum @ kernel.T, dsum @ recurrent.T, x.T @ dsum, state.T @ dsum, dsum.sum(axis=0)


def rnn(x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array) -> Array:
    """Apply the same step at every time, from `state`. Return the states, (batch, time, units).

    >>> rnn(np.ones((8, 5, 3)), np.zeros((8, 4)), np.ones((3, 4)), np.eye(4), np.zeros(4)).shape
    (8, 5, 4)
    """
    states = []
    for t in range(x.shape[1]):
        state = rnn_step(x[:, t], state, kernel, recurrent, bias)
        states.append(state)
    return np.stack(states, axis=1)


def rnn_backward(
    dy: Array, x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Backpropagation through time. Return (dx, dh₀, dW, dU, db).

    A state feeds both the output and the next step, so those two gradients add. The weights are
    used at every step, so theirs add over time. Each step back multiplies by Uᵀ and by tanh',
    so a distant gradient vanishes or explodes geometrically:

    >>> x, last_only = np.zeros((1, 4, 1)), np.array([0.0, 0, 0, 1]).reshape(1, 4, 1)
    >>> one = np.ones((1, 1))
    >>> rnn_backward(last_only, x, 0 * one, kernel=one, recurrent=0.5 * one, bias=np.zeros(1))[0].ravel()
    array([0.125, 0.25 , 0.5  , 1.   ])
    """
    states = rnn(x, state, kernel, recurrent, bias)
    dx, dstate = np.zeros(x.shape), np.zeros_like(states[:, 0])
    dkernel, drecurrent, dbias = np.zeros(kernel.shape), np.zeros(recurrent.shape), np.zeros(bias.shape)
    for t in reversed(range(x.shape[1])):
        previous = states[:, t - 1] if t > 0 else state
        dx[:, t], dstate, dkernel_t, drecurrent_t, dbias_t = rnn_step_backward(
            dy[:, t] + dstate, x[:, t], previous, kernel, recurrent, bias
        )
        dkernel += dkernel_t
        drecurrent += drecurrent_t
        dbias += dbias_t
    return dx, dstate, dkernel, drecurrent, dbias
