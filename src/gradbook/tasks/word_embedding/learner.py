"""Training word vectors, a few small matrix products and a sparse update at a step."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.data.word_vectors import write_word_vectors
from gradbook.nn.replicas import draw_rows
from gradbook.tasks.learner import Learner
from gradbook.tasks.word_embedding.pairs import SCORED_NEGATIVES, pair_weights, passage_losses
from gradbook.tasks.word_embedding.passages import LENGTH, USUAL_WIDTH, WordPassages
from gradbook.tasks.word_embedding.space import VECTORS_FILE, WordVectors
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize

if TYPE_CHECKING:
    from gradbook.params import Params

NEIGHBOURS = 10
SHOWN_WORDS = 16


class Draws(keras.Layer):
    """Which words of each passage are kept, as 0 or 1, and its `count` noise words."""

    def __init__(self, kept_shares: np.ndarray, noise_shares: np.ndarray, count: int) -> None:
        super().__init__(dtype="float32")
        self._kept_shares, self._edges = kept_shares, np.cumsum(noise_shares)[:-1].astype("float32")
        self.count = count
        self.generator = keras.random.SeedGenerator()

    def call(self, words: Tensor) -> tuple[Tensor, Tensor]:
        def draw(rows: Any) -> Tensor:
            return keras.random.uniform((rows, LENGTH + self.count), dtype="float32", seed=self.generator)

        draws = draw_rows(draw, ops.shape(words)[0])
        kept = draws[:, :LENGTH] < ops.take(self._kept_shares, words)
        noise = ops.searchsorted(self._edges, ops.reshape(draws[:, LENGTH:], (-1,)), side="right")
        return ops.cast(kept, "float32"), ops.reshape(ops.cast(noise, "int32"), (-1, self.count))


class SkipGramLearner(Learner):
    def __init__(self, passages: WordPassages, params: Params) -> None:
        self._passages, self._params = passages, params

    def network(self, train: Arrays) -> keras.Model:
        """Two tables: each word's vector, and its vector as another word's context."""
        width, size = self._params.model.embedding or USUAL_WIDTH, len(self._passages.words) + 1
        words = keras.Input((None,), dtype="int32", name="words")
        initializers = {
            "vectors": keras.initializers.RandomUniform(-1 / width, 1 / width),
            "contexts": "zeros",
        }
        tables = [keras.layers.Embedding(size, width, how, name=name) for name, how in initializers.items()]
        return keras.Model(words, [table(words) for table in tables], name="skip_gram")

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        settings, passages = self._params.train, self._passages
        noise_words = max(16, 3 * settings.negative_samples)
        draws = Draws(passages.kept_shares(settings.subsampling), passages.noise_shares, noise_words)
        signs = np.repeat(np.array([-1, 1], "float32"), [LENGTH, noise_words])

        def rows(name: str, ids: Tensor) -> Tensor:
            # Calling the layer would read, and so copy, the whole table.
            table = model.get_layer(name)
            return ops.cast(ops.take(table.embeddings.value, ids, axis=0), table.compute_dtype)

        def loss(batch: Batch) -> Loss:
            words = batch["words"]
            kept, noise = draws(words)
            real = pair_weights(ops, kept, ops.cast(batch["sentences"], "float32"), settings.window)
            pairs = ops.sum(real, 2, keepdims=True)  # of each word
            false = ops.tile(pairs * (settings.negative_samples / noise_words), (1, 1, noise_words))
            contexts = rows("contexts", ops.concatenate([words, noise], 1))
            logits = ops.cast(ops.einsum("bwd,bcd->bwc", rows("vectors", words), contexts), "float32")
            return Loss(
                ops.sum(ops.concatenate([real, false], 2) * ops.softplus(logits * signs)), ops.sum(pairs)
            )

        return minimize(model, loss, settings, count_rows(train), layers=[draws])

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """Passages' losses; or for a `question` of three ids, the `nearest` ids and their `similarity`."""
        if "question" in arrays:
            rows, similarity = self._space(model).nearest(arrays["question"] - 1, NEIGHBOURS)
            return {
                "nearest": np.where(np.isfinite(similarity), rows + 1, 0),
                "similarity": np.maximum(similarity, -1),
            }
        vectors, contexts = model.get_weights()
        # More noise words lower the best logit of every pair by the log of their number.
        shift = np.float32(np.log(self._params.train.negative_samples / SCORED_NEGATIVES))
        return passage_losses(
            self._passages, arrays, lambda words, others: vectors[words] @ contexts[others].mT + shift
        )

    def save_extras(self, model: keras.Model, folder: Path) -> None:
        write_word_vectors(folder / VECTORS_FILE, self._passages.words, self._space(model).vectors)

    def probed(self, model: keras.Model) -> None:
        return None

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        """The neighbours of words from the frequent to the rare."""
        size = len(self._passages.words)
        ids = np.unique(np.geomspace(max(size // 200, 1), size, SHOWN_WORDS).astype(int))
        return {"neighbours": {"word": ids, **self.infer(model, {"question": np.tile(ids[:, None], 3)})}}

    def _space(self, model: keras.Model) -> WordVectors:
        return WordVectors(self._passages.words, model.get_layer("vectors").get_weights()[0][1:])
