"""Training, scoring and sampling a language model."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.errors import GradbookError
from gradbook.networks.language import language_network
from gradbook.nn.losses.tokens import masked_crossentropy, token_crossentropy
from gradbook.tasks.language_model.defaults import network_shape
from gradbook.tasks.language_model.sampling import continuations
from gradbook.tasks.learner import Learner, Order
from gradbook.training.engines import engine_type
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize

if TYPE_CHECKING:
    from gradbook.params import Params
    from gradbook.tasks.language_model.passages import Passages

SCORED_TOKENS = 2048  # at a time: few enough to stay in cache, and for a large vocabulary's logits to fit
SAMPLE_LENGTHS = {"character": 500, "subword": 150}
MOST_SAMPLED = 1_000_000
SHOWN_TEMPERATURES = (0.5, 1.0)


class LanguageLearner(Learner):
    def __init__(self, passages: Passages, params: Params) -> None:
        self._passages, self._params = passages, params
        self._scorers: weakref.WeakKeyDictionary[keras.Model, Callable] = weakref.WeakKeyDictionary()

    def network(self, train: Arrays) -> keras.Model:
        model = self._params.model
        return language_network(
            vocabulary=len(self._passages.vocabulary),
            ngrams=model.token_ngrams,
            dropout=model.dropout,
            activation=model.activation,
            **network_shape(model)._asdict(),
        )

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        length = self._passages.length
        # On a part of the passages, a moved window would train on text from the others.
        recuts = self._params.augment.recut and not self._params.train.examples

        def loss(batch: Batch) -> Loss:
            back = 0
            if recuts:  # by the same distance in all passages, so that each token is still predicted once
                epoch = ops.cast(objective.updates[0].optimizer.iterations, "int32") // steps
                back = epoch * (int(0.618 * length) | 1) % length
            window = _window(batch, 2 * length - back)
            targets = window[:, 1:]
            return Loss(*masked_crossentropy(targets, model(window[:, :-1], training=True), targets > 0))

        objective = minimize(model, loss, self._params.train, count_rows(train))
        steps = objective.sampler.steps(0)
        return objective

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """For each token of `target`: its `nats`, 0 at padding, and the `likeliest` token in its place."""
        if model not in self._scorers:
            score = functools.partial(self._score, weakref.proxy(model))
            self._scorers[model] = engine_type().inference(score, model.variables)
        count, size = count_rows(arrays), max(SCORED_TOKENS // self._passages.length, 1)
        # All batches have one size, so a passage's outputs are the same bytes whatever it is batched with.
        batches = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
        parts = [
            self._scorers[model]({name: np.asarray(arrays[name][rows]) for name in ("context", "target")})
            for rows in batches
        ]
        return {name: np.concatenate([np.asarray(part[name]) for part in parts])[:count] for name in parts[0]}

    def _score(self, model: keras.Model, batch: Batch) -> dict[str, Tensor]:
        """Each half of a passage ends a window, so every token follows at least half a window of text."""
        length, reserved = self._passages.length, self._passages.vocabulary.reserved
        nats, likeliest = [], []
        for first, stop in ((length, length + length // 2), (length + length // 2, 2 * length)):
            window, start = _window(batch, stop), _window_start(batch, stop)
            logits = model(window[:, :-1], training=False)
            places = ops.arange(first, stop, dtype="int32") - start - 1
            nats.append(ops.take_along_axis(token_crossentropy(window[:, 1:], logits), places, 1))
            likeliest.append(ops.take_along_axis(ops.argmax(logits[..., reserved:], -1), places, 1))
        return {
            "nats": ops.where(batch["target"] > 0, ops.concatenate(nats, 1), 0),
            "likeliest": ops.concatenate(likeliest, 1) + reserved,
        }

    def probed(self, model: keras.Model) -> None:
        """The probe would keep the logits of hundreds of passages at once."""
        return

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        temperatures = np.array(SHOWN_TEMPERATURES)
        length = SAMPLE_LENGTHS[self._passages.unit]
        tokens = continuations(model, self._passages, "", length, temperatures, seed=0)
        return {"samples": {"temperature": temperatures, "tokens": tokens}}

    def sample(self, model: keras.Model, order: Order) -> list[str]:
        if order.class_name is not None:
            raise GradbookError("A language model has no classes. Steer it with a prompt instead.")
        count, length = order.count or 1, order.length or SAMPLE_LENGTHS[self._passages.unit]
        if count * length > MOST_SAMPLED:
            raise GradbookError(
                f"{count:,} samples of {length:,} tokens are past the limit of {MOST_SAMPLED:,} tokens."
            )
        prompt = (order.prompt or "").encode(errors="replace").decode()
        temperatures = np.full(count, 0.8 if order.temperature is None else order.temperature)
        tokens = continuations(model, self._passages, prompt, length, temperatures, order.seed)
        return [prompt + self._passages.vocabulary.decode(ids) for ids in tokens]


def _window(batch: Batch, stop: Tensor) -> Tensor:
    """(batch, length + 1) tokens of `context` and `target` in a row: the inputs, and one more to predict."""
    tokens = ops.concatenate([batch["context"], batch["target"]], 1)
    steps = ops.arange(batch["target"].shape[1] + 1, dtype="int32")
    return ops.take_along_axis(tokens, _window_start(batch, stop) + steps, 1)


def _window_start(batch: Batch, stop: Tensor) -> Tensor:
    """(batch, 1). A window ends before `stop`, unless it would then begin with padding."""
    padding = ops.sum(ops.cast(ops.equal(batch["context"], 0), "int32"), 1, keepdims=True)
    return ops.maximum(padding, stop - batch["target"].shape[1] - 1)
