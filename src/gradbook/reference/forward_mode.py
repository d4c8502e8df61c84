"""Forward-mode differentiation: every number carries its derivative along with it.

One pass gives the derivative of every output with respect to one input. A gradient therefore
takes one pass per input, which is why networks use `reverse_mode`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gradbook.reference.scalars import Scalar


@dataclass(frozen=True)
class Dual(Scalar):
    """A value and its derivative with respect to the chosen input.

    >>> x = Dual(3.0, derivative=1.0)
    >>> x * x + 1
    Dual(value=10.0, derivative=6.0)
    """

    value: float
    derivative: float = 0.0

    @classmethod
    def result(cls, value: float, *inputs: tuple[Dual, float]) -> Dual:
        """The chain rule, applied at once: ẏ = Σ (∂y/∂u) u̇ over the operation's inputs u."""
        return cls(value, math.fsum(slope * source.derivative for source, slope in inputs))


def forward_gradient(f: Callable[..., Dual], point: Sequence[float]) -> list[float]:
    """Run f once per input, with that input's derivative set to 1 and the others to 0.

    >>> forward_gradient(lambda x, y: x * y + x, [2.0, 5.0])
    [6.0, 2.0]
    """
    return [
        f(*(Dual(value, float(index == chosen)) for index, value in enumerate(point))).derivative
        for chosen in range(len(point))
    ]
