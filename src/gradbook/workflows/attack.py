"""`gradbook attack`: a project's accuracy against ε, with pictures of what fooled it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gradbook.data.prepared import Prepared, take_rows
from gradbook.errors import GradbookError, suggestion
from gradbook.report.charts import save_accuracy_curves
from gradbook.report.pictures import Tile, as_bytes, contact_sheet
from gradbook.shipping.bundle import Bundle
from gradbook.shipping.image_files import replaceable, save_images
from gradbook.workflows.evaluate import model_fingerprint
from gradbook.workflows.project import Project
from gradbook.workflows.revisions import WORKSPACE, Revision, require_current_model
from gradbook.workflows.subject import Subject, require_trained_on

if TYPE_CHECKING:
    from gradbook.explain.defences import Defence
    from gradbook.explain.robustness import Outcome

logger = logging.getLogger(__name__)

EPSILONS = {1: (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), 3: (1 / 255, 2 / 255, 4 / 255, 8 / 255)}  # by channels
PICTURED = 8


@dataclass(frozen=True)
class Plan:
    attacks: Sequence[str]
    epsilons: Sequence[float]  # none means those usual for grey or for colour images
    steps: int
    examples: int
    output: Path
    defence: str | None = None
    target: str | None = None


def attack_project(project: Project, plan: Plan) -> pd.DataFrame:
    prepared, bundle = Prepared(project.prepared), Bundle(project.models, project.params)
    require_trained_on(bundle, prepared)
    require_current_model(project)
    subject = Subject(bundle, plan.target, "attack")
    chart, *sheets = replaceable([plan.output / f"{name}.png" for name in ("accuracy", *plan.attacks)])
    image, target, model = subject.image("An attack"), subject.target, bundle.model
    from gradbook.explain import Probe
    from gradbook.explain.robustness import outcomes

    defence, usual = _defence(plan.defence), {*EPSILONS[image.shape[-1]], bundle.params.augment.adversarial}
    epsilons, rows = (0, *(plan.epsilons or usual)), []
    pictures: dict[str, list[list[Tile]]] = {name: [] for name in plan.attacks}
    for split in _splits(project, bundle):
        arrays = prepared.arrays(split)
        arrays = take_rows(arrays, subject.labelled_rows(arrays)[: plan.examples])
        probe, labels = Probe(model, arrays, **subject.options(image)), arrays[target.name]
        logger.info(
            f"Attacking {len(labels):,} examples of {split}. With fewer --examples it takes less time."
        )
        for outcome in outcomes(probe, labels, epsilons, plan.attacks, defence, plan.steps):
            rows.append({"split": split, **outcome.row(), "examples": len(labels)})
            if outcome.defence == "none" and outcome.epsilon:
                logger.info(f"{split}, {outcome.attack} at ε = {outcome.epsilon:.3g}: {outcome.accuracy:.1%}")
            if split == "dev" and outcome.defence == "none":
                pictures[outcome.attack].append(_tiles(outcome, labels, subject))

    table = pd.DataFrame(rows).sort_values(["split", "attack"], kind="stable").round(5)
    plan.output.mkdir(parents=True, exist_ok=True)
    save_accuracy_curves(chart, table)
    save_images((contact_sheet(pictures[name], side=128) for name in plan.attacks), sheets)
    logger.info(f"The chart and example pictures are in {plan.output}.")
    return table


def _splits(project: Project, bundle: Bundle) -> list[str]:
    """Test too, once `evaluate` has scored this model on it, and so has counted the look."""
    if not project.params.evaluate.test:
        return ["dev"]
    record = Revision.named(project.root, WORKSPACE).record()
    if record.test is None or record.model != model_fingerprint(bundle):
        raise GradbookError("evaluate.test is true, but this model has no test score yet. Run `dvc repro`.")
    return ["dev", "test"]


def _defence(text: str | None) -> Defence | None:
    from gradbook.explain import jpeg, median_filter, reduce_bits

    if text is None:
        return None
    kinds = {"bits": (reduce_bits, 3), "median": (median_filter, 3), "jpeg": (jpeg, 75)}
    name, _, strength = text.partition(":")
    if name not in kinds or (strength and not strength.isdecimal()):
        advice = suggestion(text, [f"{name}:{usual}" for name, (_, usual) in kinds.items()])
        raise GradbookError(f'--defence is "{text}", but must be a name and a whole number. {advice}')
    make, usual = kinds[name]
    return make(int(strength or usual))


def _tiles(outcome: Outcome, labels: np.ndarray, subject: Subject) -> list[Tile]:
    """The first examples, whether or not they were fooled."""
    answers = subject.class_names(outcome.answers[:PICTURED])
    marks = np.where(outcome.answers == labels, "✓", "✗")
    return [
        (as_bytes(outcome.images[row]), f"ε {outcome.epsilon:.2g}: {marks[row]} {answer}")
        for row, answer in enumerate(answers)
    ]
