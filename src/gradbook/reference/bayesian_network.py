"""Bayesian networks of binary variables: P(x₁, …, xₙ) = Π P(xᵢ | parents of xᵢ).

The examples use rain, which makes a sprinkler less likely to run; either wets the grass.

>>> garden = BayesianNetwork({
...     "rain": Node((), np.array(0.2)),
...     "sprinkler": Node(("rain",), np.array([0.4, 0.01])),
...     "wet": Node(("sprinkler", "rain"), np.array([[0.0, 0.8], [0.9, 0.99]])),
... })
>>> round(garden.joint({"rain": 1, "sprinkler": 0, "wet": 1}), 4)  # 0.2 · 0.99 · 0.8
0.1584
>>> round(garden.marginal({"wet": 1}), 4)
0.4484
>>> round(garden.conditional({"rain": 1}, given={"wet": 1}), 4)
0.3577
"""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gradbook.reference.arrays import Array, require_shape

Assignment = Mapping[str, int]


def full_joint_parameter_count(variables: int) -> int:
    """2ⁿ - 1: one probability per assignment, less one because they sum to 1.

    >>> full_joint_parameter_count(8)
    255
    """
    return 2**variables - 1


def network_parameter_count(parent_counts: Iterable[int]) -> int:
    """Σ 2^parents: each variable needs one probability per assignment of its parents.

    >>> network_parameter_count([0, 0, 1, 1, 1, 2, 1, 2])
    18
    """
    return sum(2**count for count in parent_counts)


@dataclass(frozen=True)
class Node:
    parents: tuple[str, ...]
    table: Array  # P(this = 1 | parents), with one axis of length 2 per parent


@dataclass(frozen=True)
class BayesianNetwork:
    nodes: Mapping[str, Node]  # parents before their children, which rules out cycles

    def __post_init__(self) -> None:
        earlier: set[str] = set()
        for name, node in self.nodes.items():
            if missing := set(node.parents) - earlier:
                raise ValueError(f"List {sorted(missing)} before {name!r}: parents come first.")
            require_shape(f"The table of {name!r}", node.table, (2,) * len(node.parents))
            if np.any((node.table < 0) | (node.table > 1)):
                raise ValueError(f"The table of {name!r} must hold probabilities, from 0 to 1.")
            earlier.add(name)

    @property
    def parameter_count(self) -> int:
        return network_parameter_count(len(node.parents) for node in self.nodes.values())

    def joint(self, values: Assignment) -> float:
        """The probability of a value for every variable: one factor per node."""
        probability = 1.0
        for name, node in self.nodes.items():
            p_one = float(node.table[tuple(int(values[parent]) for parent in node.parents)])
            probability *= p_one if values[name] else 1 - p_one
        return probability

    def marginal(self, values: Assignment) -> float:
        """The probability of values for some variables: the joint, summed over all the others."""
        if unknown := set(values) - set(self.nodes):
            raise ValueError(f"The network has no {sorted(unknown)}; it has {list(self.nodes)}.")
        others = [name for name in self.nodes if name not in values]
        return sum(
            self.joint({**values, **dict(zip(others, choice, strict=True))})
            for choice in itertools.product((0, 1), repeat=len(others))
        )

    def conditional(self, query: Assignment, given: Assignment) -> float:
        """P(query | given) = P(query, given) / P(given)."""
        evidence = self.marginal(given)
        if evidence == 0:
            raise ValueError(f"{dict(given)} has probability 0, so nothing can be conditioned on it.")
        if any(given.get(name, value) != value for name, value in query.items()):
            return 0.0
        return self.marginal({**given, **query}) / evidence
