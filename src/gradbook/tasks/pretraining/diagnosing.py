"""The diagnosis of pretraining."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import count_rows
from gradbook.networks.catalog import heeded_keys
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.panels import Panel, Picture, Table
from gradbook.tasks.pretraining import probes
from gradbook.tasks.pretraining.task import CONTRASTED

if TYPE_CHECKING:
    from gradbook.analysis.ladder import Ladder
    from gradbook.data.prepared import Arrays, Prepared
    from gradbook.params import Params
    from gradbook.tasks.pretraining.task import Pretraining

COLLAPSED = 3.0  # directions in use
TOO_HARD, TOO_EASY = 0.3, 0.995  # shares of views that find their twin
OVERFIT = 0.1  # the lead of train over dev in that share


class PretrainingDiagnostics(Diagnostics):
    """No ladder: matching views is only a means, and how hard it is depends on the augmentation."""

    def __init__(self, task: Pretraining, params: Params) -> None:
        self.task, self.params = task, params

    @property
    def remedies(self) -> Remedies:
        features = self.task.preprocessing.features
        heeded = heeded_keys(self.params.model, features)
        return Remedies(self.params, {"image"}, heeded, image_side=min(features[0].shape[:2]))

    def study(self, prepared: Prepared) -> Stored:
        """The pixels' principal components, as features that need no network."""
        from gradbook.analysis.vectors import fit_vectorizer

        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        vectorize = fit_vectorizer(self.task.preprocessing.features, train)

        def encode(arrays: Arrays) -> np.ndarray:
            return vectorize(arrays).wide

        pixels = probes.worth(encode, train, dev)
        if "target" in dev:
            pixels["neighbour"] = probes.neighbour_classes(encode, dev)
        return Stored(prepared.summary["fingerprint"], {}, {"pixels": pixels})

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        count = count_rows(dev)
        if self.task.metric(self.params)[0] == "neighbour_accuracy":
            guess = {"neighbour": np.full(count, np.bincount(dev["target"]).argmax())}
            return {"majority": guess, "the nearest neighbour in pixels": study.arrays["pixels"]}
        others = 2 * min(count, CONTRASTED) - 1
        guess = {"loss": np.full(count, math.log(others)), "match_accuracy": np.full(count, 1 / others)}
        return {"a guess": guess}

    def training_findings(self, history: Arrays, evaluation: Stored, underfits: bool) -> Iterator[Finding]:
        train, dev = evaluation.arrays["train"], evaluation.arrays["dev"]
        rank, at_first = (
            float(evaluation.arrays[name]["directions"]) for name in ("pretrained", "untrained")
        )
        if rank < min(COLLAPSED, at_first / 2):
            advice, changes = self.remedies.for_high_rate()
            evidence = f"The features vary in only {rank:.1f} directions, down from {at_first:.0f}."
            yield Finding(
                "unstable", evidence, advice, changes, Urgency.TRAINING_BROKEN, title="Collapsed features"
            )
            return
        matched, on_dev = (float(split["match_accuracy"].mean()) for split in (train, dev))
        yield from super().training_findings(history, evaluation, matched < TOO_HARD)
        evidence = f"On train, {matched:.1%} of views find their twin."
        crop = self.params.augment.crop
        harder = {"augment.crop": round(min(crop + 0.2, 0.8), 2)} if crop < 0.8 else {}
        if matched < TOO_HARD:
            yield Finding("bias", evidence, *self.remedies.for_bias(), Urgency.GAP)
        elif count_rows(dev) >= CONTRASTED and matched - on_dev > OVERFIT:
            advice = (
                "The network knows its training images by heart. Add images, or make the views differ more."
            )
            yield Finding("variance", f"{evidence} On dev, {on_dev:.1%} do.", advice, harder, Urgency.GAP)
        elif count_rows(train) >= CONTRASTED and matched > TOO_EASY:
            advice = "Views this alike can be matched without knowing what they show. Make them differ more."
            yield Finding(
                "bias", evidence, advice, harder, Urgency.GAP, title="The views are too easy to match"
            )

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from super().findings(prepared, study, evaluation, ladder)
        name, higher_is_better = self.task.metric(self.params)
        trained, untrained = (
            self.task.metric_value(prepared.arrays("dev"), evaluation.arrays[group], self.params)
            for group in ("dev", "untrained")
        )
        if untrained > trained if higher_is_better else untrained < trained:
            evidence = f"On dev, the {name} is {trained:.4g}, and was {untrained:.4g} before any training."
            advice = "Look at the views: each must still show what matters. If they do, train for longer."
            longer = {"train.epochs": 3 * self.params.train.epochs}
            yield Finding("baseline_wins", evidence, advice, longer, Urgency.GAP)

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        images, views = prepared.arrays("dev")["image"], evaluation.arrays["views"]
        nearest = evaluation.arrays["nearest"]
        neighbours = [
            [Picture(images[row], f"{cosine:.2f}") for row, cosine in zip(*found, strict=True)]
            for found in zip(nearest["rows"], nearest["cosines"], strict=True)
        ]
        return [
            Panel("What the features are worth", _WORTH, [self._worth(prepared, study, evaluation)]),
            Panel(
                "Nearest neighbours",
                "Dev images, each with those whose features are most like its own.",
                strips=[[Picture(images[at], "image"), *row] for at, row in enumerate(neighbours)],
            ),
            Panel(
                "Views",
                "The network learns to ignore whatever differs between an image's two views.",
                strips=[
                    [Picture(pixels, caption) for pixels in row]
                    for caption, row in (("image", images[: len(views["first"])]), *views.items())
                ],
            ),
        ]

    def _worth(self, prepared: Prepared, study: Stored, evaluation: Stored) -> Table:
        pretrained = {**evaluation.arrays["dev"], **evaluation.arrays["pretrained"]}
        stored = {"pretrained": pretrained, "untrained": evaluation.arrays["untrained"], **study.arrays}
        rows: list[dict[str, Any]] = [
            {
                "features": name,
                **self.task.scores(prepared.arrays("dev"), found, self.params),
                **{title: float(found[key]) for key, title in _PROBES.items() if key in found},
            }
            for name, found in stored.items()
        ]
        return Table(list(rows[0]), [[row.get(column) for column in rows[0]] for row in rows])


_PROBES = {"linear": "linear probe", "directions": "directions used"}
_WORTH = (
    "On dev, beside the same network before training and the principal components of the pixels. "
    "The linear probe, where there are labels, is fitted on those of train."
)
