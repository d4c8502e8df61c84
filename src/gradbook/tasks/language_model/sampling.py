"""Continuing a prompt a token at a time, with each layer's past in a cache."""

import logging

import keras
import numpy as np

from gradbook.features.characters import UNKNOWN
from gradbook.networks.language import cached_step, empty_cache
from gradbook.tasks.language_model.passages import Passages
from gradbook.training.engines import engine_type

logger = logging.getLogger(__name__)
BATCH = 64


def continuations(
    model: keras.Model, passages: Passages, prompt: str, length: int, temperatures: np.ndarray, seed: int
) -> np.ndarray:
    """`length` tokens for each of `temperatures`. Each sample draws from a generator of its own.

    When the window is full, its later half starts the next one, as in scoring.
    """
    window, reserved = passages.length, passages.vocabulary.reserved
    given = np.concatenate([passages.ids(passages.opening), passages.ids(prompt)])[-window:]
    if passages.unit == "character" and (given == UNKNOWN).any():
        unknown = sorted(character for character in set(prompt) if passages.ids(character)[0] == UNKNOWN)
        logger.warning(f"The model has never seen these characters of the prompt: {''.join(unknown[:20])!r}")

    size = min(len(temperatures), BATCH)
    step = engine_type().inference(lambda state: cached_step(model, **state), model.variables)
    samples = []
    for numbers in np.arange(len(temperatures) + -len(temperatures) % size).reshape(-1, size):
        generators = [np.random.default_rng([seed, number]) for number in numbers]
        heat = temperatures[np.minimum(numbers, len(temperatures) - 1), None]
        tokens = np.tile(np.pad(given, (0, length)), (size, 1))
        start, fed, cache = 0, 0, empty_cache(model, size, window)
        for at in range(len(given), len(given) + length):
            if at - start > window:
                start = fed = at - window // 2
                cache = empty_cache(model, size, window)
            for place in range(fed, at):
                state = {"tokens": tokens[:, place], "cache": cache, "position": np.int32(place - start)}
                logits, cache = step(state)
            # The largest of z + T·Gumbel noise is a draw from softmax(z / T), also as T goes to 0.
            scores = np.asarray(logits)[:, reserved:]
            noise = np.stack([generator.gumbel(size=scores.shape[1]) for generator in generators])
            tokens[:, at], fed = reserved + (scores + heat * noise).argmax(1), at
        samples.append(tokens[:, len(given) :])
    return np.concatenate(samples)[: len(temperatures)]
