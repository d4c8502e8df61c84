"""A language model's baselines, findings and sections of the report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.remedies import Remedies, Remedy
from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.params import Params
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.language_model.defaults import network_shape
from gradbook.tasks.language_model.ngrams import kneser_ney, repeated_share
from gradbook.tasks.language_model.passages import Passages
from gradbook.tasks.language_model.task import nats_and_tokens
from gradbook.tasks.panels import Panel, Plot, Table

COUNTED_TOKENS = 10_000_000
ORDERS = {"character": (1, 2, 5), "subword": (1, 2, 3)}
COPIED_RUN = {"character": 100, "subword": 30}  # too long to recur by chance
COPIED_SHARE = 0.05
SHOWN = 5


@dataclass(frozen=True)
class LanguageRemedies(Remedies):
    def for_bias(self) -> Remedy:
        train, width = self.params.train, network_shape(self.params).width
        if train.learning_rate < self.usual_rate / 10:
            return "Raise the learning rate.", {"train.learning_rate": self.usual_rate}
        changes: dict[str, float] = {"model.embedding": 2 * width, "train.epochs": 2 * train.epochs}
        if self.params.model.dropout > 0.3:
            changes["model.dropout"] = 0.1
        return "Use a wider network and train for longer. More text will not help.", changes


class LanguageDiagnostics(Diagnostics):
    measure = Measure("loss", is_rate=False)
    dev_is_drawn_at_random = False

    def __init__(self, passages: Passages, params: Params) -> None:
        self._passages, self._params = passages, params

    @property
    def remedies(self) -> Remedies:
        return LanguageRemedies(self._params, inputs=(), heeded=())

    def study(self, prepared: Prepared) -> Stored:
        train, dev, unit = prepared.arrays("train"), prepared.arrays("dev"), self._passages.unit
        train = take_rows(train, fixed_sample(count_rows(train), COUNTED_TOKENS // self._passages.length))
        size = len(self._passages.vocabulary) - 1
        nats = {f"order_{order}": kneser_ney(train, dev, size, order) for order in ORDERS[unit]}
        repeated = repeated_share(train, dev, COPIED_RUN[unit])
        return Stored(prepared.summary["fingerprint"], {"repeated": repeated}, {"ngrams": nats})

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        unit = self._passages.unit
        return {
            f"a Kneser-Ney {order}-gram model" if order > 1 else f"{unit} frequencies": {
                "nats": study.arrays["ngrams"][f"order_{order}"]
            }
            for order in ORDERS[unit]
        }

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        share, unit = study.summary["repeated"], self._passages.unit
        if share > COPIED_SHARE:
            evidence = f"{share:.0%} of dev's {unit}s end a run of {COPIED_RUN[unit]} that is also in train."
            advice = "Remove repeated documents and boilerplate. Until then the dev loss rewards recall."
            yield Finding("leak", evidence, advice, urgency=Urgency.SCORES_UNTRUE, size=share)

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        samples, decode = evaluation.arrays["samples"], self._passages.vocabulary.decode
        written = [
            Panel(f"A sample at temperature {temperature:g}", passages=[decode(tokens)])
            for temperature, tokens in zip(samples["temperature"], samples["tokens"], strict=True)
        ]
        return [*written, self._along_dev(prepared, evaluation)]

    def _along_dev(self, prepared: Prepared, evaluation: Stored) -> Panel:
        nats, tokens = nats_and_tokens(prepared.arrays("dev"), evaluation.arrays["dev"])
        rows, unit = prepared.rows("dev"), self._passages.unit
        starts = np.arange(0, len(nats), -(-len(nats) // 50))
        curve = np.add.reduceat(nats, starts) / np.add.reduceat(tokens, starts)
        plot = Plot("", f"{unit}s into dev", "loss", {"dev": (starts * self._passages.length, curve)})
        hardest = [
            (rows["origin"].iloc[row], float(nats[row] / tokens[row]), rows["text"].iloc[row][:300])
            for row in np.argsort(-nats, kind="stable")[:SHOWN]
        ]
        table = Table(("where", "loss", "passage"), hardest, "The passages that cost the most")
        text = "A rise shows where the text turns to something that train did not prepare for."
        return Panel("The loss along dev", text, [table], [plot])
