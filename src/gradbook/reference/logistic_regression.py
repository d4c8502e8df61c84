"""Logistic and softmax regression: a linear map to logits, trained on cross-entropy.

x has shape (examples, features). `strength` is the λ of an L2 penalty (λ / n) Σ w², which leaves
the bias out; scikit-learn's `C` is 1 / 2λ. Without one, weights grow for ever on separable data.
"""

import numpy as np

from gradbook.reference.activations import sigmoid
from gradbook.reference.arrays import Array, Labels
from gradbook.reference.losses import binary_cross_entropy_gradient, cross_entropy_gradient
from gradbook.reference.optimizers import newton_step
from gradbook.reference.penalties import l2_penalty_gradient


def logistic_gradients(
    x: Array, y: Array, weights: Array, bias: float, strength: float = 0.0
) -> tuple[Array, float]:
    """dw = Xᵀ(p - y) / n + 2λw / n and db = mean(p - y), where p = σ(Xw + b).

    >>> logistic_gradients(np.array([[1.0, 2.0]]), np.array([1.0]), weights=np.zeros(2), bias=0.0)
    (array([-0.5, -1. ]), -0.5)
    """
    dlogits = binary_cross_entropy_gradient(x @ weights + bias, y)  # (examples,)
    return x.T @ dlogits + l2_penalty_gradient(weights, strength, len(x)), float(dlogits.sum())


def fit_logistic(
    x: Array, y: Array, learning_rate: float, steps: int, strength: float = 0.0
) -> tuple[Array, float]:
    """Gradient descent from zero. The loss is convex, so the start does not matter.

    >>> fit_logistic(np.array([[1.0, 2.0]]), np.array([1.0]), learning_rate=0.1, steps=1)
    (array([0.05, 0.1 ]), 0.05)
    """
    weights, bias = np.zeros(x.shape[1]), 0.0
    for _ in range(steps):
        dweights, dbias = logistic_gradients(x, y, weights, bias, strength)
        weights, bias = weights - learning_rate * dweights, bias - learning_rate * dbias
    return weights, bias


def fit_logistic_newton(x: Array, y: Array, steps: int, strength: float = 0.0) -> tuple[Array, float]:
    """Newton's method, with H = (Xᵀ diag(p (1 - p)) X + 2λI) / n. It needs a few steps and no rate.

    >>> x, y = np.array([[0.0], [0], [1], [1], [1], [1]]), np.array([0.0, 1, 0, 1, 1, 1])
    >>> weights, bias = fit_logistic_newton(x, y, steps=5)
    >>> np.exp(weights).round(6)  # the odds go from 1:1 to 3:1
    array([3.])
    """
    examples, features = x.shape
    inputs = np.column_stack([x, np.ones(examples)])  # the bias is the weight of a constant input
    penalty_curvature = np.diag([2 * strength] * features + [0.0])
    parameters = np.zeros(features + 1)
    for _ in range(steps):
        gradient = np.append(*logistic_gradients(x, y, parameters[:-1], parameters[-1], strength))
        p = sigmoid(inputs @ parameters)  # (examples,)
        hessian = ((inputs.T * p * (1 - p)) @ inputs + penalty_curvature) / examples
        parameters = newton_step(parameters, gradient, hessian)
    return parameters[:-1], float(parameters[-1])


def softmax_gradients(
    x: Array,
    labels: Labels,  # (examples,)
    weights: Array,  # (features, classes)
    bias: Array,  # (classes,)
    strength: float = 0.0,
) -> tuple[Array, Array]:
    """dW = Xᵀ(P - Y) / n + 2λW / n and db = mean(P - Y), where P = softmax(XW + b) and Y is one-hot.

    With two classes, P₁ = σ(z₁ - z₀): logistic regression with the weights W₁ - W₀.

    >>> softmax_gradients(np.array([[1.0, 2.0]]), np.array([1]), np.zeros((2, 2)), np.zeros(2))[0]
    array([[ 0.5, -0.5],
           [ 1. , -1. ]])
    """
    dlogits = cross_entropy_gradient(x @ weights + bias, labels)  # (examples, classes)
    return x.T @ dlogits + l2_penalty_gradient(weights, strength, len(x)), dlogits.sum(axis=0)


def fit_softmax(
    x: Array, labels: Labels, classes: int, learning_rate: float, steps: int, strength: float = 0.0
) -> tuple[Array, Array]:
    """Gradient descent from zero.

    >>> x = np.array([[-1.0], [0.0], [1.0]])
    >>> weights, bias = fit_softmax(x, np.array([2, 0, 1]), classes=3, learning_rate=1.0, steps=50)
    >>> (x @ weights + bias).argmax(axis=1)
    array([2, 0, 1])
    """
    weights, bias = np.zeros((x.shape[1], classes)), np.zeros(classes)
    for _ in range(steps):
        dweights, dbias = softmax_gradients(x, labels, weights, bias, strength)
        weights, bias = weights - learning_rate * dweights, bias - learning_rate * dbias
    return weights, bias
