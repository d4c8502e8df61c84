"""Baselines from counts, remedies and the report's table of neighbours, for word vectors."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from scipy import sparse

from gradbook.analysis.ladder import Measure
from gradbook.analysis.remedies import Remedies, Remedy
from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.params import Params
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.panels import Panel, Table
from gradbook.tasks.word_embedding.pairs import SCORED_NEGATIVES, passage_losses, scored_weights
from gradbook.tasks.word_embedding.passages import USUAL_WIDTH, WordPassages

COUNTED_PASSAGES = 125_000
CHUNK = 8192
PRIOR_PAIRS = 300  # a word's counts weigh as much as the frequencies once it is in this many pairs


@dataclass(frozen=True)
class WordRemedies(Remedies):
    width: int = USUAL_WIDTH

    def for_bias(self) -> Remedy:
        train = self.params.train
        if train.learning_rate < self.usual_rate / 3:
            return "Raise the learning rate.", {"train.learning_rate": self.usual_rate}
        changes = {"model.embedding": max(2 * self.width, 50), "train.epochs": 2 * train.epochs}
        return "Use wider vectors and train for longer.", changes

    def for_variance(self, can_pick_epoch: bool = True) -> Remedy:
        if self.params.train.examples:
            return super().for_variance()
        changes = {
            "model.embedding": max(self.width // 2, 1),
            "train.epochs": -(-self.params.train.epochs // 2),
        }
        return "Use narrower vectors and fewer epochs. More text is the surest cure.", changes


class WordDiagnostics(Diagnostics):
    measure = Measure("loss", is_rate=False)
    baseline_names = MappingProxyType(
        {"frequencies": "word frequencies", "counts": "smoothed counts of pairs"}
    )

    def __init__(self, passages: WordPassages, params: Params) -> None:
        self._passages, self._params = passages, params

    @property
    def remedies(self) -> Remedies:
        return WordRemedies(self._params, (), (), width=self._params.model.embedding or USUAL_WIDTH)

    def study(self, prepared: Prepared) -> Stored:
        """A model of P(context | word) tells real pairs from noise by log P(context | word) / k·P(noise)."""
        counts = self._pair_counts(prepared.arrays("train"))
        totals = counts.sum(1)
        frequencies = (totals + 0.1) / (totals + 0.1).sum()
        noise = SCORED_NEGATIVES * np.maximum(self._passages.noise_shares, 1e-30)

        def by_frequency(words: np.ndarray, contexts: np.ndarray) -> np.ndarray:
            return np.log(frequencies / noise)[contexts][:, None, :]

        def by_counts(words: np.ndarray, contexts: np.ndarray) -> np.ndarray:
            word, context = np.broadcast_arrays(words[:, :, None], contexts[:, None, :])
            seen = counts[word.ravel(), context.ravel()].reshape(word.shape)
            chance = (seen + PRIOR_PAIRS * frequencies[context]) / (totals[word] + PRIOR_PAIRS)
            return np.log(chance / noise[context])

        dev, models = prepared.arrays("dev"), {"frequencies": by_frequency, "counts": by_counts}
        arrays = {name: passage_losses(self._passages, dev, logits) for name, logits in models.items()}
        return Stored(prepared.summary["fingerprint"], arrays=dict(arrays))

    def _pair_counts(self, train: Arrays) -> sparse.csr_array:
        size, rows = len(self._passages.words) + 1, fixed_sample(count_rows(train), COUNTED_PASSAGES)
        counts = sparse.csr_array((size, size), dtype=np.float32)
        for start in range(0, len(rows), CHUNK):
            words, sentences = (train[name][rows[start : start + CHUNK]] for name in ("words", "sentences"))
            weights = np.triu(scored_weights(self._passages, words, sentences))
            passage, first, second = found = np.nonzero(weights)
            pairs = (words[passage, first], words[passage, second])
            counts += sparse.csr_array((weights[found], pairs), shape=counts.shape)
        return counts + counts.T

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        shown, words = evaluation.arrays["neighbours"], ["", *self._passages.words]
        rows = [
            (
                words[word],
                f"{self._passages.counts[word - 1]:,}",
                ", ".join(words[at] for at in nearest[:8] if at),
            )
            for word, nearest in zip(shown["word"], shown["nearest"], strict=True)
        ]
        text = "The nearest words by cosine, from frequent words to the rarest that have a vector."
        return [Panel("Neighbours", text, [Table(("word", "times in train", "neighbours"), rows)])]
