"""What the trainer needs from a backend. The defaults are those of a single device."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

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
    def inference(function: Callable, variables: Sequence[keras.Variable]) -> Callable:
        """Compile a function of one batch that reads `variables` and changes none."""

    @abstractmethod
    def compile(self, function: Callable, state: Sequence[keras.Variable]) -> Callable:
        """Compile `function(data, rows, bounds, *counts)`, which updates `state`."""

    @abstractmethod
    def repeat(self, count: Tensor, body: Callable[[Tensor], None]) -> None:
        """Inside a compiled function, run `body(0)` to `body(count - 1)` in order."""

    @abstractmethod
    def gradients(self, function: Callable[[], tuple[Tensor, Any]], variables: Sequence) -> tuple[list, Any]:
        """The gradient of the first result of `function()`, and its second result."""

    @abstractmethod
    def with_rows(self, rows: Tensor, start: Tensor, stop: Tensor, use: Callable[[Tensor], None]) -> None:
        """Call `use(rows[start:stop])`, for bounds that are known only at run time."""

    def scope(self) -> contextlib.AbstractContextManager:
        """Variables are made inside this."""
        return contextlib.nullcontext()

    def on_replicas(self, function: Callable[..., None], *arguments: Tensor) -> None:
        function(*arguments)

    def replica(self) -> Tensor:
        return 0

    def sum_replicas(self, value: Tensor) -> Tensor:
        return value

    def from_chief(self, message: bytes) -> bytes:
        """What the first worker passed, so that all workers take the same decision."""
        return message

    def gather(self, array: Tensor, rows: Tensor) -> Tensor:
        return array[rows]

    def place(self, array: np.ndarray) -> Tensor:
        """A copy on the device."""
        return keras.ops.convert_to_tensor(array)
