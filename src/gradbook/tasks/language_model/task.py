"""The half of a language model that needs no Keras."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gradbook.params.loading import with_changes
from gradbook.tasks.keys import dotted
from gradbook.tasks.language_model import defaults
from gradbook.tasks.language_model.passages import Passages
from gradbook.tasks.task import Scorer, Settings, Task

if TYPE_CHECKING:
    import pandas as pd

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner

ANSWERED_TEXTS = 1000  # at a time
LARGEST_EXPONENT = 700  # the perplexity of a diverged network is still a number


class LanguageModel(Task):
    """An example is a passage. `loss` is in nats per token, and `perplexity` is its exponential."""

    keys = (
        dotted("data", "encoding token_kind text_length vocabulary")
        | dotted("augment", "recut")
        | dotted("model", "architecture embedding depth heads units token_ngrams dropout activation")
    )
    metrics: ClassVar = {"loss": False, "perplexity": False}
    offers = Task.offers | {"sample"}
    logged = ("loss", "perplexity")
    most_scored = 1000
    preprocessing: Passages
    preprocessing_type = Passages

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        files = cls.read(params)
        return files, with_changes(
            params, defaults.reading_settings(_characters(files), params, given) | given
        )

    @classmethod
    def suggest_split(cls, examples: Examples, params: Params) -> Settings:
        return defaults.split_settings(_characters(examples))

    def suggest(self, params: Params, train: Examples) -> Settings:
        return defaults.training_settings(len(train), self.preprocessing.length, params)

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        vocabulary, unit = self.preprocessing.vocabulary, self.preprocessing.unit
        yield "tokens", f"{len(vocabulary) - vocabulary.reserved:,} different {unit}s"
        yield "example", f"a passage of {self.preprocessing.length} {unit}s"

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.data.corpus import read_corpus

        return read_corpus(params)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        from gradbook.tasks.language_model.splitting import split_text

        return split_text(examples, params)

    def validate(self, params: Params) -> None:
        super().validate(params)
        defaults.network_shape(params)

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.language_model.learner import LanguageLearner

        return LanguageLearner(self.preprocessing, params)

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.language_model.diagnosing import LanguageDiagnostics

        return LanguageDiagnostics(self.preprocessing, params)

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        return _scores(*(float(each.sum()) for each in nats_and_tokens(arrays, predictions)))

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        (nats, tokens), name = nats_and_tokens(arrays, predictions), self.metric(params)[0]
        return lambda rows: _scores(nats[rows].sum(), tokens[rows].sum())[name]

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """The likeliest next token as `prediction`, and the text's `tokens`, `loss` and `perplexity`."""
        import pandas as pd

        passages, answers = self.preprocessing, []
        texts = examples.column(next(iter(examples.inputs))).tolist()
        for start in range(0, len(texts), ANSWERED_TEXTS):
            # One more token, which is not scored, asks what would come next.
            ids = [passages.ids(text) for text in texts[start : start + ANSWERED_TEXTS]]
            arrays = passages.arrays(passages.cut(np.append(each, np.int32(1)) for each in ids))
            predictions, ends = predict(arrays), np.cumsum([len(each) + 1 for each in ids])[:-1]
            real = arrays["target"] > 0
            by_text = (np.split(predictions[name][real], ends) for name in ("nats", "likeliest"))
            for nats, likeliest in zip(*by_text, strict=True):
                tokens = len(nats) - 1
                scores = _scores(nats[:-1].sum(dtype=float), tokens) if tokens else {}
                answers.append(
                    {"prediction": passages.vocabulary.decode(likeliest[-1:]), "tokens": tokens} | scores
                )
        return pd.DataFrame(answers, columns=["prediction", "tokens", "loss", "perplexity"])

    def answer_text(self, examples: Examples, answers: pd.DataFrame) -> str:
        """A line end among the predictions is printed as an escape, so that each answer takes one line."""
        escaped = [text if text.isprintable() else repr(text)[1:-1] for text in answers["prediction"]]
        return super().answer_text(examples, answers.assign(prediction=escaped))


def nats_and_tokens(arrays: Arrays, predictions: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Of each passage."""
    return predictions["nats"].sum(1, dtype=np.float64), np.count_nonzero(arrays["target"], axis=1)


def _scores(nats: float, tokens: float) -> dict[str, float]:
    loss = float(nats / tokens)
    return {"loss": loss, "perplexity": float(np.exp(min(loss, LARGEST_EXPONENT)))}


def _characters(files: Examples) -> int:
    return sum(map(len, files.column("text")))
