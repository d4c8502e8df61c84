"""Steps under `jax.jit`, on one device.

The step assigns to Keras variables. JAX wants pure functions, so each transformation here passes the
variables' values in, lets a `StatelessScope` catch the assignments, and passes the new values out.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import keras

from gradbook.errors import GradbookError
from gradbook.training.engines.engine import Engine, assign
from gradbook.training.objective import Tensor


class JaxEngine(Engine):
    def __init__(self, on_gpu: bool, strategy: str = "single") -> None:
        if strategy != "single":
            raise GradbookError(
                "params.yaml: train.backend: jax runs on one device. Set train.strategy: single."
            )
        if not on_gpu:
            jax.config.update("jax_default_device", jax.devices("cpu")[0])
        self._state: Sequence[keras.Variable] = ()
        self._current: list = []  # the values of the state while a chunk runs

    @staticmethod
    def gpus() -> list[tuple[str, float]]:
        devices = [device for device in jax.devices() if device.platform == "gpu"]
        return [(device.device_kind, float(getattr(device, "compute_capability", 0))) for device in devices]

    @staticmethod
    def inference(function: Callable, variables: Sequence[keras.Variable], shapes: Any = None) -> Callable:
        compiled = jax.jit(lambda values, batch: _purely(variables, values, function, batch)[0])
        return lambda batch: compiled(_values(variables), batch)

    def compile_chunk(self, function: Callable[..., None], state: Sequence[keras.Variable]) -> Callable:
        self._state = state

        def call(*arguments: Any) -> None:
            self._current = _values(state)
            function(*arguments)
            assign(state, self._current)

        return call

    def compile_step(self, function: Callable[..., None]) -> Callable:
        compiled = jax.jit(
            lambda values, *given: _purely(self._state, values, function, *given)[1], donate_argnums=0
        )

        def call(*arguments: Any) -> None:
            self._current = compiled(self._current, *arguments)

        return call

    def repeat(self, count: Tensor, body: Callable[[Tensor], None]) -> None:
        # Dispatch runs ahead of the device, and XLA's own loops slow convolutions many times over on a CPU.
        for index in range(int(count)):
            body(index)

    def gradients(self, function: Callable[[], tuple[Tensor, Any]], variables: Sequence) -> tuple[list, Any]:
        trained = {id(variable) for variable in variables}
        others = [variable for variable in self._state if id(variable) not in trained]
        fixed = _values(others)

        def pure(values: list) -> tuple[Tensor, Any]:
            (objective, extra), after = _purely([*variables, *others], values + fixed, function)
            return objective, (extra, after[len(values) :])

        gradients, (extra, after) = jax.grad(pure, has_aux=True)(_values(variables))
        assign(others, after)
        return gradients, extra


def _purely(variables: Sequence, values: list, function: Callable, *arguments: Any) -> tuple[Any, list]:
    """The result of `function` when `variables` hold `values`, and their values afterwards."""
    with keras.StatelessScope(list(zip(variables, values, strict=True)), collect_losses=True):
        return function(*arguments), _values(variables)


def _values(variables: Sequence[keras.Variable]) -> list:
    return [variable.value for variable in variables]
