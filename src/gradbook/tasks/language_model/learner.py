"""Training, scoring and sampling a language model."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.errors import GradbookError
from gradbook.networks.language import language_network
from gradbook.nn.losses.tokens import masked_crossentropy
from gradbook.tasks.language_model.defaults import network_shape
from gradbook.tasks.language_model.sampling import Writer
from gradbook.tasks.language_model.scoring import TokenScorer
from gradbook.tasks.learner import Learner, Order
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize

if TYPE_CHECKING:
    from gradbook.params import Params
    from gradbook.tasks.language_model.passages import Passages

SAMPLE_LENGTHS = {"character": 500, "subword": 150}
MOST_SAMPLED = 1_000_000
SHOWN_TEMPERATURES = (0.5, 1.0)


class LanguageLearner(Learner):
    def __init__(self, passages: Passages, params: Params) -> None:
        self._passages, self._params = passages, params
        # Kept for the latest model, with their traces.
        self._scorer = functools.lru_cache(1)(lambda model: TokenScorer(model, passages.vocabulary.reserved))
        self._writer = functools.lru_cache(1)(lambda model: Writer(model, passages))

    def network(self, train: Arrays) -> keras.Model:
        model = self._params.model
        return language_network(
            vocabulary=len(self._passages.vocabulary),
            ngrams=model.token_ngrams,
            dropout=model.dropout,
            activation=model.activation,
            **network_shape(self._params)._asdict(),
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
        return self._scorer(model)(arrays)

    def probed(self, model: keras.Model) -> None:
        """The probe would keep the logits of hundreds of passages at once."""
        return

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        temperatures = np.array(SHOWN_TEMPERATURES)
        length = SAMPLE_LENGTHS[self._passages.unit]
        tokens = self._writer(model).continuations("", length, temperatures, seed=0)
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
        tokens = self._writer(model).continuations(prompt, length, temperatures, order.seed)
        return [prompt + self._passages.vocabulary.decode(ids) for ids in tokens]


def _window(batch: Batch, stop: Tensor) -> Tensor:
    """(batch, length + 1) tokens of `context` and `target` in a row: the inputs, and one more to predict.

    They end before `stop`, unless they would then begin with padding.
    """
    tokens, size = ops.concatenate([batch["context"], batch["target"]], 1), batch["target"].shape[1] + 1
    padding = ops.sum(ops.cast(ops.equal(batch["context"], 0), "int32"), 1, keepdims=True)
    return ops.take_along_axis(tokens, ops.maximum(padding, stop - size) + ops.arange(size, dtype="int32"), 1)
