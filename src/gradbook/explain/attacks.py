"""The small changes to an image that make a classifier wrong.

ε is the most that any pixel may change, as a share of the range from black to white: 0.25 is 63.75
levels of a byte. Results stay inside that range.

The attacks descend the true class's log-odds. Cross-entropy is a falling function of those, so the
sign of its gradient is the same; but it rounds to zero where the model is sure, which would pass for
robustness.
"""

from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.errors import GradbookError
from gradbook.explain.defences import Defence
from gradbook.explain.inputs import Batch
from gradbook.explain.probe import Probe
from gradbook.explain.taps import Tensor
from gradbook.nn import kernels

PGD_STEPS = 40
STEPS_PER_LOOK = 5  # between looks at which examples are already wrong, and need no more steps


def fgsm(model: keras.Model, images: Any, labels: Any, epsilon: float, **options: Any) -> np.ndarray:
    """The fast gradient sign method: one step as far as ε allows.

        x' = clip(x + ε·sign(∂loss / ∂x))

    The result has the images' dtype. Bytes move by whole levels, never more than ε.

    Reference: Goodfellow, Shlens and Szegedy, ICLR 2015.
    """
    victim = Victim(Probe(model, images, **options), labels)
    return victim.in_own_units(victim.fgsm(victim.whole_levels(epsilon)))


def pgd(
    model: keras.Model,
    images: Any,
    labels: Any,
    epsilon: float,
    steps: int = PGD_STEPS,
    seed: int = 0,
    **options: Any,
) -> np.ndarray:
    """Projected gradient descent: from a random start, many small signed steps, each kept within ε.

    An example is left as it is once the model gets it wrong.

    Reference: Madry et al., ICLR 2018.
    """
    victim = Victim(Probe(model, images, **options), labels)
    return victim.in_own_units(victim.pgd(victim.whole_levels(epsilon), steps, seed))


def step_size(epsilon: float, steps: int) -> float:
    """Enough in all to cross the ε-box from any start (Madry et al.); 1.25 ε for one step (Wong et al.)."""
    return epsilon * min(1.25, 2.5 / steps)


class Victim:
    """A model under attack, perhaps behind a defence. Its methods take and give pixels in [0, 1].

    A defence has no useful gradient, so the attacker takes the network's at the defended image, as if
    the defence changed nothing (Athalye, Carlini and Wagner, ICML 2018).
    """

    def __init__(self, probe: Probe, labels: Any, defence: Defence | None = None) -> None:
        if probe.kind != "class":
            raise GradbookError("An attack needs a model that gives each image one class.")
        self.probe, self.labels, self.defence = probe, probe.classes(labels), defence
        self._black, white = probe.value_range
        self._span = white - self._black
        self.clean = (np.asarray(probe.images, "float32") - self._black) / self._span
        self._everyone = np.arange(len(probe))
        self._signs = probe.repeated(self._ascent)

    def answers(self, pixels: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        return self.probe.predict(rows=rows, images=self._as_seen(pixels))

    def fgsm(self, epsilon: float) -> np.ndarray:
        return np.clip(self.clean + checked_epsilon(epsilon) * self._first_direction, 0, 1)

    def pgd(self, epsilon: float, steps: int, seed: int, known: np.ndarray | None = None) -> np.ndarray:
        """`known` is an earlier attack within ε. Where that fools the model, it is kept."""
        if steps < 1:
            raise GradbookError(f"PGD needs 1 step or more, not {steps}.")
        found = (self.clean if known is None else known).copy()
        rows = np.flatnonzero(self.answers(found) == self.labels)
        lowest, highest = (np.clip(self.clean + side * checked_epsilon(epsilon), 0, 1) for side in (-1, 1))
        noise = np.random.default_rng(seed).uniform(-epsilon, epsilon, found.shape)
        found[rows] = np.clip(self.clean + noise, 0, 1)[rows]
        for step in range(1, steps + 1):
            if not len(rows) or not epsilon:
                break
            moved = found[rows] + step_size(epsilon, steps) * self._direction(found[rows], rows)
            found[rows] = np.clip(moved, lowest[rows], highest[rows])
            if step % STEPS_PER_LOOK == 0:
                rows = rows[self.answers(found[rows], rows) == self.labels[rows]]
        return found

    def whole_levels(self, epsilon: float) -> float:
        """For integer pixels, ε rounded down to what they can hold."""
        if self.probe.images.dtype.kind == "f":
            return epsilon
        return int(checked_epsilon(epsilon) * self._span + 1e-6) / self._span

    def in_own_units(self, pixels: np.ndarray) -> np.ndarray:
        values, dtype = self._black + self._span * pixels, self.probe.images.dtype
        return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)

    @cached_property
    def _first_direction(self) -> np.ndarray:
        return self._direction(self.clean, self._everyone)

    def _direction(self, pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.probe.map(self._signs, self.labels[rows], rows=rows, images=self._as_seen(pixels))

    def _ascent(self, batch: Batch, labels: np.ndarray) -> Tensor:
        probe = self.probe

        def odds(values: list[Tensor]) -> Tensor:
            return ops.sum(probe.log_odds(probe.run(probe.with_images(batch, values[0]))[0], labels))

        return -ops.sign(kernels.gradients(odds, [batch[probe.position]])[0])

    def _as_seen(self, pixels: np.ndarray) -> np.ndarray:
        return self._black + self._span * (self.defence(pixels) if self.defence else pixels)


def checked_epsilon(epsilon: float) -> float:
    if not 0 <= epsilon <= 1:
        raise GradbookError(
            f"ε is {epsilon:g}, but it is a share of the pixels' range, from 0 to 1, such as 8 / 255."
        )
    return float(epsilon)
