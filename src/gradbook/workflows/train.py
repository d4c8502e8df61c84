"""The `train` stage."""

import csv
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gradbook.data.prepared import Prepared
from gradbook.errors import require_extra
from gradbook.tasks.learnt import write_learnt
from gradbook.training.startup import import_keras
from gradbook.workflows.fingerprint import training_fingerprint
from gradbook.workflows.project import Layout, Project, worker_suffix, write_json


def train(project: Project, out: Layout) -> None:
    params, prepared = project.params, Prepared(project.prepared)
    import_keras(params.train.backend, params.train.device)
    from gradbook.shipping.bundle import write_bundle, write_snapshots
    from gradbook.shipping.signals import write_dev_summary
    from gradbook.workflows.continuation import write_endings
    from gradbook.workflows.fitting import Fitting, training_arrays

    fingerprint, callbacks = training_fingerprint(params, prepared), []
    if params.train.tensorboard:
        require_extra("tensorboard", "tensorboard")
        from gradbook.training.tensorboard_log import TensorBoardLog

        callbacks.append(
            TensorBoardLog(project.reports / "tensorboard" / f"{fingerprint[:8]}{worker_suffix()}")
        )
    fitting = Fitting(params, prepared, _checkpoints(project) / fingerprint)
    trained = fitting.runs(callbacks)
    folds = fitting.folds(trained.runs[0].kept_epochs)
    weights, decisions = [run.weights for run in trained.runs], [run.decisions for run in trained.runs]
    write_bundle(
        out.models, params, trained.task, trained.model, weights, decisions, trained.learner.companions
    )
    trained.learner.save_extras(trained.model, out.models)
    if "drift" in trained.task.offers:
        write_dev_summary(
            out.models, trained.task, trained.learner, trained.model, decisions[0], prepared.arrays("dev")
        )
    write_snapshots(out.models, trained.runs[0].snapshots)
    write_learnt(out.models, trained.task, params.model, training_arrays(params, prepared))
    write_endings(out.models, [run.ending for run in trained.runs], params, prepared)
    write_json(out.models / "training.json", trained.setting)
    if folds:
        write_json(out.models / "folds.json", folds)
    _write_history(out.metrics / "history.csv", trained.runs[0].history)
    write_json(out.reports / "timing.json", trained.timing)


def finish(project: Project) -> None:
    """Checkpoints go only once the model is safely in place."""
    shutil.rmtree(_checkpoints(project), ignore_errors=True)


def _checkpoints(project: Project) -> Path:
    return project.scratch / f"checkpoints{worker_suffix()}"


def _write_history(path: Path, history: Sequence[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        columns = ["epoch", *dict.fromkeys(name for logs in history for name in logs)]
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for epoch, logs in enumerate(history, 1):
            writer.writerow({name: f"{value:.7g}" for name, value in logs.items()} | {"epoch": epoch})
