"""The half of tagging that needs no Keras."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gradbook.data.chunks import row_chunks
from gradbook.errors import GradbookError, suggestion
from gradbook.features.lexicon import UNKNOWN
from gradbook.features.pretrained_text import EncoderText
from gradbook.networks.catalog import SEQUENCE_ENCODERS
from gradbook.params.loading import with_changes
from gradbook.params.tagging import TaggingAugment
from gradbook.params.user_code import UserCode
from gradbook.tasks.keys import PARTS, SPLITTING, dotted, keys_of, refusal
from gradbook.tasks.network_keys import check_network
from gradbook.tasks.recipes import batch_size_for, epochs_for, patience_for, pretrained_encoder_recipe
from gradbook.tasks.tagging.preprocessing import SPELLING, TaggedWords, real_words, sentences_of
from gradbook.tasks.tagging.scores import scores_of, tally
from gradbook.tasks.tagging.sentences import SENTENCE, from_cell, pieces_of
from gradbook.tasks.tagging.spans import Spans, marks_spans
from gradbook.tasks.task import Scorer, Settings, Task

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner
    from gradbook.tasks.watching import Watched

WATCHED_TAGS = 50
USUAL_TAGGER = "bilstm"
TAGGERS = [name for name in SEQUENCE_ENCODERS if name != "average"]


class Tagging(Task):
    keys = (
        dotted("data", "target encoding text_length vocabulary")
        | dotted("model", "architecture embedding channels depth heads pretrained fine_tune fine_tune_rate")
        | dotted("train", "label_smoothing")
        | keys_of("augment", TaggingAugment)
        | (PARTS - {"model.normalization"})
        | SPLITTING
    )
    metrics: ClassVar = dict.fromkeys(("accuracy", "span_f1", "span_precision", "span_recall"), True) | {
        "loss": False
    }
    offers = Task.offers | {"export", "drift", "rescore"}
    most_scored = 20_000
    preprocessing: TaggedWords
    preprocessing_type = TaggedWords

    def __init__(self, preprocessing: TaggedWords) -> None:
        super().__init__(preprocessing)
        self.spans = Spans(preprocessing.tags) if marks_spans(preprocessing.tags) else None

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        from gradbook.tasks.tagging.reading import holds_tagged_files

        return holds_tagged_files(path)

    def suggest(self, params: Params, train: Examples) -> Settings:
        text, sentences = self.preprocessing.features[0], len(train)
        if isinstance(text, EncoderText):
            recipe = pretrained_encoder_recipe(params, text, sentences)
            del recipe["model.normalization"]
        else:
            recipe = {
                "model.architecture": USUAL_TAGGER,
                "model.dropout": 0.3,
                "augment.word_dropout": 1.0,
                "train.epochs": epochs_for(20, sentences, power=1 / 3, most=60),
                "train.batch_size": batch_size_for(0.3 * sentences**0.5, most=128),
                "train.learning_rate": 0.002
                if tagger_name(params) in ("rnn", "birnn", "transformer")
                else 0.006,
                "train.schedule": "linear",
                "train.weight_decay": 0.05,
                "train.label_smoothing": 0.05,
                "train.clip_norm": 1.0,
            }
        target = {"data.target": self.preprocessing.column} if self.preprocessing.column != "tag" else {}
        patience = patience_for(recipe["train.epochs"], sentences)
        return recipe | target | {"train.patience": patience, "evaluate.metric": self.metric(params)[0]}

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        from gradbook.tasks.by_column import listed

        words = self.preprocessing
        yield "target", f"{words.column} ({len(words.tags)} tags: {listed(words.tags)})"
        if self.spans:
            yield "spans", listed(self.spans.kinds)
        yield "text", f"sentences of up to {words.width} words"

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.tasks.tagging.reading import read_sentences

        return read_sentences(params)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        """Short sentences such as "Thanks" recur by nature. Copies leave train, but few words are no leak."""
        from gradbook.analysis.data_findings import SHARED
        from gradbook.tasks.tagging.reading import repeated_share

        return replace(super().split(examples, params), natural_repeats=repeated_share(examples) < SHARED)

    def validate(self, params: Params) -> None:
        super().validate(params)
        if (name := tagger_name(params)) not in TAGGERS:
            advice = suggestion(name, [*TAGGERS, "auto"])
            raise GradbookError(f'params.yaml: model.architecture "{name}" is no tagger. {advice}')
        if not self.preprocessing.encoder:
            params = with_changes(
                params, {"model.architecture": name} if params.model.architecture == "auto" else {}
            )
        elif params.augment.word_dropout:
            raise refusal("augment.word_dropout", "a pretrained encoder knows no unknown word")
        check_network(params, self.preprocessing.features[:1])

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.tagging.learner import TaggingLearner

        return TaggingLearner(self.preprocessing, params, tagger_name(params))

    def metric(self, params: Params) -> tuple[str, bool]:
        if params.evaluate.metric is None and self.spans:
            return "span_f1", True
        name, higher_is_better = super().metric(params)
        if name.startswith("span") and not self.spans:
            raise GradbookError(
                f"params.yaml: evaluate.metric is {name}, but these tags mark no spans, as O, B-PER and "
                "I-PER would. Set it to accuracy."
            )
        return name, higher_is_better

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        scores = scores_of(tally(arrays["tags"], predictions, self.spans))
        # Early stopping needs its metric from the first epoch, in which a tagger may well mark no span.
        return dict.fromkeys(["loss", "accuracy", self.metric(params)[0]], 0.0) | scores

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        tallies, name = tally(arrays["tags"], predictions, self.spans), self.metric(params)[0]
        return lambda rows: scores_of(tallies, rows).get(name, math.nan)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.tagging.diagnosing import TaggingDiagnostics

        return TaggingDiagnostics(self, params)

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """A row for each sentence, with lists of its `words`, their `prediction` and its `confidence`."""
        import pandas as pd

        longest, sentences = self.preprocessing.longest, sentences_of(examples)
        pieces = [piece for words in sentences for piece in pieces_of(words, longest)]
        # A power of two holds `infer`'s bucket whole. An encoder's room for subwords follows the width.
        needed = max([8, *map(len, pieces)])
        width = longest if self.preprocessing.encoder else min(1 << (needed - 1).bit_length(), longest)
        tags, confidence = [], []
        for rows in row_chunks(len(pieces), width * SPELLING) if pieces else ():
            answers = predict(self.preprocessing.encode_words(pieces[rows], width))
            tags += np.array(self.preprocessing.tags, object)[answers["tags"][answers["tags"] >= 0]].tolist()
            confidence += answers["confidence"][answers["tags"] >= 0].tolist()
        bounds = list(itertools.pairwise(np.cumsum([0, *map(len, sentences)])))
        return pd.DataFrame(
            {
                "words": list(map(from_cell, examples.column(SENTENCE))),
                "prediction": [tags[first:last] for first, last in bounds],
                "confidence": [confidence[first:last] for first, last in bounds],
            }
        )

    def answer_text(self, examples: Examples, answers: pd.DataFrame) -> str:
        tags, lines = iter(answers["prediction"]), []
        for document in examples.settings["documents"]:
            lines += document.lines(
                list(itertools.islice(tags, len(document.sentences))), self.preprocessing.column
            )
        return "".join(f"{line}\n" for line in lines)

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        from gradbook.analysis.drift import Signal
        from gradbook.tasks.watching import Watched

        real, confidence = real_words(arrays), predictions["confidence"]
        words = real.sum(axis=1)
        counts = {"mean confidence": confidence.sum(axis=1)}
        if self.preprocessing.encoder:  # unfamiliar words fall into many pieces
            counts["subwords in a word"] = np.count_nonzero(arrays["subwords"], axis=1) - 2
        else:
            counts["share of unknown words"] = (arrays["words"] == UNKNOWN).sum(axis=1)
        for at, tag in enumerate(self.preprocessing.tags[:WATCHED_TAGS]):
            counts[f"share tagged {tag}"] = (predictions["tags"] == at).sum(axis=1)
        signals = {name: Signal(count / np.where(words, words, np.nan)) for name, count in counts.items()}
        doubt = 1 - np.where(real, confidence, 1).min(axis=1)
        return Watched({"words in the sentence": Signal(words.astype(float)), **signals}, doubt)


def tagger_name(params: Params) -> str:
    name = UserCode.of(params.model.architecture).name
    return USUAL_TAGGER if name == "auto" else name
