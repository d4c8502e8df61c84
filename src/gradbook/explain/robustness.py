"""Accuracy against ε, with and without a defence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import pandas as pd

from gradbook.errors import GradbookError, suggestion
from gradbook.explain.attacks import PGD_STEPS, Victim, checked_epsilon
from gradbook.explain.defences import Defence
from gradbook.explain.probe import Probe

ATTACKS = ("fgsm", "pgd")


@dataclass(frozen=True)
class Outcome:
    attack: str
    defence: str  # none; unaware, if the attacker does not know of it; or aware
    epsilon: float
    accuracy: float
    images: np.ndarray  # as attacked, in [0, 1]
    answers: np.ndarray

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("attack", "defence", "epsilon", "accuracy")}


def accuracy_under_attack(
    model: keras.Model,
    images: Any,
    labels: Any,
    epsilons: Sequence[float],
    attacks: Sequence[str] = ATTACKS,
    defence: Defence | None = None,
    steps: int = PGD_STEPS,
    **options: Any,
) -> pd.DataFrame:
    """A row of `attack`, `defence`, `epsilon` and `accuracy` for each case. Pixels move by exactly ε.

    PGD keeps whatever FGSM or a smaller ε has found, so its accuracy is never above theirs. A defence
    is scored twice: against an attacker who is `unaware` of it, and against one who is `aware`, and
    who also keeps what the first one found. Only the second says how safe the model is.
    """
    probe = Probe(model, images, **options)
    return pd.DataFrame(each.row() for each in outcomes(probe, labels, epsilons, attacks, defence, steps))


def outcomes(
    probe: Probe,
    labels: Any,
    epsilons: Sequence[float],
    attacks: Sequence[str],
    defence: Defence | None,
    steps: int,
) -> Iterator[Outcome]:
    if unknown := [name for name in attacks if name not in ATTACKS]:
        raise GradbookError(f'There is no attack "{unknown[0]}". {suggestion(unknown[0], ATTACKS)}')
    bare, defended = Victim(probe, labels), Victim(probe, labels, defence)
    earlier = {bare: bare.clean, defended: bare.clean}

    def attack(victim: Victim, name: str, epsilon: float, *known: np.ndarray) -> np.ndarray:
        found = _fooling(victim, victim.fgsm(epsilon), *known)
        if name == "pgd":
            found = _fooling(victim, found, earlier[victim])
            found = earlier[victim] = victim.pgd(epsilon, steps, seed=0, known=found)
        return found

    for epsilon in sorted(set(map(checked_epsilon, epsilons))):
        for name in dict.fromkeys(attacks):
            found = attack(bare, name, epsilon)
            cases = [("none", bare, found)]
            if defence:
                cases += [
                    ("unaware", defended, found),
                    ("aware", defended, attack(defended, name, epsilon, found)),
                ]
            for case, victim, pixels in cases:
                answers = victim.answers(pixels)
                yield Outcome(name, case, epsilon, float(np.mean(answers == victim.labels)), pixels, answers)


def _fooling(victim: Victim, pixels: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """`pixels`, with another attempt wherever they leave the model right."""
    for other in others:
        is_right = victim.answers(pixels) == victim.labels
        pixels = np.where(is_right.reshape(-1, *(1,) * (pixels.ndim - 1)), other, pixels)
    return pixels
