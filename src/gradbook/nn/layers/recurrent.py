"""A stack of recurrent layers that padding does not reach."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.nn.layers.dropout import Dropout

# cuDNN's kernels refuse an empty sequence, and XLA cannot compile them.
_CELLS: dict[str, tuple[type, dict[str, Any]]] = {
    "rnn": (keras.layers.SimpleRNN, {}),
    "gru": (keras.layers.GRU, {"use_cudnn": False}),
    "lstm": (keras.layers.LSTM, {"use_cudnn": False}),
}


@keras.saving.register_keras_serializable("gradbook")
class RecurrentStack(keras.Layer):
    """`depth` layers of Keras's `cell` (rnn, gru or lstm), with `dropout` between them.

        outputs, state = stack(x, keep, state)

        x        (batch, length, features)
        keep     (batch, length), false at padding; None keeps everything
        outputs  (batch, length, units), or twice as wide if `bidirectional`; zero at padding
        state    a list of (batch, units): by layer, then by direction, h and for an LSTM also c

    A padded step leaves the state as it was, so the forward state is that after the last real step and
    the backward pass starts there. `gradbook.reference` derives each cell's step.

    >>> outputs, state = RecurrentStack(3, "lstm", bidirectional=True)(ops.ones((2, 5, 4)))
    >>> tuple(outputs.shape), len(state)
    ((2, 5, 6), 4)

    References: Elman, 1990; Hochreiter and Schmidhuber, 1997; Cho et al., EMNLP 2014.
    """

    def __init__(
        self,
        units: int,
        cell: str = "lstm",
        depth: int = 1,
        bidirectional: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if cell not in _CELLS:
            raise ValueError(f"`cell` must be one of {tuple(_CELLS)}, but is {cell!r}.")
        self.units, self.cell, self.depth, self.bidirectional = units, cell, depth, bidirectional
        self.dropout = Dropout(dropout, dtype=self.dtype_policy)
        self._directions, self._states_each = 1 + bidirectional, 2 if cell == "lstm" else 1
        kind, options = _CELLS[cell]
        options = options | {"return_sequences": True, "return_state": True, "zero_output_for_mask": True}
        self.passes = [
            kind(units, go_backwards=bool(direction), dtype=self.dtype_policy, **options)
            for _ in range(depth)
            for direction in range(self._directions)
        ]
        for layer in self.passes:  # they heed a mask either way, but Keras 3.16 would warn that they do not
            layer.supports_masking = True

    def build(self, x_shape: Sequence[Any]) -> None:
        for position, layer in enumerate(self.passes):
            width = x_shape[-1] if position < self._directions else self._directions * self.units
            layer.build((None, None, width))

    def call(self, x: Any, keep: Any = None, state: Any = None, training: bool = False) -> tuple[Any, list]:
        final: list[Any] = []
        for first in range(0, len(self.passes), self._directions):
            x, outputs = self.dropout(x, training=training) if first else x, []
            for layer in self.passes[first : first + self._directions]:
                initial = None if state is None else list(state[len(final) :][: self._states_each])
                y, *last = layer(x, initial_state=initial, mask=keep, training=training)
                outputs.append(ops.flip(y, axis=1) if layer.go_backwards else y)
                final += last
            x = ops.concatenate(outputs, axis=-1)
        return x, final

    def last_outputs(self, state: Sequence[Any]) -> list:
        """Of a state, the top layer's h in each direction."""
        return list(state[:: self._states_each][-self._directions :])

    def zero_state(self, batch: Any) -> list:
        return [ops.zeros((batch, self.units), self.compute_dtype)] * (len(self.passes) * self._states_each)

    def compute_output_shape(self, x_shape: Sequence[Any]) -> tuple[Any, list]:
        states = [(x_shape[0], self.units)] * (len(self.passes) * self._states_each)
        return (*x_shape[:2], self._directions * self.units), states

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("units", "cell", "depth", "bidirectional")}
        return super().get_config() | own | {"dropout": self.dropout.rate}
