"""Translation's baselines, its findings about the pairs, and its part of the report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gradbook.analysis.data_findings import shared_examples
from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.features.sentences import END
from gradbook.params import Params
from gradbook.tasks.diagnosing import Case, Diagnostics
from gradbook.tasks.panels import Panel, Table
from gradbook.tasks.translation.alignment import ODD, length_surprise, shifted_stretches

if TYPE_CHECKING:
    from gradbook.tasks.translation.task import Translation

MEMORY_PAIRS = 100_000
MANY_ODD = 0.02  # of the pairs
ODD_LISTED = 100
SAMPLES_SHOWN = 8


class TranslationDiagnostics(Diagnostics):
    def __init__(self, task: Translation, params: Params) -> None:
        self._task, self._pairs, self._params = task, task.preprocessing, params

    @property
    def measure(self) -> Measure:
        return Measure("chrf", is_rate=True, full_marks=100)  # unlike BLEU, it is not 0 for a weak model

    @property
    def remedies(self) -> Remedies:
        return Remedies(self._params, inputs=(), heeded=("embedding", "units"))

    def study(self, prepared: Prepared) -> Stored:
        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        known = fixed_sample(count_rows(train), MEMORY_PAIRS)
        targets = train["target"][known]
        nearest = _most_similar(dev["source"], train["source"][known])
        # Neither baseline gives probabilities, so both take the loss of guessing subwords by their frequency.
        counts = 1.0 + np.bincount(targets[targets > 0], minlength=len(self._pairs.subwords))
        loss = -(np.log(counts / counts.sum())[dev["target"]] * (dev["target"] > 0)).sum(1)

        lengths = pd.concat([_lengths(prepared, split) for split in prepared.splits if split != "test"])
        lengths["surprise"] = length_surprise(lengths["source"].to_numpy(), lengths["target"].to_numpy())
        odd = lengths[lengths["surprise"] > ODD].sort_values("surprise", ascending=False, kind="stable")
        summary = {
            "shifted": list(shifted_stretches(lengths)),
            "odd_share": len(odd) / len(lengths),
            "odd": [[split, int(row)] for row, split in odd["split"][:ODD_LISTED].items()],
        }
        arrays: dict[str, Arrays] = {"memory": {"translation": targets[nearest], "loss": loss}}
        return Stored(prepared.summary["fingerprint"], summary, arrays)

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        memory = study.arrays["memory"]
        return {
            "a copy of the source": {"translation": dev["source"], "loss": memory["loss"]},
            "the most similar training pair": memory,
        }

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from shared_examples(prepared)
        total = sum(split["examples"] for split in prepared.summary["splits"].values())
        for found in study.summary["shifted"]:
            offset = found["offset"]
            evidence = (
                f"In {found['file']}, from about row {found['row']:,}, the lengths of {found['rows']:,} "
                f"sentences follow the translations {abs(offset)} row(s) "
                f"{'below' if offset > 0 else 'above'}, and not their own."
            )
            advice = "The two sides have slipped apart. Look for a line that is missing or broken in two."
            yield Finding("label_noise", evidence, advice, {}, Urgency.LABELS_WRONG, found["rows"] / total)
        if (share := study.summary["odd_share"]) > MANY_ODD and not study.summary["shifted"]:
            evidence = (
                f"In {share:.1%} of the pairs, one side is far too long to be a translation of the other."
            )
            advice = (
                "Check the pairs that the report ranks as most doubtful. More are wrong than lengths show."
            )
            yield Finding("label_noise", evidence, advice, {}, Urgency.LABELS_WRONG, share)

    def doubtful_labels(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> list[Case]:
        cases = []
        for split, row in study.summary["odd"]:
            (label,) = self._pairs.texts(prepared.arrays(split)["target"][row : row + 1])
            cases.append(
                Case(split, row, self._pairs.settings["sides"][1], label, "a text of another length", None)
            )
        return cases

    def errors(self, dev: Arrays, predictions: Arrays) -> list[Case]:
        """There are many right translations, so an error is one with less than half of chrF's full marks."""
        scores = self._task.corpus_score("chrf", dev, predictions).by_sentence()
        references, translations = self._task.references(dev), self._pairs.texts(predictions["translation"])
        return [
            Case("dev", row, self._pairs.settings["sides"][1], references[row], translations[row], None)
            for row in np.argsort(scores, kind="stable").tolist()
            if scores[row] < 50
        ]

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        dev, predictions = prepared.arrays("dev"), evaluation.arrays["dev"]
        rows, references = fixed_sample(count_rows(dev), SAMPLES_SHOWN), self._task.references(dev)
        sources, translations = (
            self._pairs.texts(ids[rows]) for ids in (dev["source"], predictions["translation"])
        )
        samples = list(zip(sources, translations, [references[row] for row in rows], strict=True))
        text = (
            f"Dev, searched with {self._params.model.beams} beam(s). BLEU is sacreBLEU's, with case, one "
            f"reference and the tokenizer {self._pairs.bleu_tokenizer}."
        )
        panels = [
            Panel("Translations", text, [Table(("sentence", "translation", "reference"), samples)]),
            Panel("Dev by length", tables=[self._by_length(dev, predictions)]),
        ]
        if "attention" in evaluation.arrays:
            text = (
                "A row for each subword written, shaded by how much it looked at each subword of the source."
            )
            panels.append(Panel("Attention", text, list(self._maps(evaluation.arrays["attention"]))))
        return panels

    def _by_length(self, dev: Arrays, predictions: Arrays) -> Table:
        lengths = (dev["source"] > END).sum(1)
        scores = [self._task.corpus_score(name, dev, predictions) for name in ("bleu", "chrf")]
        quarters = np.searchsorted(np.quantile(lengths, [0.25, 0.5, 0.75]), lengths)
        groups = [np.flatnonzero(quarters == quarter) for quarter in np.unique(quarters)]
        rows: list[list] = [
            [f"{lengths[rows].min()} to {lengths[rows].max()}", len(rows), *(score(rows) for score in scores)]
            for rows in groups
        ]
        return Table(("source subwords", "sentences", "bleu", "chrf"), rows)

    def _maps(self, attention: Arrays) -> Iterator[Table]:
        def labels(ids: np.ndarray) -> list[str]:
            ids = np.trim_zeros(ids, "b")
            pieces = self._pairs.subwords.pieces(ids.tolist())
            return ["(end)" if at == END else piece for at, piece in zip(ids, pieces, strict=True)]

        for source, translation, weights in zip(
            attention["source"], attention["translation"], attention["weights"], strict=True
        ):
            across = labels(source)
            rows = [
                [label, *weights[at, : len(across)].tolist()] for at, label in enumerate(labels(translation))
            ]
            yield Table(["", *across], rows, shaded=True)


def _most_similar(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A translation memory's look-up: by the cosine of tf-idf over subwords and pairs of them."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import pairwise_distances_argmin

    def terms(row: np.ndarray) -> list[int]:
        ids = row[row > 0].astype(np.int64)
        return [*ids.tolist(), *((ids[:-1] << 32) + ids[1:]).tolist()]

    vectorizer = TfidfVectorizer(analyzer=terms, dtype=np.float32)
    vectors = vectorizer.fit_transform(known)
    return pairwise_distances_argmin(vectorizer.transform(queries), vectors, metric="cosine")


def _lengths(prepared: Prepared, split: str) -> pd.DataFrame:
    """In characters, with where each pair came from."""
    rows = prepared.rows(split)
    places = rows["origin"].str.rpartition(", row ")
    lengths = {"source": rows["sentence"].str.len(), "target": rows["translation"].str.len()}
    return pd.DataFrame({"split": split, "file": places[0], "row": places[2].astype(int), **lengths})
