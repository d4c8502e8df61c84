"""Activation functions and their derivatives.

At the kink, x = 0, the rectifiers take the slope of the negative side, as PyTorch does.
"""

import numpy as np

from gradbook.reference.arrays import Array


def sigmoid(x: Array) -> Array:
    """σ(x) = 1 / (1 + exp(-x)), written as exp(-log(1 + exp(-x))) so that nothing overflows.

    >>> sigmoid(np.array([-1000.0, 0.0, 1000.0]))
    array([0. , 0.5, 1. ])
    """
    return np.exp(-np.logaddexp(0.0, -x))


def sigmoid_backward(dy: Array, x: Array) -> Array:
    """dx = dy σ(x) (1 - σ(x)). The factor is at most 1/4, so gradients fade through deep stacks.

    >>> sigmoid_backward(np.ones(1), np.zeros(1))
    array([0.25])
    """
    y = sigmoid(x)
    return dy * y * (1 - y)


def tanh(x: Array) -> Array:
    """tanh(x) = 2σ(2x) - 1: a sigmoid centred on zero.

    >>> tanh(np.array([0.0, 1000.0]))
    array([0., 1.])
    """
    return np.tanh(x)


def tanh_backward(dy: Array, x: Array) -> Array:
    """dx = dy (1 - tanh²(x)).

    >>> tanh_backward(np.ones(2), np.array([0.0, 1000.0]))
    array([1., 0.])
    """
    return dy * (1 - np.tanh(x) ** 2)


def relu(x: Array) -> Array:
    """y = max(0, x).

    >>> relu(np.array([-2.0, 3.0]))
    array([0., 3.])
    """
    return np.maximum(x, 0.0)


def relu_backward(dy: Array, x: Array) -> Array:
    """dx = dy where x > 0, else 0. A unit that is never positive never learns: it is dead.

    >>> relu_backward(np.ones(2), np.array([-2.0, 3.0]))
    array([0., 1.])
    """
    return np.where(x > 0, dy, 0.0)


def leaky_relu(x: Array, slope: float | Array = 0.01) -> Array:
    """y = x where x > 0, else slope · x. The default slope is PyTorch's.

    >>> leaky_relu(np.array([-2.0, 3.0]), slope=0.1)
    array([-0.2,  3. ])
    """
    return np.where(x > 0, x, slope * x)


def leaky_relu_backward(dy: Array, x: Array, slope: float | Array = 0.01) -> Array:
    """dx = dy where x > 0, else slope · dy.

    >>> leaky_relu_backward(np.ones(2), np.array([-2.0, 3.0]), slope=0.1)
    array([0.1, 1. ])
    """
    return np.where(x > 0, dy, slope * dy)


def prelu(x: Array, alpha: Array) -> Array:
    """A leaky ReLU whose slope is learned.

    `alpha` broadcasts against `x`: shape (channels,) gives each channel its own slope.

    >>> prelu(np.array([[-2.0, -2.0]]), np.array([0.25, 0.5]))
    array([[-0.5, -1. ]])

    Reference: He et al., ICCV 2015.
    """
    return leaky_relu(x, alpha)


def prelu_backward(dy: Array, x: Array, alpha: Array) -> tuple[Array, Array]:
    """Return dx, and dα = Σ dy · min(x, 0) over all the places that share each slope.

    >>> prelu_backward(np.ones((2, 1)), np.array([[-2.0], [-3.0]]), np.array([0.25]))[1]
    array([-5.])
    """
    aligned_shape = (1,) * (x.ndim - alpha.ndim) + alpha.shape
    shared_axes = tuple(axis for axis, size in enumerate(aligned_shape) if size == 1)
    dalpha = (dy * np.minimum(x, 0.0)).sum(axis=shared_axes).reshape(alpha.shape)
    return leaky_relu_backward(dy, x, alpha), dalpha


def log_softmax(logits: Array) -> Array:
    """log p_k = z_k - log Σ_j exp(z_j), over the last axis.

    Shifting every logit by the same amount changes nothing, so the largest is moved to zero.

    >>> log_softmax(np.array([1000.0, -1000.0]))
    array([    0., -2000.])
    """
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def softmax(logits: Array) -> Array:
    """p_k = exp(z_k) / Σ_j exp(z_j), over the last axis.

    >>> softmax(np.log([1.0, 3.0]))
    array([0.25, 0.75])
    """
    return np.exp(log_softmax(logits))


def softmax_backward(dy: Array, logits: Array) -> Array:
    """∂p_k/∂z_j = p_k ([k = j] - p_j), so dz = p (dy - Σ_k dy_k p_k).

    >>> softmax_backward(np.array([1.0, 0.0]), np.zeros(2))
    array([ 0.25, -0.25])
    """
    p = softmax(logits)
    return p * (dy - (dy * p).sum(axis=-1, keepdims=True))
