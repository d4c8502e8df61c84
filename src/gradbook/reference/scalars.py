"""The local derivative of each elementary operation: all the calculus that autodiff needs.

`forward_mode` and `reverse_mode` share these rules. They differ only in `result`, that is, in
when they multiply the local derivatives together.
"""

import math
from abc import ABC, abstractmethod
from typing import Self


class Scalar(ABC):
    """A number whose operations each state their value and their slope in every input."""

    value: float

    @classmethod
    @abstractmethod
    def result(cls, value: float, *inputs: tuple[Self, float]) -> Self:
        """Make an operation's output from its value and pairs of (input, ∂output/∂input)."""

    def __add__(self, other: Self | float) -> Self:
        addend = self._lift(other)
        return self.result(self.value + addend.value, (self, 1.0), (addend, 1.0))

    def __mul__(self, other: Self | float) -> Self:
        factor = self._lift(other)
        return self.result(self.value * factor.value, (self, factor.value), (factor, self.value))

    def __pow__(self, power: float) -> Self:
        slope = power * math.pow(self.value, power - 1) if power else 0.0
        return self.result(math.pow(self.value, power), (self, slope))

    def exp(self) -> Self:
        return self.result(math.exp(self.value), (self, math.exp(self.value)))

    def log(self) -> Self:
        return self.result(math.log(self.value), (self, 1 / self.value))

    def sin(self) -> Self:
        return self.result(math.sin(self.value), (self, math.cos(self.value)))

    def cos(self) -> Self:
        return self.result(math.cos(self.value), (self, -math.sin(self.value)))

    def tanh(self) -> Self:
        return self.result(math.tanh(self.value), (self, 1 - math.tanh(self.value) ** 2))

    def relu(self) -> Self:
        return self.result(max(self.value, 0.0), (self, float(self.value > 0)))

    # The rest are made from those above, so they need no rule of their own.

    def __neg__(self) -> Self:
        return self * -1.0

    def __sub__(self, other: Self | float) -> Self:
        return self + -self._lift(other)

    def __truediv__(self, other: Self | float) -> Self:
        return self * self._lift(other) ** -1

    def __radd__(self, other: float) -> Self:
        return self + other

    def __rmul__(self, other: float) -> Self:
        return self * other

    def __rsub__(self, other: float) -> Self:
        return -self + other

    def __rtruediv__(self, other: float) -> Self:
        return self**-1 * other

    def _lift(self, other: Self | float) -> Self:
        """A plain number is a constant: the result of an operation with no inputs."""
        return other if isinstance(other, Scalar) else self.result(float(other))
