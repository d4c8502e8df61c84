"""Attention for one example and one head. Rows are steps.

`visible` is (queries, keys): false hides a key from a query, as padding and the future are hidden.
A hidden key has a weight of 0, so no gradient reaches it either.
"""

import numpy as np
from numpy.typing import NDArray

from gradbook.reference.activations import softmax, softmax_backward
from gradbook.reference.arrays import Array

Visible = NDArray[np.bool_] | bool


def dot_product(q: Array, k: Array, v: Array, visible: Visible = True) -> Array:
    """softmax(Q·Kᵀ / √size)·V

    A product of two vectors with unit variance has variance `size`, which would saturate the softmax.

    >>> dot_product(np.zeros((1, 2)), np.eye(2), np.array([[1.0], [3.0]]))
    array([[2.]])

    Reference: Vaswani et al., NeurIPS 2017.
    """
    return softmax(_hide(q @ k.T / np.sqrt(q.shape[1]), visible)) @ v


def dot_product_backward(
    dy: Array, q: Array, k: Array, v: Array, visible: Visible = True
) -> tuple[Array, Array, Array]:
    """dQ, dK and dV."""
    scale = 1 / np.sqrt(q.shape[1])
    scores = _hide(q @ k.T * scale, visible)
    dproducts = softmax_backward(dy @ v.T, scores) * scale
    return dproducts @ k, dproducts.T @ q, softmax(scores).T @ dy


def additive(s: Array, h: Array, w: Array, u: Array, b: Array, v: Array, visible: Visible = True) -> Array:
    """The contexts Σ α[i, j]·h[j], where α[i] is the softmax of e[i, j] = v·tanh(s[i]·W + h[j]·U + b).

    Reference: Bahdanau, Cho and Bengio, ICLR 2015.
    """
    return softmax(_hide(_pairs(s, h, w, u, b) @ v, visible)) @ h


def additive_backward(
    dy: Array, s: Array, h: Array, w: Array, u: Array, b: Array, v: Array, visible: Visible = True
) -> tuple[Array, ...]:
    """ds, dh, dW, dU, db and dv. h is both key and value, so its gradient has two terms."""
    pairs = _pairs(s, h, w, u, b)
    scores = _hide(pairs @ v, visible)
    dscores = softmax_backward(dy @ h.T, scores)
    dsums = dscores[..., None] * v * (1 - pairs**2)
    dqueries, dkeys = dsums.sum(axis=1), dsums.sum(axis=0)
    dh = dkeys @ u.T + softmax(scores).T @ dy
    dv = np.einsum("qk,qku->u", dscores, pairs)
    return dqueries @ w.T, dh, s.T @ dqueries, h.T @ dkeys, dkeys.sum(axis=0), dv


def _pairs(s: Array, h: Array, w: Array, u: Array, b: Array) -> Array:
    """(queries, keys, units)"""
    return np.tanh((s @ w)[:, None] + h @ u + b)


def _hide(scores: Array, visible: Visible) -> Array:
    return np.where(visible, scores, -np.inf)
