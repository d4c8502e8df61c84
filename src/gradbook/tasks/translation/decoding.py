"""Running a trained translator: the search for a translation, its loss, and where it looked.

As in `training.inference`, a sentence alone decides the shapes that it is computed in, so its
translation is the same whatever it is batched with.
"""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.features.sentences import END, START
from gradbook.networks.translators import Translator, one_step_late
from gradbook.nn.decoding import beam_search
from gradbook.nn.losses.tokens import token_crossentropy
from gradbook.training.inference import BUCKETS, sequence_lengths
from gradbook.training.open_shapes import for_any_size

HYPOTHESES = 64  # in a batch: with fewer the matrix products are slow, and with more many wait for the last
SOURCE_STEPS = 4096  # the same for long sentences, whose caches are large
SCORED_STEPS = 256  # each has a logit for every subword
SOURCE_BUCKETS = 16 << np.arange(20)  # few, since padding a source costs less than a half-empty batch


class Decoder:
    def __init__(self, model: keras.Model) -> None:
        self._translator = translator = Translator.of(model)

        def step(tokens: Any, position: Any, state: Any, parents: Any, memory: Any) -> Any:
            # Reordered here, the cache is copied once a step: the new token is written into the copy.
            state = keras.tree.map_structure(lambda tensor: ops.take(tensor, parents, axis=0), state)
            return translator.step(tokens, position, state, memory)

        self._begin = for_any_size(translator.begin, model.variables)
        self._step = for_any_size(step, model.variables)

    def losses(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Each target's cross-entropy, summed over its tokens."""
        found, lengths = (
            np.zeros(len(source), np.float32),
            np.maximum(*map(sequence_lengths, (source, target))),
        )
        for length, rows in _bucketed(lengths, BUCKETS):
            size = max(SCORED_STEPS // length, 1)
            for chosen in np.split(rows, range(size, len(rows), size)):
                given, wanted = (_padded(ids[chosen], size, length) for ids in (source, target))
                losses = ops.convert_to_numpy(token_crossentropy(wanted, self._forced(given, wanted)[0]))
                found[chosen] = np.where(wanted > 0, losses, 0).sum(1)[: len(chosen)]
        return found

    def translate(
        self, source: np.ndarray, limits: np.ndarray, width: int, beams: int, length_penalty: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """(rows, width) of ids, each row no longer than its limit, and each row's score in the search."""
        found, scores = np.zeros((len(source), width), np.int32), np.zeros(len(source))
        for length, rows in _bucketed(sequence_lengths(source), SOURCE_BUCKETS):
            size = max(min(HYPOTHESES, SOURCE_STEPS // length) // max(beams, 2), 1)
            for chosen in np.split(rows, range(size, len(rows), size)):
                ends = np.pad(limits[chosen], (0, size - len(chosen)))
                tokens, best = self._search(
                    _padded(source[chosen], size, length), ends, beams, length_penalty
                )
                found[chosen, : tokens.shape[1]], scores[chosen] = tokens[: len(chosen)], best[: len(chosen)]
        return found, scores

    def attention(self, source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """(rows, target steps, source steps): the weights as each target token is chosen."""
        weights = self._forced(source, target)[2]
        return None if weights is None else ops.convert_to_numpy(weights)

    def _search(
        self, source: np.ndarray, limits: np.ndarray, beams: int, length_penalty: float
    ) -> tuple[np.ndarray, np.ndarray]:
        memory, state = self._begin(source)
        rows = np.arange(len(source) * beams, dtype=np.int32)

        def step(tokens: np.ndarray, position: int, parents: Any) -> tuple[Any, np.ndarray]:
            """The search is given only the rows' numbers to reorder."""
            nonlocal state
            state = self._translator.with_room(state, int(BUCKETS[np.searchsorted(BUCKETS, position + 1)]))
            logits, state, _ = self._step(tokens[:, None], np.int32(position), state, parents, memory)
            return ops.squeeze(logits, 1), rows

        start = np.full(len(source), START)
        return beam_search(step, rows[: len(source)], start, END, limits, beams, length_penalty)

    def _forced(self, source: np.ndarray, target: np.ndarray) -> tuple[Any, Any, Any]:
        """All steps at once, with the true tokens fed in. It needs no trace beyond those of the search."""
        memory, state = self._begin(source)
        state, rows = (
            self._translator.with_room(state, target.shape[1]),
            np.arange(len(source), dtype=np.int32),
        )
        return self._step(one_step_late(target), np.int32(0), state, rows, memory)


def _bucketed(lengths: np.ndarray, buckets: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each length to pad to, and its rows, the shortest first, so that a batch ends at about one time."""
    order = np.argsort(lengths, kind="stable")
    padded = buckets[np.searchsorted(buckets, lengths[order])]
    return ((length, order[padded == length]) for length in np.unique(padded).tolist())


def _padded(ids: np.ndarray, size: int, length: int) -> np.ndarray:
    batch = np.zeros((size, length), np.int32)
    batch[: len(ids), : ids.shape[1]] = ids[:, :length]
    return batch
