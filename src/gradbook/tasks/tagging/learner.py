"""The half of tagging that needs Keras."""

from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.features.lexicon import UNKNOWN
from gradbook.networks.parts import Parts
from gradbook.networks.pretrained import with_slower_backbones
from gradbook.networks.tagger import tagger
from gradbook.nn.losses.tokens import masked_crossentropy
from gradbook.nn.replicas import draw_rows
from gradbook.params import Params
from gradbook.tasks.learner import Learner
from gradbook.tasks.tagging.preprocessing import TaggedWords, real_words
from gradbook.tasks.tagging.scores import answers_from
from gradbook.training.inference import forward, infer, sequence_lengths
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize
from gradbook.training.padding import trimmed
from gradbook.training.sampling import ByLength


class TaggingLearner(Learner):
    def __init__(self, words: TaggedWords, params: Params, architecture: str) -> None:
        self.words, self.params, self.architecture = words, params, architecture

    def network(self, train: Arrays) -> keras.Model:
        parts = Parts(self.params, count_rows(train))
        return tagger(self.words.features, len(self.words.tags), parts, self.architecture)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        settings, strength = self.params.train, self.params.augment.word_dropout
        forgetting = WordDropout(strength, train["words"]) if strength else None

        def loss(batch: Batch) -> Loss:
            if self.words.encoder:
                starts, tags = trimmed(batch["starts"], batch["tags"])
                inputs = {"subwords": trimmed(batch["subwords"])[0], "starts": starts}
            else:
                words = forgetting(batch["words"]) if forgetting else batch["words"]
                words, letters, tags = trimmed(words, batch["letters"], batch["tags"])
                inputs = {"words": words, "letters": letters}
            logits, tags = forward(model, inputs, training=True)["tags"], ops.cast(tags, "int32")
            total, count = masked_crossentropy(tags, logits, tags >= 0, settings.label_smoothing)
            hits = ops.sum(ops.cast(ops.equal(ops.argmax(logits, axis=-1), tags), "float32"))
            return Loss(total, count, tallies={"accuracy": (hits, count)})

        return minimize(
            model,
            loss,
            with_slower_backbones(model, self.params),
            count_rows(train),
            tallies=("accuracy",),
            layers=[forgetting] if forgetting else [],
            sampler=ByLength(sequence_lengths(train[self.words.features[0].name]), settings.batch_size),
        )

    def probed(self, model: keras.Model) -> keras.Model | None:
        return None if self.words.encoder else model

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """Logits are too many to keep, so they become answers a part at a time."""
        width, parts = arrays[self.words.features[0].name].shape[1], []
        order = np.argsort(real_words(arrays).sum(axis=1), kind="stable")  # so that a part fills its batches
        for rows in row_chunks(count_rows(arrays), width * len(self.words.tags)):
            part = take_rows(arrays, order[rows])
            real = real_words(part)
            parts.append(
                answers_from(infer(model, part)["tags"][:, : real.shape[1]][real], real, part.get("tags"))
            )
        return {name: np.concatenate([part[name] for part in parts])[np.argsort(order)] for name in parts[0]}


class WordDropout(keras.Layer):
    """Make a word that `train` has n times unknown with probability α / (α + n).

    Rare words then teach the network to go by spelling and context, as it must for new ones.

    Reference: Kiperwasser and Goldberg, TACL 2016.
    """

    def __init__(self, strength: float, train: np.ndarray) -> None:
        super().__init__(dtype="float32")
        counts = np.bincount(np.asarray(train).ravel())
        self.chances = (strength / (strength + counts)).astype("float32")
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, words: Tensor) -> Tensor:
        def draw(rows: Any) -> Tensor:
            return keras.random.uniform((rows, words.shape[1]), dtype="float32", seed=self.seed_generator)

        dropped = draw_rows(draw, ops.shape(words)[0]) < ops.take(self.chances, words)
        return ops.where(ops.logical_and(dropped, words > 0), UNKNOWN, words)
