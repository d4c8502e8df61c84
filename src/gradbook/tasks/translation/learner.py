"""Teacher forcing on batches of similar length, and beam search to answer."""

import functools
from collections.abc import Mapping

import keras
import numpy as np

from gradbook.data.prepared import Arrays, Prepared
from gradbook.features.sentences import SentencePairs
from gradbook.networks.translators import Recurrent, Transformer
from gradbook.nn.losses.tokens import masked_crossentropy
from gradbook.params import Params
from gradbook.tasks.learner import Learner
from gradbook.tasks.translation.decoding import Decoder
from gradbook.tasks.translation.recipe import network_shape
from gradbook.training.inference import sequence_lengths
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize
from gradbook.training.padding import trimmed
from gradbook.training.sampling import ByLength

MAPS = 4  # attention maps in the report
MAP_LENGTH = 12  # subwords that make a map easy to read


class TranslationLearner(Learner):
    def __init__(self, pairs: SentencePairs, params: Params) -> None:
        self._pairs, self._params = pairs, params
        self._decoder = functools.lru_cache(1)(Decoder)  # kept for the latest model, with its traces

    def network(self, train: Arrays) -> keras.Model:
        model, shape = self._params.model, network_shape(self._params)
        sizes = (len(self._pairs.subwords), shape.width, shape.units, shape.depth)
        if shape.architecture == "transformer":
            return Transformer.new(*sizes, shape.heads, model.dropout, model.activation).model()
        return Recurrent.new(*sizes, model.dropout, attends=shape.architecture == "attention").model()

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        settings = self._params.train

        def loss(batch: Batch) -> Loss:
            # Padding to a multiple would cost more here than setting kernels up for each length does.
            (source,), (target,) = (trimmed(batch[side], multiple=1) for side in ("source", "target"))
            logits = model({"source": source, "target": target}, training=True)
            return Loss(*masked_crossentropy(target, logits, target > 0, settings.label_smoothing))

        # By the longer side, in units of its usual length, so that both sides of a batch are nearly even.
        sides = [sequence_lengths(train[side]) for side in ("source", "target")]
        lengths = np.max([side / side.mean() for side in sides], axis=0)
        sampler = ByLength(lengths, settings.batch_size, pool=100)
        return minimize(model, loss, settings, len(lengths), sampler=sampler)

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return self._losses(model, arrays) | self._translations(model, arrays, self._params.model.beams)

    def monitor(self, model: keras.Model, dev: Arrays) -> dict[str, np.ndarray]:
        """Greedy search ranks epochs about as a beam does, at a fraction of the cost."""
        if self._params.evaluate.metric == "loss":
            return self._losses(model, dev)
        return self._losses(model, dev) | self._translations(model, dev, beams=1)

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """A greedy `translation`, and the geometric mean of its subwords' probabilities."""
        translation, scores = self._search(model, arrays["source"], beams=1, length_penalty=1.0)
        return {"translation": translation, "confidence": np.exp(scores)}

    def probed(self, model: keras.Model) -> None:
        return None  # statistics of its layers would count the padding

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        sources = prepared.arrays("dev")["source"]
        source = sources[np.argsort(abs(sequence_lengths(sources) - MAP_LENGTH), kind="stable")[:MAPS]]
        found = self._translations(model, {"source": source}, self._params.model.beams)
        weights = self._decoder(model).attention(source, found["translation"])
        return {} if weights is None else {"attention": {"source": source, **found, "weights": weights}}

    def _losses(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        if "target" not in arrays:
            return {}
        return {"loss": self._decoder(model).losses(arrays["source"], arrays["target"])}

    def _translations(self, model: keras.Model, arrays: Arrays, beams: int) -> dict[str, np.ndarray]:
        return {
            "translation": self._search(model, arrays["source"], beams, self._params.model.length_penalty)[0]
        }

    def _search(
        self, model: keras.Model, source: np.ndarray, beams: int, length_penalty: float
    ) -> tuple[np.ndarray, np.ndarray]:
        limits, width = self._pairs.longest_targets(source), self._pairs.target_length
        return self._decoder(model).translate(np.asarray(source), limits, width, beams, length_penalty)
