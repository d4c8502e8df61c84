"""What the diagnosis found, and the order in which to act on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

Kind = Literal[
    "leak",
    "unstable",
    "label_noise",
    "mismatch",
    "bias",
    "variance",
    "dev_overfit",
    "baseline_wins",
    "imbalance",
    "small_dev_set",
]


class Urgency(IntEnum):
    """A fault comes before whatever it could cause."""

    SCORES_UNTRUE = 0  # a leak
    TRAINING_BROKEN = 1
    LABELS_WRONG = 2
    GAP = 3  # a step of the ladder
    CAUTION = 4


@dataclass(frozen=True)
class Finding:
    kind: Kind
    evidence: str
    advice: str
    next: dict[str, Any] = field(default_factory=dict)  # params keys to values; empty for a fix in the data
    urgency: Urgency = Urgency.CAUTION
    size: float = 0.0  # orders findings of one urgency
    title: str = ""  # a heading more exact than that of its kind

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "evidence": self.evidence, "advice": self.advice, "next": self.next}


def most_important_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.urgency, -finding.size))


def show_number(value: float) -> str:
    """Four significant digits, without an exponent for large values."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
