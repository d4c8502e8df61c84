"""Keras callbacks outside `fit`: calling their hooks, and saving their state."""

from collections.abc import Sequence
from typing import Any

import keras

from gradbook.training.checkpoints import is_plain

_BATCH_HOOKS = ("on_train_batch_begin", "on_train_batch_end", "on_batch_begin", "on_batch_end")


class Hooks:
    def __init__(
        self, callbacks: Sequence[keras.callbacks.Callback], model: keras.Model, **params: int
    ) -> None:
        self._callbacks = callbacks
        for callback in callbacks:
            callback.set_model(model)
            callback.set_params({"verbose": 0, **params})
        self.need_every_batch = any(
            getattr(getattr(callback, hook), "__func__", None) is not getattr(keras.callbacks.Callback, hook)
            for callback in callbacks
            for hook in _BATCH_HOOKS
        )

    def call(self, hook: str, *arguments: Any) -> None:
        for callback in self._callbacks:
            getattr(callback, hook)(*arguments)

    def state(self) -> list[dict[str, Any]]:
        """Every plain attribute, which lets any callback resume without knowing about checkpoints."""
        return [
            {name: value for name, value in vars(callback).items() if is_plain(value)}
            for callback in self._callbacks
        ]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for callback, attributes in zip(self._callbacks, state, strict=True):
            vars(callback).update(attributes)
