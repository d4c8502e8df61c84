"""The multilayer perceptron, with backpropagation in matrix form.

    forward     Z = A_in W + b      A_out = f(Z), but the last layer's Z is the logits
    backward    dW = A_inᵀ dZ       db = Σ_rows dZ       dA_in = dZ Wᵀ       dZ = dA_out ⊙ f'(Z)

It learns XOR, which no single layer can:

>>> from gradbook.reference.optimizers import Adam
>>> x, labels = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
>>> rng = np.random.default_rng(0)
>>> network = MLP.initialize([2, 8, 2], rng, activation="tanh")
>>> trained, losses = train(network, x, labels, Adam(0.1), epochs=50, batch_size=4, rng=rng)
>>> trained.logits(x).argmax(axis=1)
array([0, 1, 1, 0])
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from gradbook.reference import activations, initializers
from gradbook.reference.arrays import Array, Labels, require_shape
from gradbook.reference.losses import cross_entropy, cross_entropy_gradient
from gradbook.reference.optimizers import Optimizer

ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array, Array], Array]]] = {
    "sigmoid": (activations.sigmoid, activations.sigmoid_backward),
    "tanh": (activations.tanh, activations.tanh_backward),
    "relu": (activations.relu, activations.relu_backward),
    "leaky_relu": (activations.leaky_relu, activations.leaky_relu_backward),
}


def dense(x: Array, kernel: Array, bias: Array) -> Array:
    """Z = XW + b, with shapes (batch, out) = (batch, in) (in, out) + (out,).

    >>> dense(np.array([[1.0, 2.0]]), np.array([[3.0], [4.0]]), np.array([0.5]))
    array([[11.5]])
    """
    return x @ kernel + bias


def dense_backward(dy: Array, x: Array, kernel: Array) -> tuple[Array, Array, Array]:
    """Return dX = dZ Wᵀ, dW = Xᵀ dZ and db = Σ_rows dZ. Each has the shape of what it belongs to.

    >>> dx, dkernel, dbias = dense_backward(np.ones((1, 1)), np.array([[1.0, 2]]), np.array([[3.0], [4]]))
    >>> dx.ravel(), dkernel.ravel(), dbias
    (array([3., 4.]), array([1., 2.]), array([1.]))
    """
    return dy @ kernel.T, x.T @ dy, dy.sum(axis=0)


def parameter_count(sizes: Sequence[int]) -> int:
    """Σ (in + 1) out over the layers.

    >>> parameter_count([784, 100, 10])
    79510
    """
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


@dataclass(frozen=True)
class MLP:
    """A classifier: dense layers with an activation between each pair."""

    kernels: list[Array]  # (in, out) for each layer
    biases: list[Array]  # (out,) for each layer
    activation: str = "relu"

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}, not {self.activation!r}.")

    @classmethod
    def initialize(
        cls,
        sizes: Sequence[int],
        rng: np.random.Generator,
        activation: str = "relu",
        scheme: initializers.Scheme = "he",
    ) -> Self:
        """Random kernels and zero biases. `sizes` runs from the inputs to the classes."""
        kernels = [initializers.normal(shape, scheme, rng) for shape in pairwise(sizes)]
        return cls(kernels, [np.zeros(size) for size in sizes[1:]], activation)

    def forward(self, x: Array) -> tuple[list[Array], list[Array]]:
        """Return each layer's input A and weighted sum Z, which the backward pass needs."""
        activate, _ = ACTIVATIONS[self.activation]
        inputs: list[Array] = []
        sums: list[Array] = []
        for kernel, bias in zip(self.kernels, self.biases, strict=True):
            inputs.append(activate(sums[-1]) if sums else x)  # (batch, in)
            sums.append(dense(inputs[-1], kernel, bias))  # (batch, out)
        return inputs, sums

    def logits(self, x: Array) -> Array:
        """The last layer's Z, of shape (batch, classes)."""
        _, sums = self.forward(x)
        return sums[-1]

    def loss_and_gradients(self, x: Array, labels: Labels) -> tuple[float, list[Array], list[Array]]:
        """Return the mean cross-entropy, and its gradients for the kernels and for the biases."""
        _, activate_backward = ACTIVATIONS[self.activation]
        inputs, sums = self.forward(x)
        dkernels: list[Array] = []
        dbiases: list[Array] = []
        dsum = cross_entropy_gradient(sums[-1], labels)  # (batch, classes)
        for layer in reversed(range(len(self.kernels))):
            dinput, dkernel, dbias = dense_backward(dsum, inputs[layer], self.kernels[layer])
            dkernels.insert(0, dkernel)
            dbiases.insert(0, dbias)
            if layer > 0:
                dsum = activate_backward(dinput, sums[layer - 1])  # (batch, in)
        return cross_entropy(sums[-1], labels), dkernels, dbiases


def train(
    network: MLP,
    x: Array,  # (examples, features)
    labels: Labels,  # (examples,)
    optimizer: Optimizer,
    epochs: int,
    batch_size: int,
    rng: np.random.Generator,
) -> tuple[MLP, list[float]]:
    """Minibatch descent, reshuffled every epoch. Return the new network and each epoch's mean loss.

    Every kernel and bias gets its own copy of `optimizer`, since each has its own velocity.
    """
    require_shape("labels", labels, (len(x),))
    layers = len(network.kernels)
    optimizers = [deepcopy(optimizer) for _ in range(2 * layers)]
    losses = []
    for _ in range(epochs):
        order, total_loss = rng.permutation(len(x)), 0.0
        for start in range(0, len(x), batch_size):
            batch = order[start : start + batch_size]
            loss, dkernels, dbiases = network.loss_and_gradients(x[batch], labels[batch])
            steps = zip(optimizers, network.kernels + network.biases, dkernels + dbiases, strict=True)
            updated = [own.step(weights, gradient) for own, weights, gradient in steps]
            network = replace(network, kernels=updated[:layers], biases=updated[layers:])
            total_loss += loss * len(batch)
        losses.append(total_loss / len(x))
    return network, losses
