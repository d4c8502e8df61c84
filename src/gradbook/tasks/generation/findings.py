"""The ways in which a GAN fails, read from its samples and from the history of its training."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gradbook.analysis.findings import Finding, Urgency, show_number
from gradbook.data.prepared import Arrays
from gradbook.params import Params
from gradbook.tasks.generation.copying import COPY
from gradbook.tasks.generation.defaults import USUAL_DISCRIMINATOR_RATE, USUAL_RATE

LEAST_VARIETY = 0.5
LEAST_COVERAGE = 0.85
LEAST_RECALL = 0.1
SWING = 1.3  # a rise of the distance by this factor, from one low point
LEAST_RISE = 1.0  # and by this much, where the judge's features have a total variance of 64
SURE = 0.05  # the discriminator's mean error on either kind of image, once it has won
MOST_COPIES = 0.1


def mode_collapse(
    scores: Mapping[str, float], lost: Sequence[str], history: Arrays, params: Params
) -> Iterator[Finding]:
    """`scores` are the kept generator's on dev, and `lost` names the classes that it hardly draws."""
    signs = []
    if scores.get("variety", 1) < LEAST_VARIETY:
        signs.append(f"Samples lie only {scores['variety']:.0%} as far from each other as real images do.")
    # The judge misreads samples that are like no real image, so those alone prove no class lost.
    if scores["class_coverage"] < LEAST_COVERAGE and (signs or scores["recall"] >= LEAST_RECALL):
        signs.append(
            f"They all but leave out {', '.join(lost[:12])}{' and more' * (len(lost) > 12)}: "
            f"{1 - scores['class_coverage']:.0%} of the real images."
        )
    urgency = Urgency.TRAINING_BROKEN
    if signs:
        signs.append(f"Recall is {scores['recall']:.0%}.")
    elif (variety := history.get("val_variety")) is not None and variety[-1] < LEAST_VARIETY <= max(variety):
        urgency = Urgency.CAUTION
        signs.append(
            f"The kept generator is sound, but by epoch {len(variety)} samples lay only {variety[-1]:.0%} "
            "as far from each other as real images do."
        )
    if signs:
        advice, changes = _for_collapse(params)
        evidence = " ".join(["The generator shows mode collapse.", *signs])
        yield Finding("unstable", evidence, advice, changes, urgency, size=2.0, title="Mode collapse")


def poor_samples(scores: Mapping[str, float], params: Params) -> Iterator[Finding]:
    if scores["recall"] >= LEAST_RECALL or scores.get("variety", 1) < LEAST_VARIETY:
        return
    evidence = (
        f"The samples vary, but the judge tells them from real images: recall is {scores['recall']:.0%}."
    )
    advice = "Train for longer. Photos need many more steps than digits, and thousands of images."
    changes = _for_longer(params)
    yield Finding("bias", evidence, advice, changes, Urgency.GAP, title="Samples do not pass for real")


def oscillation(history: Arrays, params: Params) -> Iterator[Finding]:
    distances = history["val_frechet_distance"]
    if len(swings := _upswings(distances)) < 2:
        return
    low, high = max(swings, key=lambda swing: distances[swing[1]] - distances[swing[0]])
    evidence = (
        f"Training shows oscillation: the Fréchet distance on dev fell and rose again {len(swings)} times, "
        f"as from {show_number(distances[low])} in epoch {low + 1} to {show_number(distances[high])} in "
        f"epoch {high + 1}."
    )
    train = params.train
    changes: dict[str, Any] = {
        "train.learning_rate": float(f"{min(train.learning_rate / 2, USUAL_RATE):.2g}")
    }
    changes |= {"train.momentum": 0.5} if train.momentum > 0.5 else {}
    changes |= {"train.generator_average": 0.999} if train.generator_average < 0.99 else {}
    advice = "The two networks circle each other. Take smaller steps, and keep the generator's average."
    yield Finding("unstable", evidence, advice, changes, Urgency.TRAINING_BROKEN, title="Oscillation")


def discriminator_won(history: Arrays, params: Params) -> Iterator[Finding]:
    train, real, fake = params.train, history["real_score"][-1], history["fake_score"][-1]
    if fake > SURE or real < 1 - train.label_smoothing - SURE:
        return
    evidence = (
        f"The discriminator has won: in the last epoch it gave real images a {real:.1%} chance of being "
        f"real, and generated ones {fake:.1%}. In an even game both are near 50%."
    )
    rate = float(f"{min(train.discriminator_rate / 2, USUAL_DISCRIMINATOR_RATE):.2g}")
    changes: dict[str, Any] = {"train.discriminator_rate": rate}
    changes |= {"train.discriminator_steps": 1} if train.discriminator_steps > 1 else {}
    changes |= {"train.adversarial_loss": "non_saturating"} if train.adversarial_loss == "minimax" else {}
    advice = "The generator learns little from a discriminator that is never in doubt. Slow that down."
    title = "The discriminator has won"
    yield Finding("unstable", evidence, advice, changes, Urgency.TRAINING_BROKEN, size=1.0, title=title)


def copying(closeness: np.ndarray, side: int, params: Params) -> Iterator[Finding]:
    if (share := np.mean(closeness <= COPY)) <= MOST_COPIES:
        return
    evidence = (
        f"The generator is copying: {share:.0%} of {len(closeness)} samples are at least three times as near "
        "to a training image as any dev image is."
    )
    changes: dict[str, Any] = {"train.examples": None}
    if not params.train.examples:
        changes = {"train.epochs": max(params.train.epochs // 2, 1)}
        changes |= {} if params.augment.shift else {"augment.shift": max(side // 8, 1)}
    advice = "Whoever sees these samples sees the training data. More images are the surest cure."
    yield Finding(
        "variance", evidence, advice, changes, Urgency.GAP, title="Samples copy the training images"
    )


def _for_collapse(params: Params) -> tuple[str, dict[str, Any]]:
    model, train = params.model, params.train
    changes: dict[str, Any] = {"model.noise_size": 64} if model.noise_size < 16 else {}
    if train.discriminator_rate < USUAL_DISCRIMINATOR_RATE / 4:
        changes["train.discriminator_rate"] = USUAL_DISCRIMINATOR_RATE
    if not USUAL_RATE / 10 <= train.learning_rate <= 2 * USUAL_RATE:
        changes["train.learning_rate"] = USUAL_RATE
    changes |= {"train.momentum": 0.5} if train.momentum > 0.5 else {}
    changes |= {"model.normalization": "batch"} if model.normalization in (None, "none") else {}
    changes |= {"train.examples": None} if train.examples else {}
    changes |= {"train.adversarial_loss": "non_saturating"} if train.adversarial_loss == "minimax" else {}
    if changes:
        return "Go back to settings under which the two networks keep pace with each other.", changes
    advice = "Train for longer, and let the discriminator catch up before each step of the generator."
    return advice, {
        **_for_longer(params),
        "train.discriminator_steps": max(train.discriminator_steps, 2),
    }


def _for_longer(params: Params) -> dict[str, Any]:
    epochs, patience = params.train.epochs, params.train.patience
    return {"train.epochs": 2 * epochs} | ({"train.patience": 2 * patience} if patience else {})


def _upswings(distances: np.ndarray) -> list[tuple[int, int]]:
    """The epochs at the foot and the top of each large rise."""
    rising = np.diff(np.concatenate([[0], np.diff(distances) > 0, [0]]))
    rises = zip(np.flatnonzero(rising > 0), np.flatnonzero(rising < 0), strict=True)
    bars = np.maximum(SWING * distances, distances + LEAST_RISE)
    return [(int(low), int(high)) for low, high in rises if distances[high] > bars[low]]
