"""The diagnosis of pretraining."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import count_rows, take_rows
from gradbook.networks.catalog import ARCHITECTURES, choose_architectures, user_architecture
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
SHOWN = 6


class PretrainingDiagnostics(Diagnostics):
    def __init__(self, task: Pretraining, params: Params) -> None:
        self.task, self.params = task, params

    @property
    def measure(self) -> None:
        """No ladder: matching views is only a means, and how hard it is depends on the augmentation."""
        return None

    @property
    def remedies(self) -> Remedies:
        model, features = self.params.model, self.task.preprocessing.features
        names = () if user_architecture(model) else choose_architectures(model, features).values()
        heeded = {key for name in names for key in ARCHITECTURES[name].keys}
        return Remedies(self.params, {"image"}, heeded, image_side=min(features[0].shape[:2]))

    def study(self, prepared: Prepared) -> Stored:
        """The pixels' principal components, as features that need no network."""
        from gradbook.analysis.vectors import fit_vectorizer

        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        vectorize = fit_vectorizer(self.task.preprocessing.features, train)
        on_dev = {"features": vectorize(dev).wide}
        if "target" in dev:
            on_dev["neighbour"] = probes.neighbour_classes(on_dev["features"], np.asarray(dev["target"]))
        on_train = {"features": vectorize(take_rows(train, self.task.scored_rows(train))).wide}
        return Stored(prepared.summary["fingerprint"], {}, {"pixels_dev": on_dev, "pixels_train": on_train})

    def baselines(self, study: Stored, dev: Arrays) -> Mapping[str, Arrays]:
        count = count_rows(dev)
        if self.task.metric(self.params)[0] == "neighbour_accuracy":
            guess = {"neighbour": np.full(count, np.bincount(dev["target"]).argmax())}
            return {"majority": guess, "the nearest neighbour in pixels": study.arrays["pixels_dev"]}
        others = 2 * min(count, CONTRASTED) - 1
        guess = {"loss": np.full(count, math.log(others)), "match_accuracy": np.full(count, 1 / others)}
        return {"a guess": guess}

    def training_findings(self, history: Arrays, evaluation: Stored, underfits: bool) -> Iterator[Finding]:
        train, dev = evaluation.arrays["train"], evaluation.arrays["dev"]
        if (rank := probes.effective_rank(train["features"])) < COLLAPSED <= count_rows(train) / 4:
            advice, changes = self.remedies.for_high_rate()
            evidence = f"The {train['features'].shape[1]} features vary in only {rank:.1f} directions."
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
            for group in ("dev", "untrained_dev")
        )
        if untrained > trained if higher_is_better else untrained < trained:
            evidence = f"On dev, the {name} is {trained:.4g}, and was {untrained:.4g} before any training."
            advice = "Look at the views: each must still show what matters. If they do, train for longer."
            longer = {"train.epochs": 3 * self.params.train.epochs}
            yield Finding("baseline_wins", evidence, advice, longer, Urgency.GAP)

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        images, views = prepared.arrays("dev")["image"], evaluation.arrays["views"]
        cosines = probes.similarities(evaluation.arrays["dev"]["features"][: probes.COMPARED])
        nearest = np.argsort(-cosines[:SHOWN], axis=1, kind="stable")[:, : min(SHOWN, len(cosines) - 1)]
        return [
            Panel("What the features are worth", _WORTH, [self._worth(prepared, study, evaluation)]),
            Panel(
                "Nearest neighbours",
                "Dev images, each with those whose features are most like its own.",
                strips=[
                    [
                        Picture(images[at], "image"),
                        *(Picture(images[to], f"{cosines[at, to]:.2f}") for to in row),
                    ]
                    for at, row in enumerate(nearest)
                ],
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
        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        stored, rows = study.arrays | evaluation.arrays, []
        for name, prefix in (("pretrained", ""), ("untrained", "untrained_"), ("pixels", "pixels_")):
            on_train, on_dev = stored[f"{prefix}train"], stored[f"{prefix}dev"]
            scores = self.task.scores(dev, on_dev, self.params)
            if "target" in dev:
                truth = train["target"][self.task.scored_rows(train)]
                scores["linear probe"] = probes.linear_accuracy(
                    on_train["features"], truth, on_dev["features"], dev["target"]
                )
            rows.append(
                {"features": name, **scores, "directions used": probes.effective_rank(on_train["features"])}
            )
        return Table(list(rows[0]), [[row.get(column) for column in rows[0]] for row in rows])


_WORTH = (
    "On dev, beside the same network before training and the principal components of the pixels. "
    "The linear probe, where there are labels, is fitted on those of train."
)
