"""The half of word vectors that needs no Keras."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.params.word_embedding import WordEmbeddingData, WordEmbeddingTrain
from gradbook.tasks.keys import dotted, keys_of
from gradbook.tasks.task import Scorer, Settings, Task
from gradbook.tasks.word_embedding.passages import LENGTH, WordPassages

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

logger = logging.getLogger(__name__)


class WordEmbedding(Task):
    """An example is a passage of 48 words. `loss` is in nats per pair of a word and its neighbour."""

    keys = (
        keys_of("data", WordEmbeddingData)
        | dotted("data", "encoding vocabulary")
        | dotted("model", "architecture embedding")
        | keys_of("train", WordEmbeddingTrain)
    )
    metrics: ClassVar = {"loss": False}
    offers = frozenset({"predict"})  # a word has many neighbours, so no batch can be fitted
    most_scored = 5000
    preprocessing: WordPassages
    preprocessing_type = WordPassages

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        examples = cls.read(params)
        least = 5 if len(examples) >= 5000 else 2 if len(examples) >= 200 else 1
        return examples, with_changes(
            params, {"data.min_word_count": least, "data.vocabulary": 300_000} | given
        )

    @classmethod
    def suggest_split(cls, examples: Examples, params: Params) -> Settings:
        """A passage holds hundreds of pairs, so few need be kept from training."""
        share = float(f"{min(0.1, max(250 / len(examples), min(0.005, 2000 / len(examples)))):.1g}")
        return {"split.dev": share, "split.test": share, "split.train_dev": 0.0}

    def suggest(self, params: Params, train: Examples) -> Settings:
        words = sum(self.preprocessing.counts)
        return {
            "model.architecture": "skip_gram",
            "model.embedding": 100 if words >= 1_000_000 else 50,
            "train.epochs": 2 if words >= 30_000_000 else 5 if words >= 1_000_000 else 10,
            "train.batch_size": int(np.clip(len(train) // 100, 2, 64)),
            "train.optimizer": "adagrad",
            "train.learning_rate": 0.2,
            "train.weight_decay": 0.0,
            "train.schedule": "linear",
            "train.warmup": 0.0,
            "train.patience": None,
            "train.precision": "float32",
            "train.window": params.train.window,
            "train.negative_samples": params.train.negative_samples,
            "train.subsampling": params.train.subsampling,
            "evaluate.metric": "loss",
        }

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        counts = self.preprocessing.counts
        yield "words", f"{len(counts):,} get a vector, from {sum(counts):,} occurrences in train"
        yield "example", f"a passage of {LENGTH} words"

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.data.corpus import read_corpus
        from gradbook.tasks.word_embedding.cutting import cut_into_passages

        return cut_into_passages(read_corpus(params))

    def validate(self, params: Params) -> None:
        super().validate(params)
        if params.model.architecture not in ("auto", "skip_gram"):
            raise GradbookError("params.yaml: model.architecture must be skip_gram for word vectors.")

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.word_embedding.learner import SkipGramLearner

        return SkipGramLearner(self.preprocessing, params)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.word_embedding.diagnosing import WordDiagnostics

        return WordDiagnostics(self.preprocessing, params)

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        loss = self.scorer(arrays, predictions, params)(np.arange(len(predictions["nats"])))
        if math.isnan(loss):
            raise GradbookError(
                "A split has no two neighbouring words with vectors, so it cannot be scored. Add text, "
                "lower data.min_word_count, or raise split.dev and split.test."
            )
        return {"loss": loss}

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        nats, pairs = predictions["nats"], predictions["pairs"]
        return lambda rows: float(nats[rows].sum() / (pairs[rows].sum() or math.nan))

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """A word asks for its neighbours, and three for an analogy. Any other line gets an empty answer."""
        import pandas as pd

        from gradbook.features.words import split_words

        asked = split_words(examples.column(next(iter(examples.inputs))).tolist())
        ids = np.split(self.preprocessing.ids(asked.flatten()), asked.offsets.to_numpy()[1:-1])
        known = np.array([len(each) in (1, 3) and each.all() for each in ids])
        if not known.all():
            logger.warning(
                f"{(~known).sum():,} line(s) get no answer, from {examples.origin(int(known.argmin()))}: "
                "each must be one word, or three for an analogy, and all must have vectors."
            )
        questions = np.array([np.resize(ids[row], 3) for row in np.flatnonzero(known)], int).reshape(-1, 3)
        found = predict({"question": questions})
        nearest = np.array(["", *self.preprocessing.words], object)[found["nearest"]]
        answers = {
            "prediction": nearest[:, 0],
            "similarity": found["similarity"][:, 0],
            "neighbours": [" ".join(words).strip() for words in nearest],
        }
        table = pd.DataFrame(answers, np.flatnonzero(known)).astype(
            {"prediction": "str", "neighbours": "str"}
        )
        return table.reindex(range(len(known))).fillna({"prediction": "", "neighbours": ""})
