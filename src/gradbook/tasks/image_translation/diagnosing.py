"""Image translation's baselines, findings and pictures."""

from collections.abc import Iterator

import numpy as np

from gradbook.analysis.data_findings import near_copies, shared_examples
from gradbook.analysis.findings import Finding
from gradbook.analysis.image_twins import image_twins
from gradbook.analysis.ladder import Ladder, Measure
from gradbook.analysis.remedies import Remedies
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared
from gradbook.params import Params
from gradbook.tasks.diagnosing import Diagnostics
from gradbook.tasks.generation.findings import discriminator_won, oscillation
from gradbook.tasks.image_translation.baselines import BASELINES
from gradbook.tasks.panels import Panel, Picture, Plot
from gradbook.tasks.unet_keys import unet_remedies

SHOWN_SIDE = 256


class TranslationDiagnostics(Diagnostics):
    baseline_names = BASELINES

    def __init__(self, params: Params, side: int) -> None:
        self.params, self.side = params, side

    @property
    def measure(self) -> Measure | None:
        """A discriminator buys sharpness with a larger error per pixel, which is then no fault."""
        return Measure("mae", is_rate=False) if self.params.train.pixel_loss_only else None

    @property
    def remedies(self) -> Remedies:
        return unet_remedies(self.params, self.side)

    def study(self, prepared: Prepared) -> Stored:
        twins = image_twins(prepared, lambda arrays: arrays["image"])
        return Stored(prepared.summary["fingerprint"], {"twins": twins})

    def findings(
        self, prepared: Prepared, study: Stored, evaluation: Stored, ladder: Ladder
    ) -> Iterator[Finding]:
        yield from shared_examples(prepared)
        yield from near_copies(prepared, study)
        train, dev = (evaluation.arrays[split]["error"] for split in ("train", "dev"))
        surely_dev = dev.mean() - 2 * dev.std() / np.sqrt(len(dev))
        if self.measure is None and surely_dev > 1.5 * train.mean():
            evidence = (
                f"The mae goes from {train.mean():.3g} on train to {dev.mean():.3g} on dev: the generator "
                "has learnt its training pairs by heart."
            )
            yield Finding("variance", evidence, *self.remedies.for_variance(can_pick_epoch=False))

    def training_findings(self, history: Arrays, evaluation: Stored, underfits: bool) -> Iterator[Finding]:
        if self.params.train.pixel_loss_only:
            yield from super().training_findings(history, evaluation, underfits)
        else:
            yield from discriminator_won(history, self.params)
            yield from oscillation(history, self.params)

    def panels(self, prepared: Prepared, study: Stored, evaluation: Stored, history: Arrays) -> list[Panel]:
        dev, shown, origins = (
            prepared.arrays("dev"),
            evaluation.arrays["shown"],
            prepared.rows("dev")["origin"],
        )
        strips = [
            [
                _picture(dev["image"][row], origins.iloc[row]),
                _picture(translation, "its translation"),
                _picture(dev["target"][row], "its target"),
            ]
            for row, translation in zip(shown["rows"], shown["translation"], strict=True)
        ]
        text = (
            f"Drawn at random. The Fréchet distance compares all translations with all targets, in the "
            f"features of model.judge ({self.params.model.judge}). It is not comparable with published FID, "
            "nor between splits of different sizes. The mae counts grey levels of 255, and favours blur."
        )
        beliefs = {
            words: (history["epoch"], history[name])
            for name, words in (("real_score", "targets"), ("fake_score", "translations"))
            if name in history
        }
        plot = Plot("The discriminator's belief that a patch is real", "epoch", "probability", beliefs)
        return [Panel("Translations on dev", text, plots=[plot] if beliefs else [], strips=strips)]


def _picture(pixels: np.ndarray, caption: str) -> Picture:
    step = max(max(pixels.shape) // SHOWN_SIDE, 1)
    return Picture(np.asarray(pixels[::step, ::step]), caption)
