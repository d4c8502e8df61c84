"""Translation's data, scores and answers."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.features.sentences import END, SentencePairs
from gradbook.params.loading import with_changes
from gradbook.params.translation import TranslationData, TranslationModel
from gradbook.tasks.keys import dotted, keys_of
from gradbook.tasks.task import Scorer, Settings, Task
from gradbook.tasks.translation.scores import CorpusScore, corpus_score

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner
    from gradbook.tasks.watching import Watched

logger = logging.getLogger(__name__)

HELD_OUT_PAIRS = {"split.dev": 1500, "split.test": 2000, "split.train_dev": 500}  # each must be translated
CHUNK_SENTENCES = 20_000


class Translation(Task):
    """Predictions hold each row's `translation` as ids, and its `loss` summed over the true target."""

    preprocessing: SentencePairs
    preprocessing_type = SentencePairs
    keys = (
        keys_of("data", TranslationData)
        | keys_of("model", TranslationModel)
        | dotted("data", "target production encoding delimiter header sheet text_length vocabulary")
        | dotted("split", "stable production_train")
        | dotted("model", "architecture embedding units depth heads activation dropout")
        | dotted("train", "label_smoothing")
    )
    metrics: ClassVar = {"bleu": True, "chrf": True, "loss": False}
    offers = Task.offers | {"drift", "rescore"}
    logged = ("loss", "bleu", "chrf")
    most_scored = 500

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        """A folder with files such as train.de and train.en."""
        names = [file.name for file in path.glob("train.*")] if path.is_dir() else []
        return (
            sum(bool(re.fullmatch(r"train\.(?!gz|pq|pt)([a-z]{2}|src|tgt)(\.gz)?", name)) for name in names)
            > 1
        )

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        from gradbook.tasks.translation.recipe import vocabulary_for

        examples = cls.read(params)
        source, target = examples.settings["sides"]
        inferred = {
            "data.translate_from": source,
            "data.target": target,
            "data.vocabulary": vocabulary_for(examples),
        }
        return examples, with_changes(params, {key: inferred[key] for key in inferred if key not in given})

    @classmethod
    def suggest_split(cls, examples: Examples, params: Params) -> Settings:
        settings = super().suggest_split(examples, params)
        most = {key: float(f"{count / len(examples):.1g}") for key, count in HELD_OUT_PAIRS.items()}
        return settings | {key: min(settings[key], share) for key, share in most.items()}

    def suggest(self, params: Params, train: Examples) -> Settings:
        from gradbook.tasks.translation.recipe import recipe

        settings = recipe(self.preprocessing, train)
        if params.train.optimizer not in ("adam", "adamw"):
            del settings["train.optimizer_options"]
        return settings

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        pairs = self.preprocessing
        yield "direction", "{} to {} (--target names the side to write)".format(*pairs.settings["sides"])
        lengths = (
            f"up to {pairs.source_length - 1} in a sentence and {pairs.target_length - 1} in a translation"
        )
        yield "subwords", f"{len(pairs.subwords):,} for both sides, {lengths}"
        yield "bleu", f"sacreBLEU, with the tokenizer {pairs.bleu_tokenizer}"

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.data.sentence_pairs import read_sentence_pairs

        return read_sentence_pairs(params.data)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        """Held-out rows also keep their whole `reference`, since `target` may be cut short."""
        splits = super().split(examples, params)
        for name, part in splits.parts.items():
            if name != "train":
                texts = [text.encode() for text in part.examples.column("translation")]
                splits.parts[name] = replace(part, arrays=part.arrays | {"reference": np.array(texts, "S")})
        return splits

    def validate(self, params: Params) -> None:
        from gradbook.tasks.translation.recipe import network_shape

        super().validate(params)
        network_shape(params)

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.translation.learner import TranslationLearner

        return TranslationLearner(self.preprocessing, params)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.translation.diagnosing import TranslationDiagnostics

        return TranslationDiagnostics(self, params)

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        scores = {name: self._scorer(name, arrays, predictions)(slice(None)) for name in self.metrics}
        return {name: score for name, score in scores.items() if not math.isnan(score)}

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        return self._scorer(self.metric(params)[0], arrays, predictions)

    def _scorer(self, name: str, arrays: Arrays, predictions: Arrays) -> Callable[[Any], float]:
        if ("loss" if name == "loss" else "translation") not in predictions:
            return lambda rows: math.nan
        if name != "loss":
            return self.corpus_score(name, arrays, predictions)
        losses, tokens = predictions["loss"].astype(float), np.count_nonzero(arrays["target"], axis=1)
        return lambda rows: float(losses[rows].sum() / tokens[rows].sum())

    def corpus_score(self, name: str, arrays: Arrays, predictions: Arrays) -> CorpusScore:
        pairs = self.preprocessing
        translations = tuple(pairs.texts(predictions["translation"]))
        return corpus_score(name, translations, tuple(self.references(arrays)), pairs.bleu_tokenizer)

    def references(self, arrays: Arrays) -> list[str]:
        if "reference" not in arrays:
            return self.preprocessing.texts(arrays["target"])
        return [text.decode() for text in arrays["reference"]]

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """An empty line gets an empty answer. One that is too long is translated in pieces."""
        import pandas as pd

        pairs = self.preprocessing
        lines = [
            [*pairs.pieces(text.strip())] if text.strip() else [] for text in examples.column("sentence")
        ]
        if cut := [row for row, pieces in enumerate(lines) if len(pieces) > 1]:
            logger.warning(
                f"{len(cut):,} line(s) have more than {pairs.source_length - 1} subwords, and were "
                f"translated in pieces, such as {examples.origin(cut[0])}."
            )
        distinct = list(dict.fromkeys(piece for pieces in lines for piece in pieces))
        translated: dict[str, str] = {}
        for start in range(0, len(distinct), CHUNK_SENTENCES):
            chunk = distinct[start : start + CHUNK_SENTENCES]
            found = predict({"source": pairs.ids(chunk, pairs.source_length)})["translation"]
            translated.update(zip(chunk, pairs.texts(found), strict=True))
        answers = [pairs.joined([translated[piece] for piece in pieces]) for pieces in lines]
        return pd.DataFrame({"prediction": answers}, dtype="str")

    def answer_text(self, examples: Examples, answers: pd.DataFrame) -> str:
        return "".join(f"{line}\n" for line in answers["prediction"])

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        from gradbook.analysis.drift import Signal
        from gradbook.tasks.watching import Watched

        read, written = ((ids > END).sum(1) for ids in (arrays["source"], predictions["translation"]))
        divisor = np.where(read, read, np.nan)
        characters = np.array([len(text) for text in self.preprocessing.texts(arrays["source"])])
        signals = {
            "subwords in the sentence": read.astype(float),
            "characters in a subword": characters / divisor,  # unfamiliar words fall into short pieces
            "subwords written for each one read": written / divisor,
            "confidence in the translation": predictions["confidence"],
        }
        return Watched(
            {name: Signal(values) for name, values in signals.items()}, 1 - predictions["confidence"]
        )
