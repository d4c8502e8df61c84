"""What the trainer needs from a backend. The defaults are those of a single device."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import keras

from gradbook.training.objective import Tensor


class Engine(ABC):
    replicas = 1
    is_chief = True

    @abstractmethod
    def __init__(self, on_gpu: bool, strategy: str = "single") -> None: ...

    @staticmethod
    @abstractmethod
    def gpus() -> list[tuple[str, float]]:
        """The name and CUDA compute capability of each GPU that this backend can use."""

    @staticmethod
    @abstractmethod
    def inference(function: Callable, variables: Sequence[keras.Variable], shapes: Any = None) -> Callable:
        """Compile a function of one batch that reads `variables` and changes none.

        Later batches must have the first one's shapes, or else `shapes`: a nest like the batch, of tuples
        in which None stands for any size. JAX compiles again for each size.
        """

    @abstractmethod
    def compile_chunk(self, function: Callable[..., None], state: Sequence[keras.Variable]) -> Callable:
        """Prepare a function that updates `state`, only through compiled steps, for arrays of any length."""

    @abstractmethod
    def compile_step(self, function: Callable[..., None]) -> Callable:
        """Prepare a function that a chunk calls, and that then runs on every replica."""

    @abstractmethod
    def repeat(self, count: Tensor, body: Callable[[Tensor], None]) -> None:
        """Inside a chunk, run `body(0)` to `body(count - 1)` in order."""

    @abstractmethod
    def gradients(self, function: Callable[[], tuple[Tensor, Any]], variables: Sequence) -> tuple[list, Any]:
        """The gradient of the first result of `function()`, and its second result."""

    def scope(self) -> contextlib.AbstractContextManager:
        """Variables are made inside this."""
        return contextlib.nullcontext()

    def replica(self) -> Tensor:
        return 0

    def from_chief(self, message: bytes) -> bytes:
        """What the first worker passed, so that all workers take the same decision."""
        return message


def assign(variables: Sequence[keras.Variable], values: Sequence[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
