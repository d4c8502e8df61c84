"""A trial before a long run: read the data, build the network, and overfit one batch."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.task import Task
from gradbook.training.startup import import_keras
from gradbook.workflows.prepare import prepare
from gradbook.workflows.project import Layout, Project

BATCH = 16
STEPS = 400
FITTED = 0.05  # of the first loss


def check_project(project: Project) -> Iterator[str]:
    """Lines to print as they come. Reads the data afresh, and leaves the pipeline's outputs as they are."""
    params = project.params
    project.scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=project.scratch) as scratch:
        out = Layout(Path(scratch))
        prepare(project, out)
        prepared = Prepared(out.prepared)
        task, train = load_task(params.task, prepared.summary["preprocessing"]), prepared.arrays("train")
        import_keras(params.train.backend, params.train.device)
        task.validate(params)
        yield "params.yaml and the data are valid.\n"
        yield from _network_table(task.learner(params).network(train))
        if "overfit" not in task.offers:
            yield f"\nOverfitting one batch would prove nothing about {params.task}, so it is not tried."
            return

        batch = task.overfit_batch(train, BATCH, params)
        losses = _overfit(task, _free_to_memorize(params), batch)

    fall = f"from {losses[0]:.3g} to {min(losses):.3g} in {len(losses)} steps"
    outcome = f"loss on {count_rows(batch)} examples went {fall}"
    if min(losses) > FITTED * losses[0]:
        raise GradbookError(
            f"The network cannot overfit one batch: its {outcome}. Try another train.learning_rate or a "
            "larger network, and check any loss or architecture of your own."
        )
    yield f"\nThe network overfits one batch, as it should: its {outcome}."


def _network_table(model: Any) -> Iterator[str]:
    import keras

    rows = [("layer", "type", "output", "parameters")]
    for layer in model.layers:
        shapes = (tensor.shape[1:] for tensor in keras.tree.flatten(layer.output))
        output = ", ".join(f"({', '.join(['batch', *map(str, shape)])})" for shape in shapes)
        rows.append((layer.name, type(layer).__name__, output, f"{layer.count_params():,}"))
    trainable = sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)
    rows += [("total", "", "", f"{model.count_params():,}"), ("trainable", "", "", f"{trainable:,}")]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *words, count in rows:
        yield "  ".join([*map(str.ljust, words, widths), count.rjust(widths[-1])])


def _free_to_memorize(params: Params) -> Params:
    """The user's network, loss, optimizer and rate, without what holds them back or needs a dev set."""
    off = ("model.dropout", "train.weight_decay", "train.l1", "train.l2", "train.label_smoothing")
    unset = (
        "model.min_recall",
        "model.min_precision",
        "train.max_norm",
        "train.patience",
        "train.class_weight",
    )
    changes = {
        "augment": {},
        "evaluate.metric": "loss",
        "train.epochs": STEPS,
        "train.batch_size": BATCH,
        "train.batch_growth": 1,
        "train.schedule": "cosine",
        "train.schedule_options": {},
        "train.warmup": 0.02,
        "train.proximal": False,
        "train.callbacks": [],
    }
    return with_changes(params, dict.fromkeys(off, 0.0) | dict.fromkeys(unset) | changes)


def _overfit(task: Task, params: Params, batch: Arrays) -> list[float]:
    """The loss at each step, until it is low enough."""
    import keras

    from gradbook.training import progress
    from gradbook.training.engines import engine_type
    from gradbook.training.hardware import choose_hardware
    from gradbook.workflows.fitter import Fitter

    class StopWhenFitted(keras.callbacks.Callback):
        def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
            losses.append(logs["loss"])
            self.model.stop_training = losses[-1] <= FITTED * losses[0]

    losses: list[float] = []
    hardware = choose_hardware(params.train)
    fitter = Fitter(params, task, engine_type()(hardware.on_gpu, "single"), hardware.policy, batch, batch)
    level = progress.logger.level
    progress.logger.setLevel(logging.WARNING)  # each step is an epoch here, and would print a line
    try:
        fitter.run(0, None, callbacks=[StopWhenFitted()])
    finally:
        progress.logger.setLevel(level)
    return losses
