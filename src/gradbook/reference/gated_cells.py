"""One step of a GRU and of an LSTM, and its gradients. Weights are laid out as in Keras's layers.

x  (batch, features)     W, the kernel              (features, gates·units)
h  (batch, units)        U, the recurrent kernel    (units, gates·units)

The gates' columns stand side by side. `rnn.rnn_backward` shows how steps add up over time.
"""

import numpy as np

from gradbook.reference.activations import sigmoid, tanh
from gradbook.reference.arrays import Array


def gru_step(x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array) -> Array:
    """With [a_z, a_r, a_n] = x W + b₀ and [u_z, u_r, u_n] = h U + b₁, for a bias of (2, 3·units):

        z = σ(a_z + u_z),   r = σ(a_r + u_r),   n = tanh(a_n + r ⊙ u_n),   h' = z ⊙ h + (1 - z) ⊙ n

    The reset gate r acts after the product with U, as in Keras and PyTorch. Cho et al. apply it before.

    >>> gru_step(np.ones((1, 1)), np.ones((1, 1)), np.zeros((1, 3)), np.zeros((1, 3)), np.zeros((2, 3)))
    array([[0.5]])
    """
    update, _, candidate, _ = _gru_gates(x, state, kernel, recurrent, bias)
    return update * state + (1 - update) * candidate


def gru_step_backward(
    dy: Array, x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return (dx, dh, dW, dU, db). Where z is near 1, dh' passes to dh untouched, and so does not vanish.

    >>> one, zeros, shut = np.ones((1, 1)), np.zeros((1, 3)), np.array([[40.0, 0, 0], [0, 0, 0]])
    >>> gru_step_backward(one, one, one, zeros, zeros, shut)[1]
    array([[1.]])
    """
    update, reset, candidate, remembered = _gru_gates(x, state, kernel, recurrent, bias)
    dupdate = dy * (state - candidate) * update * (1 - update)  # each of these is before its activation
    dcandidate = dy * (1 - update) * (1 - candidate**2)
    dreset = dcandidate * remembered * reset * (1 - reset)
    da, du = np.hstack([dupdate, dreset, dcandidate]), np.hstack([dupdate, dreset, dcandidate * reset])
    dbias = np.stack([da.sum(axis=0), du.sum(axis=0)])
    return da @ kernel.T, dy * update + du @ recurrent.T, x.T @ da, state.T @ du, dbias


def lstm_step(
    x: Array, state: Array, cell: Array, kernel: Array, recurrent: Array, bias: Array
) -> tuple[Array, Array]:
    """With [i, f, g, o] = x W + h U + b, return (h', c'):

        c' = σ(f) ⊙ c + σ(i) ⊙ tanh(g),   h' = σ(o) ⊙ tanh(c')

    >>> one, zeros = np.ones((1, 1)), np.zeros((1, 4))
    >>> lstm_step(one, one, one, zeros, zeros, np.zeros(4))[1]
    array([[0.5]])
    """
    write, keep, candidate, read = _lstm_gates(x, state, kernel, recurrent, bias)
    cell = keep * cell + write * candidate
    return read * tanh(cell), cell


def lstm_step_backward(
    dy: tuple[Array, Array], x: Array, state: Array, cell: Array, kernel: Array, recurrent: Array, bias: Array
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """For dy = (dh', dc'), return (dx, dh, dc, dW, dU, db). On its way back, dc meets only the forget gate.

    >>> one, zeros = np.ones((1, 1)), np.zeros((1, 4))
    >>> lstm_step_backward((0 * one, one), one, one, one, zeros, zeros, np.zeros(4))[2]
    array([[0.5]])
    """
    write, keep, candidate, read = _lstm_gates(x, state, kernel, recurrent, bias)
    squashed = tanh(keep * cell + write * candidate)
    dcell = dy[1] + dy[0] * read * (1 - squashed**2)
    dsum = np.hstack(
        [
            dcell * candidate * write * (1 - write),
            dcell * cell * keep * (1 - keep),
            dcell * write * (1 - candidate**2),
            dy[0] * squashed * read * (1 - read),
        ]
    )
    return dsum @ kernel.T, dsum @ recurrent.T, dcell * keep, x.T @ dsum, state.T @ dsum, dsum.sum(axis=0)


def _gru_gates(x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array) -> tuple[Array, ...]:
    """z, r, n and u_n."""
    a_z, a_r, a_n = np.hsplit(x @ kernel + bias[0], 3)
    u_z, u_r, u_n = np.hsplit(state @ recurrent + bias[1], 3)
    reset = sigmoid(a_r + u_r)
    return sigmoid(a_z + u_z), reset, tanh(a_n + reset * u_n), u_n


def _lstm_gates(x: Array, state: Array, kernel: Array, recurrent: Array, bias: Array) -> tuple[Array, ...]:
    i, f, g, o = np.hsplit(x @ kernel + state @ recurrent + bias, 4)
    return sigmoid(i), sigmoid(f), tanh(g), sigmoid(o)
