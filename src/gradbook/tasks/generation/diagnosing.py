"""What the report says and shows of a GAN."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from gradbook.analysis.findings import Finding
from gradbook.analysis.ladder import Ladder
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.samples import class_shares, lost_classes
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared
from gradbook.params import Params
from gradbook.params.generation import TRAINED_JUDGE
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.generation import findings
from gradbook.tasks.generation.baselines import BASELINES
from gradbook.tasks.generation.copying import COPY
from gradbook.tasks.panels import Panel, Picture, Plot, Table

if TYPE_CHECKING:
    from gradbook.tasks.generation.task import Generation

COLUMNS = 10
EPOCHS_SHOWN = 10
PAIRS_SHOWN = 12
CLASSES_SHOWN = 30


class GenerationDiagnostics(Diagnostics):
    baseline_names = BASELINES

    def __init__(self, task: Generation, params: Params) -> None:
        self.task, self.params = task, params

    @property
    def remedies(self) -> Remedies:
        return Remedies(self.params, ["image"], ["channels"], image_side=min(self.task.shape[:2]))

    def study(self, prepared: Prepared) -> Stored:
        """Empty, since only the judge can score a baseline."""
        return Stored(prepared.summary["fingerprint"])

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from super().findings(prepared, study, evaluation, ladder)
        closeness = evaluation.arrays["samples"]["closeness"]
        yield from findings.copying(closeness, min(self.task.shape[:2]), self.params)

    def training_findings(self, history: Arrays, evaluation: Stored, underfits: bool) -> Iterator[Finding]:
        dev = evaluation.arrays["dev"]
        names, real, generated = self._shares(dev)
        lost = [names[index] for index in lost_classes(real, generated)]
        scores = self.task.scores({}, dev, self.params)
        yield from findings.poor_samples(scores, self.params)
        yield from findings.mode_collapse(scores, lost, history, self.params)
        yield from findings.discriminator_won(history, self.params)
        yield from findings.oscillation(history, self.params)

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        samples = evaluation.arrays["samples"]
        return [
            self._samples(samples),
            self._judging(evaluation.arrays["dev"], history),
            _progress(evaluation.arrays["progress"]["images"], len(history["loss"])),
            _neighbours(samples, prepared),
        ]

    def _shares(self, dev: Arrays) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Each class's name, and its share of the real images and of the samples, as the judge reads both."""
        count = len(self.task.classes) or max(dev["real_class"].max(), dev["sample_class"].max()) + 1
        names = list(self.task.classes) or [f"group {index + 1}" for index in range(count)]
        return names, class_shares(dev["real_class"], count), class_shares(dev["sample_class"], count)

    def _samples(self, samples: Arrays) -> Panel:
        images, asked = samples["images"], samples["asked"]
        if self.task.is_conditional(self.params):
            named = self.task.classes[:COLUMNS]
            rows = [(images[asked == label][:COLUMNS], name) for label, name in enumerate(named)]
        else:
            rows = [(images[start : start + COLUMNS], "") for start in range(0, 6 * COLUMNS, COLUMNS)]
        strips = [[Picture(_in_a_row(row), name)] for row, name in rows]
        return Panel("Samples", "From the kept generator, and not picked.", strips=strips)

    def _judging(self, dev: Arrays, history: Arrays) -> Panel:
        judge = self.params.model.judge
        text = (
            f"Samples are judged in the features of "
            f"{'a small network that was trained apart' if judge == TRAINED_JUDGE else judge}. The Fréchet "
            "distance is not comparable with published FID, nor between splits of different sizes. Precision "
            "is the share of samples that look real, and recall the share of real images that could have "
            "been drawn. The generator's loss says nothing of either."
        )
        names, real, generated = self._shares(dev)
        scarcest = np.sort(np.argsort(generated - real, kind="stable")[:CLASSES_SHOWN])
        rows = [(names[index], f"{real[index]:.1%}", f"{generated[index]:.1%}") for index in scarcest]
        caption = "Class coverage, as the judge reads the images."
        caption += "" if self.task.classes else " There are no labels, so the groups are clusters."

        def plot(caption: str, up: str, columns: Mapping[str, str]) -> Plot:
            logged = {words: history[name] for name, words in columns.items() if name in history}
            return Plot(caption, "epoch", up, {words: (history["epoch"], y) for words, y in logged.items()})

        shares = {f"val_{name}": name for name in ("precision", "recall", "variety", "accuracy")}
        beliefs = {"real_score": "real images", "fake_score": "samples"}
        plots = [
            plot("Samples against dev, by epoch", "share", shares),
            plot("The discriminator's belief that an image is real", "probability", beliefs),
        ]
        return Panel("Judging the samples", text, [Table(("class", "dev", "samples"), rows, caption)], plots)


def _progress(images: np.ndarray, epochs: int) -> Panel:
    """`images` is (epochs, samples, ...), less any epochs of a run that this one continued."""
    shown = np.unique(np.linspace(0, len(images) - 1, EPOCHS_SHOWN).round().astype(int))
    first = epochs - len(images) + 1
    strips = [[Picture(_in_a_row(images[index]), f"epoch {first + index}")] for index in shown]
    return Panel("The same noise over the epochs", "Each column keeps its noise vector.", strips=strips)


def _neighbours(samples: Arrays, prepared: Prepared) -> Panel:
    closeness, train = samples["closeness"], prepared.arrays("train")["image"]
    text = (
        f"Of {len(closeness)} samples, these are the nearest to a training image, which is on the right. The "
        "number is their distance in pixels, as a share of that from the training image to the nearest in "
        f"dev. The median is {np.median(closeness):.2f}, and {COPY:.2f} or less counts as a copy."
    )
    strips = [
        [
            Picture(samples["images"][index], f"{closeness[index]:.2f}"),
            Picture(np.asarray(train[samples["nearest"][index]]), "train"),
        ]
        for index in np.argsort(closeness, kind="stable")[:PAIRS_SHOWN]
    ]
    return Panel("Nearest training images", text, strips=strips)


def _in_a_row(images: np.ndarray) -> np.ndarray:
    """Side by side, each about 64 pixels wide."""
    side = images.shape[2]
    step, zoom = max(side // 64, 1), max(64 // side, 1)
    return np.hstack(list(images[:, ::step, ::step].repeat(zoom, axis=1).repeat(zoom, axis=2)))
