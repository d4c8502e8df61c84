"""Autoencoding's baselines, findings and pictures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gradbook.analysis.ladder import Measure
from gradbook.analysis.remedies import Remedies, Remedy
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared
from gradbook.params import Params
from gradbook.tasks.autoencoding.code_map import code_panel, label_names
from gradbook.tasks.autoencoding.defaults import architecture_for
from gradbook.tasks.autoencoding.pca import study_pca
from gradbook.tasks.autoencoding.task import SHAPING, USUAL_SHARE, Autoencoding
from gradbook.tasks.diagnosing import CASES_SHOWN, Diagnostics
from gradbook.tasks.panels import Panel, Picture, Plot, Table

MAPPED = 1000


@dataclass(frozen=True)
class AutoencodingRemedies(Remedies):
    def for_variance(self, can_pick_epoch: bool = True) -> Remedy:
        if self.params.train.examples or self.params.augment.noise:
            advice, changes = super().for_variance(can_pick_epoch)
            return advice, {key: value for key, value in changes.items() if key != "model.dropout"}
        return "Make it a denoising autoencoder. More training data is the surest cure.", {
            "augment.noise": 0.1
        }


class AutoencodingDiagnostics(Diagnostics):
    measure = Measure("rmse", is_rate=False)

    def __init__(self, task: Autoencoding, params: Params) -> None:
        self.task, self.params, self.feature = task, params, task.feature

    @property
    def remedies(self) -> Remedies:
        heeded = SHAPING[architecture_for(self.params, self.feature)]
        return AutoencodingRemedies(self.params, (), heeded and (*heeded, "normalization"))

    def study(self, prepared: Prepared) -> Stored:
        return study_pca(prepared, self.feature)

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        errors = study.arrays["pca"]["errors"]
        size = min(self.params.model.code_size, errors.shape[1] - 1)
        return {
            "the mean example": {"error": errors[:, 0]},
            f"PCA with {size} components": {"error": errors[:, size]},
        }

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        return [
            self._reconstruction(prepared, study, evaluation),
            self._codes(prepared, evaluation),
            self._anomalies(prepared, evaluation.arrays["dev"]),
        ]

    def _reconstruction(self, prepared: Prepared, study: Stored, evaluation: Stored) -> Panel:
        size, error = self.params.model.code_size, evaluation.arrays["dev"]["error"].mean()
        by_size = study.arrays["pca"]["errors"].mean(axis=0)
        enough = np.flatnonzero(by_size <= error)
        needed = str(enough[0]) if len(enough) else f"more than {len(by_size) - 1}"
        text = f"To match the network's error on dev with its {size} numbers, PCA needs {needed}."
        sizes = np.arange(min(len(by_size), 4 * size + 1))
        series = {
            "PCA": (sizes, np.sqrt(by_size[sizes])),
            f"the network, at {size}": (sizes, np.full(len(sizes), np.sqrt(error))),
        }
        plot = Plot("Error on dev by code size", "code size", "rmse", series)
        return Panel("Reconstruction", text, plots=[plot], strips=list(self._strips(prepared, evaluation)))

    def _strips(self, prepared: Prepared, evaluation: Stored) -> Iterator[list[Picture]]:
        if shown := evaluation.arrays.get("reconstructions"):
            originals = prepared.arrays("dev")[self.feature.name]
            for original, seen, rebuilt in zip(originals, shown["seen"], shown["rebuilt"], strict=False):
                corrupted = [] if np.array_equal(seen, original) else [Picture(seen, "corrupted")]
                yield [Picture(original, "original"), *corrupted, Picture(rebuilt, "rebuilt")]

    def _codes(self, prepared: Prepared, evaluation: Stored) -> Panel:
        dev, train = prepared.arrays("dev"), prepared.arrays("train")
        from_dev = np.arange(min(len(evaluation.arrays["dev"]["code"]), MAPPED))
        from_train = self.task.scored_rows(train)[: MAPPED - len(from_dev)]

        def mapped(name: str) -> np.ndarray:
            return np.concatenate([dev[name][from_dev], train[name][from_train]])

        codes = np.concatenate([evaluation.arrays[split]["code"][:MAPPED] for split in ("dev", "train")])[
            :MAPPED
        ]
        origins = np.concatenate(
            [
                prepared.rows(split)["origin"].to_numpy()[rows]
                for split, rows in (("dev", from_dev), ("train", from_train))
            ]
        )
        labels = next(
            (label_names(each, mapped(each.name)) for each in self.task.preprocessing.targets), None
        )
        return code_panel(
            codes, origins, labels, mapped(self.feature.name) if self.feature.kind == "image" else None
        )

    def _anomalies(self, prepared: Prepared, predictions: Arrays) -> Panel:
        worst = np.argsort(-predictions["error"], kind="stable")[:CASES_SHOWN]
        answers = self.task.decode({name: array[worst] for name, array in predictions.items()})
        answers.insert(0, "example", prepared.rows("dev")["origin"].to_numpy()[worst])
        shown = answers[answers.columns.intersection(["example", "anomaly_score", "worst_column"])]
        text = (
            f"These are rebuilt worst on dev, whose median score is {np.median(predictions['error']):.4g}. "
            f"New examples count as anomalies above the score that {USUAL_SHARE:.0%} of dev stays under."
        )
        images = prepared.arrays("dev")[self.feature.name][worst] if self.feature.kind == "image" else ()
        strips = [
            [Picture(image, f"{error:.3g}")]
            for image, error in zip(images, shown["anomaly_score"], strict=False)
        ]
        return Panel(
            "The most unusual examples", text, [Table(list(shown), shown.to_numpy().tolist())], strips=strips
        )
