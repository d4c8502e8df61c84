"""Running a trained translator: the search for a translation, its loss, and where it looked.

As in `training.inference`, a sentence alone decides the shapes that it is computed in, so its
translation is the same whatever it is batched with.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays
from gradbook.features.sentences import END, START
from gradbook.networks.translators import Translator, one_step_late
from gradbook.nn.decoding import beam_search
from gradbook.nn.losses.tokens import token_crossentropy
from gradbook.training.engines import engine_type
from gradbook.training.inference import BUCKETS, infer, sequence_lengths

HYPOTHESES = 128  # in a batch: enough rows for the matrix products to run at full speed
SOURCE_STEPS = 3072  # the same for long sentences, whose caches are large


class _SentenceLoss(keras.Layer):
    def call(self, target: Any, logits: Any) -> Any:
        return ops.sum(ops.where(target > 0, token_crossentropy(target, logits), 0), axis=1)

    def compute_output_shape(self, target_shape: Any) -> Any:
        return target_shape[:1]


class Decoder:
    def __init__(self, model: keras.Model) -> None:
        self._translator = translator = Translator.of(model)
        self._begin = _compiled(translator.begin, model)
        self._step = _compiled(translator.step, model)
        self._scorer = keras.Model(
            model.input, {"loss": _SentenceLoss()(model.input["target"], model.output)}
        )

    def losses(self, arrays: Arrays) -> np.ndarray:
        """Each target's cross-entropy, summed over its tokens."""
        return infer(self._scorer, arrays)["loss"]

    def translate(
        self, source: np.ndarray, limits: np.ndarray, width: int, beams: int, length_penalty: float
    ) -> np.ndarray:
        """(rows, width) of ids, each row no longer than its limit."""
        found = np.zeros((len(source), width), np.int32)
        buckets = BUCKETS[np.searchsorted(BUCKETS, sequence_lengths(source))]
        for length in np.unique(buckets).tolist():
            size = max(min(HYPOTHESES, SOURCE_STEPS // length) // beams, 1)
            rows = np.flatnonzero(buckets == length)
            rows = rows[np.argsort(limits[rows], kind="stable")]  # so that a batch ends at about one time
            for start in range(0, len(rows), size):
                chosen = rows[start : start + size]
                batch, ends = np.zeros((size, length), np.int32), np.zeros(size, int)
                batch[: len(chosen), : source.shape[1]] = source[chosen, :length]
                ends[: len(chosen)] = limits[chosen]
                tokens = self._search(batch, ends, beams, length_penalty)
                found[chosen, : tokens.shape[1]] = tokens[: len(chosen)]
        return found

    def _search(
        self, source: np.ndarray, limits: np.ndarray, beams: int, length_penalty: float
    ) -> np.ndarray:
        memory, first_state = self._begin(source)

        def step(tokens: np.ndarray, position: int, state: Any) -> tuple[Any, Any]:
            state = self._translator.with_room(state, int(BUCKETS[np.searchsorted(BUCKETS, position + 1)]))
            logits, state, _ = self._step(tokens[:, None], np.int32(position), state, memory)
            return ops.squeeze(logits, 1), state

        return beam_search(
            step, first_state, np.full(len(source), START), END, limits, beams, length_penalty
        )[0]

    def attention(self, source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """(rows, target steps, source steps): the weights as each target token is chosen."""
        memory, state = self._begin(source)
        state = self._translator.with_room(state, target.shape[1])
        weights = self._step(one_step_late(target), np.int32(0), state, memory)[2]
        return None if weights is None else ops.convert_to_numpy(weights)


def _compiled(function: Callable, model: keras.Model) -> Callable:
    """Traced on its first call, for any sizes but the widths of vectors."""
    compiled = None

    def open_shape(tensor: Any) -> tuple:
        is_float = keras.backend.is_float_dtype(tensor.dtype)
        return (*[None] * (len(tensor.shape) - is_float), *[tensor.shape[-1] for _ in range(is_float)])

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            shapes = keras.tree.map_structure(open_shape, arguments)
            compiled = engine_type().inference(lambda given: function(*given), model.variables, shapes)
        return compiled(arguments)

    return call
