"""Continuing a prompt a token at a time, with each layer's past in a cache."""

import functools
import logging

import keras
import numpy as np

from gradbook.features.characters import UNKNOWN
from gradbook.networks.language import cached_step, empty_cache
from gradbook.tasks.language_model.passages import Passages
from gradbook.training.open_shapes import for_any_size

logger = logging.getLogger(__name__)
BATCH = 64
FED_AT_ONCE = 64  # tokens that are known already, such as the prompt's


class Writer:
    def __init__(self, model: keras.Model, passages: Passages) -> None:
        self._model, self._passages = model, passages
        self._step = for_any_size(functools.partial(cached_step, model), model.variables)

    def continuations(self, prompt: str, length: int, temperatures: np.ndarray, seed: int) -> np.ndarray:
        """`length` tokens for each of `temperatures`. Each sample draws from a generator of its own."""
        passages = self._passages
        given = np.concatenate([passages.ids(passages.opening), passages.ids(prompt)])[-passages.length :]
        if passages.unit == "character" and (given == UNKNOWN).any():
            unknown = sorted(character for character in set(prompt) if passages.ids(character)[0] == UNKNOWN)
            logger.warning(
                f"The model has never seen these characters of the prompt: {''.join(unknown[:20])!r}"
            )

        tokens = np.tile(np.pad(given, (0, length)), (len(temperatures), 1))
        for first in range(0, len(tokens), BATCH):
            rows = slice(first, first + BATCH)
            generators = [np.random.default_rng([seed, number]) for number in range(len(tokens))[rows]]
            self._fill(tokens[rows], len(given), temperatures[rows, None], generators)
        return tokens[:, len(given) :]

    def _fill(self, tokens: np.ndarray, given: int, heat: np.ndarray, generators: list) -> None:
        """When the window is full, its later half starts the next one, as in scoring."""
        window, reserved = self._passages.length, self._passages.vocabulary.reserved
        start, fed, cache = 0, 0, empty_cache(self._model, len(tokens), window)
        for at in range(given, tokens.shape[1]):
            if at - start > window:
                start = fed = at - window // 2
                cache = empty_cache(self._model, len(tokens), window)
            for place in range(fed, at, FED_AT_ONCE):
                known = tokens[:, place : min(place + FED_AT_ONCE, at)]
                logits, cache = self._step(known, cache, np.int32(place - start))
            # The largest of z + T·Gumbel noise is a draw from softmax(z / T), also as T goes to 0.
            scores = np.asarray(logits)[:, reserved:]
            noise = np.stack([generator.gumbel(size=scores.shape[1]) for generator in generators])
            tokens[:, at], fed = reserved + (scores + heat * noise).argmax(1), at
