"""Reverse-mode differentiation, or backpropagation: record the computation, then walk it back.

One backward pass gives the derivative of one output with respect to every input. That suits a
loss with millions of weights. The price is keeping the whole record in memory.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from gradbook.reference.scalars import Scalar


@dataclass(frozen=True, eq=False)  # two nodes with equal values are still two nodes
class Variable(Scalar):
    """A value that remembers what it was computed from, and its slope in each of those."""

    value: float
    inputs: tuple[tuple[Variable, float], ...] = field(default=(), repr=False)

    @classmethod
    def result(cls, value: float, *inputs: tuple[Variable, float]) -> Variable:
        """Only record: the chain rule waits for `backpropagate`."""
        return cls(value, inputs)


def backpropagate(output: Variable) -> dict[Variable, float]:
    """Return ∂output/∂u for every u that the output was computed from.

        ū = Σ (∂y/∂u) ȳ   over every y that uses u

    The sum is the point: where a value fans out, its paths add.

    >>> x = Variable(3.0)
    >>> backpropagate(x * x + x)[x]  # three paths: 3 + 3 + 1
    7.0
    """
    gradients: dict[Variable, float] = defaultdict(float, {output: 1.0})
    for node in reversed(_inputs_first(output)):  # so a node's sum is complete before it is passed on
        for source, slope in node.inputs:
            gradients[source] += slope * gradients[node]
    return dict(gradients)


def reverse_gradient(f: Callable[..., Variable], point: Sequence[float]) -> list[float]:
    """Run f once forward and once backward, however many inputs it has.

    >>> reverse_gradient(lambda x, y: x * y + x, [2.0, 5.0])
    [6.0, 2.0]
    """
    variables = [Variable(value) for value in point]
    gradients = backpropagate(f(*variables))
    return [gradients.get(variable, 0.0) for variable in variables]


def _inputs_first(output: Variable) -> list[Variable]:
    sources: dict[Variable, list[Variable]] = {}
    pending = [output]
    while pending:
        node = pending.pop()
        if node not in sources:
            sources[node] = [source for source, _ in node.inputs]
            pending += sources[node]
    return list(TopologicalSorter(sources).static_order())
