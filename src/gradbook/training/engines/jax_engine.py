"""Steps under `jax.jit`, on one device.

The step assigns to Keras variables. JAX wants pure functions, so each transformation here passes the
variables' values in, lets a `StatelessScope` catch the assignments, and passes the new values out.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import keras
import numpy as np

from gradbook.errors import GradbookError
from gradbook.training.engines.engine import Engine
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
        self._sizes: tuple[int, ...] = ()

    @staticmethod
    def gpus() -> list[tuple[str, float]]:
        devices = [device for device in jax.devices() if device.platform == "gpu"]
        return [(device.device_kind, float(getattr(device, "compute_capability", 0))) for device in devices]

    @staticmethod
    def inference(function: Callable, variables: Sequence[keras.Variable]) -> Callable:
        compiled = jax.jit(lambda values, batch: _purely(variables, values, function, batch)[0])
        return lambda batch: compiled(_values(variables), batch)

    def compile(self, function: Callable, state: Sequence[keras.Variable]) -> Callable:
        self._state = state

        def pure(values: list, sizes: tuple[int, ...], *arguments: Any) -> list:
            self._sizes = sizes
            return _purely(state, values, function, *arguments)[1]

        compiled = jax.jit(pure, static_argnums=1, donate_argnums=0)

        def call(data: Any, rows: Tensor, bounds: np.ndarray, *counts: Any) -> None:
            sizes = tuple(np.unique(np.diff(bounds)).tolist())  # shapes are static in JAX
            _assign(state, compiled(_values(state), sizes, data, rows, bounds, *counts))

        return call

    def repeat(self, count: Tensor, body: Callable[[Tensor], None]) -> None:
        def advance(index: Tensor, values: list) -> list:
            return _purely(self._state, values, body, index)[1]

        _assign(self._state, jax.lax.fori_loop(0, count, advance, _values(self._state)))

    def gradients(self, function: Callable[[], tuple[Tensor, Any]], variables: Sequence) -> tuple[list, Any]:
        trained = {id(variable) for variable in variables}
        others = [variable for variable in self._state if id(variable) not in trained]
        fixed = _values(others)

        def pure(values: list) -> tuple[Tensor, Any]:
            (objective, extra), after = _purely([*variables, *others], values + fixed, function)
            return objective, (extra, after[len(values) :])

        gradients, (extra, after) = jax.grad(pure, has_aux=True)(_values(variables))
        _assign(others, after)
        return gradients, extra

    def with_rows(self, rows: Tensor, start: Tensor, stop: Tensor, use: Callable[[Tensor], None]) -> None:
        def of_size(size: int) -> Callable[[list], list]:
            batch = jax.lax.dynamic_slice_in_dim(rows, start, size)
            return lambda values: _purely(self._state, values, use, batch)[1]

        which = jax.numpy.searchsorted(np.array(self._sizes), stop - start, method="compare_all")
        _assign(self._state, jax.lax.switch(which, [of_size(n) for n in self._sizes], _values(self._state)))


def _purely(variables: Sequence, values: list, function: Callable, *arguments: Any) -> tuple[Any, list]:
    """The result of `function` when `variables` hold `values`, and their values afterwards."""
    with keras.StatelessScope(list(zip(variables, values, strict=True)), collect_losses=True):
        return function(*arguments), _values(variables)


def _values(variables: Sequence[keras.Variable]) -> list:
    return [variable.value for variable in variables]


def _assign(variables: Sequence[keras.Variable], values: list) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
