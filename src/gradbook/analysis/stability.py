"""Whether training itself went wrong, read from the loss curve and from the trained layers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gradbook.analysis.findings import Finding, Urgency, show_number
from gradbook.analysis.remedies import Remedies

Layers = Sequence[Mapping[str, Any]]
"""As from `LayerStatistics.measure`, with `width`, and `weight_scale` where there is a kernel."""

STUCK = 0.5  # share of a layer's units
SWOLLEN = 5.0  # times the scale at which kernels start
GRADIENT_RANGE = 1e4  # between the first layer and the last


def stability_findings(
    losses: np.ndarray, layers: Layers, remedies: Remedies, underfits: bool
) -> Iterator[Finding]:
    """`losses` is the training loss of each epoch."""
    rate = remedies.params.train.learning_rate
    stuck = [*_stuck_units(layers), *_uneven_gradients(layers)]
    climbs, swollen = list(_climbing_loss(losses)), list(_swollen_weights(layers))
    # Under normalization, weights swell in healthy runs too, so they count only against an extreme rate.
    excess = rate / remedies.usual_rate
    if (excess >= 30 and swollen) or (excess >= 10 and (stuck or climbs)) or (climbs and underfits):
        advice, changes = remedies.for_high_rate()
        evidence = " ".join([f"A learning rate of {rate:g} looks too high.", *climbs, *swollen, *stuck])
        yield Finding("unstable", evidence, advice, changes, Urgency.TRAINING_BROKEN)
    elif stuck:
        advice, changes = remedies.for_stuck_units()
        urgency = Urgency.TRAINING_BROKEN if underfits else Urgency.CAUTION
        yield Finding("unstable", " ".join(stuck), advice, changes, urgency)


def _climbing_loss(losses: np.ndarray) -> Iterator[str]:
    lowest = np.minimum.accumulate(losses)
    # Measured against the first epoch too, or the jitter of a loss near zero would count.
    climb = losses - np.maximum(1.2 * lowest, lowest + 0.2 * losses[0])
    if (epoch := int(climb.argmax())) and climb[epoch] > 0:
        yield (
            f"The training loss climbed from {show_number(lowest[epoch])} to {show_number(losses[epoch])} "
            f"in epoch {epoch + 1}."
        )


def _swollen_weights(layers: Layers) -> Iterator[str]:
    worst = max(layers, key=lambda layer: layer.get("weight_scale") or 0, default={})
    if (scale := worst.get("weight_scale") or 0) > SWOLLEN:
        yield f"The weights of {worst['name']} are {scale:,.0f} times their usual starting size."


def _stuck_units(layers: Layers) -> Iterator[str]:
    wide = [layer for layer in layers if layer["width"] >= 8]  # in a narrower one, the width is the fault
    for state, words in (("dead", "units of {} never fire"), ("saturated", "outputs of {} are saturated")):
        worst = max(wide, key=lambda layer: layer[state] or 0, default={})
        if (share := worst.get(state) or 0) > STUCK:
            yield f"{share:.0%} of the {words.format(worst['name'])}."


def _uneven_gradients(layers: Layers) -> Iterator[str]:
    kernels = [layer for layer in layers if layer.get("weight_scale") and layer["gradient_norm"] is not None]
    if len(kernels) < 3:
        return
    first, last = kernels[0]["gradient_norm"], kernels[-1]["gradient_norm"]
    if max(first, last) > GRADIENT_RANGE * min(first, last):
        yield (
            f"Gradients {'vanish' if first < last else 'explode'}: their norm is {last:.2g} at "
            f"{kernels[-1]['name']} and {first:.2g} at {kernels[0]['name']}."
        )
