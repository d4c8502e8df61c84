"""The ladder of errors, from people to the test set, and what each step up it means."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gradbook.analysis.findings import Finding, Urgency, show_number
from gradbook.analysis.remedies import Remedies

Z = 1.96
FAIR_DEV = 200  # with fewer examples, whatever dev picks is mostly luck
MATERIAL = 0.1  # of the dev error: a smaller gap is not worth acting on, however sure


@dataclass(frozen=True)
class Measure:
    """The error on the ladder: a score such as `rmse`, or what a rate such as `accuracy` falls short of 1."""

    score: str
    is_rate: bool
    full_marks: float = 1.0  # of a rate, such as 100 for chrF

    @property
    def label(self) -> str:
        shortfall = f"1 − {self.score}" + (f"/{self.full_marks:g}" if self.full_marks != 1 else "")
        return "error" if self.score == "accuracy" else shortfall if self.is_rate else self.score

    def error(self, value: float) -> float:
        return 1 - value / self.full_marks if self.is_rate else value

    def show(self, error: float) -> str:
        return f"{error:.1%}" if self.is_rate else show_number(error)


@dataclass(frozen=True)
class Rung:
    error: float
    standard_error: float = 0.0
    examples: int = 0

    @property
    def interval(self) -> tuple[float, float]:
        return max(self.error - Z * self.standard_error, 0.0), self.error + Z * self.standard_error

    def exceeds(self, lower: "Rung", z: float = Z) -> bool:
        return self.error - lower.error > z * math.hypot(self.standard_error, lower.standard_error)


@dataclass(frozen=True)
class Reference:
    """The least error that is thought possible."""

    rung: Rung
    name: str
    assumption: str = ""  # empty when the user gave it


@dataclass(frozen=True)
class Shift:
    """Dev inputs can be told from training inputs."""

    auc: float
    rungs: tuple[Rung, Rung] | None = None  # a simple model's, on unseen training examples and on dev


@dataclass(frozen=True)
class Ladder:
    measure: Measure
    reference: Reference
    rungs: Mapping[str, Rung]  # by split
    last_epoch_error: float  # on train; lower than its rung when early stopping went back to an earlier epoch
    dev_is_like_train: bool  # by construction: both were drawn at random from one pool
    shift: Shift | None

    @property
    def overfit(self) -> float:
        """The share of its error on new examples that the network avoids on those it trained on."""
        train, held_out = self.rungs.get("train"), self.rungs.get("train_dev") or self.rungs.get("dev")
        return 1 - train.error / held_out.error if train and held_out and held_out.error > 0 else 0.0

    def findings(self, remedies: Remedies) -> Iterator[Finding]:
        if not {"train", "dev"} <= self.rungs.keys():
            return
        mismatch = self._mismatch()
        gaps = [mismatch, self._bias(remedies), self._variance(remedies, mismatch is not None)]
        yield from (gap for gap in (*gaps, self._dev_overfit()) if gap)

    def _step(self, lower: str, upper: str) -> str:
        below, above = (self.measure.show(self.rungs[split].error) for split in (lower, upper))
        return f"The {self.measure.label} goes from {below} on {lower} to {above} on {upper}".replace(
            "train_dev", "train-dev"
        )

    def _matters(self, gap: float, share: float = MATERIAL) -> bool:
        return gap > share * self.rungs["dev"].error

    def _bias(self, remedies: Remedies) -> Finding | None:
        train, floor = self.rungs["train"], self.reference
        fitted = Rung(min(train.error, self.last_epoch_error), train.standard_error)
        gap = fitted.error - floor.rung.error
        matters = self._matters(gap, MATERIAL / 2)
        if floor.assumption and floor.rung.error == 0:  # a hope, not a measurement, so it takes a wider gap
            matters = self._matters(gap, 0.4) and gap > 0.02
        if not (matters and fitted.exceeds(floor.rung)):
            return None
        evidence = (
            f"The {self.measure.label} on train is {self.measure.show(train.error)}, against "
            f"{self.measure.show(floor.rung.error)} for {floor.name}, so the network does not fit even the "
            f"examples that it has seen. {floor.assumption}"
        )
        advice, changes = remedies.for_bias()
        return Finding("bias", evidence.strip(), advice, changes, Urgency.GAP, gap)

    def _variance(self, remedies: Remedies, mismatched: bool) -> Finding | None:
        train, held_out, split = self.rungs["train"], self.rungs.get("train_dev"), "train_dev"
        if held_out is None and mismatched:
            return None
        # Without mismatch, dev measures the same thing as train-dev, and usually on more examples.
        if held_out is None or (not mismatched and self.rungs["dev"].examples > held_out.examples):
            held_out, split = self.rungs["dev"], "dev"
        fitted = Rung(min(train.error, self.last_epoch_error), train.standard_error)
        gap = held_out.error - fitted.error
        if not (held_out.exceeds(fitted) and self._matters(gap, 2 * MATERIAL)):
            return None
        evidence = f"{self._step('train', split)}:"
        if fitted.error < 0.8 * train.error or train.error >= held_out.error:
            evidence = (
                f"{self._step('train', split)}. Early stopping narrows the gap: by the last epoch, train was "
                f"down to about {self.measure.show(fitted.error)}, so"
            )
        evidence += " the network fits its training examples better than new ones."
        advice, changes = remedies.for_variance(can_pick_epoch=self.rungs["dev"].examples >= FAIR_DEV)
        return Finding("variance", evidence, advice, changes, Urgency.GAP, gap)

    def _mismatch(self) -> Finding | None:
        dev, below = self.rungs["dev"], "train_dev" if "train_dev" in self.rungs else "train"
        if self.shift is None and (self.dev_is_like_train or below == "train"):
            return None
        gap, evidence = 0.0, f"{self._step(below, 'dev')}."
        if dev.exceeds(self.rungs[below], 1.28 if self.shift else 2.58):
            gap = dev.error - self.rungs[below].error
        if self.shift:
            evidence += f" Trees can tell dev inputs from training inputs, with ROC AUC {self.shift.auc:.2f}."
        # A small train-dev can hide a real gap, which a simple model shows on all of train.
        if self.shift and self.shift.rungs and not self._matters(gap) and dev.exceeds(self.rungs["train"]):
            unseen, shifted = self.shift.rungs
            if shifted.exceeds(unseen):
                gap = dev.error * (1 - unseen.error / shifted.error)
                evidence += (
                    f" A simple model's {self.measure.label} rises from {self.measure.show(unseen.error)} on "
                    f"unseen training examples to {self.measure.show(shifted.error)} on dev."
                )
        if not self._matters(gap):
            return None
        if below == "train":
            advice = "Hold out a train-dev set, to learn how much of this is variance."
            return Finding("mismatch", evidence, advice, {"split.train_dev": 0.1}, Urgency.GAP, gap)
        advice = (
            "Dev differs from the training data. Compare their examples, then add training data like dev's, "
            "or augment towards it. More of the same data will not help."
        )
        # Weighted up, because tuning for variance on the wrong kind of data is wasted.
        return Finding("mismatch", evidence, advice, {}, Urgency.GAP, 4 * gap)

    def _dev_overfit(self) -> Finding | None:
        dev, test = self.rungs["dev"], self.rungs.get("test")
        if test is None or not (test.exceeds(dev) and self._matters(test.error - dev.error)):
            return None
        evidence = f"{self._step('dev', 'test')}: the choices made on dev fit dev in particular."
        advice = "Get a larger or fresh dev set. Do not tune against test."
        return Finding("dev_overfit", evidence, advice, {}, Urgency.GAP, test.error - dev.error)
