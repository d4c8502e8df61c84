"""The `evaluate` stage: scores, and everything for the report that needs the model."""

import hashlib
import json
import logging
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from gradbook.analysis.constraints import LATENCY, SIZE, check_constraints
from gradbook.analysis.ladder import Measure
from gradbook.analysis.latency import latency_ms
from gradbook.analysis.resampling import DevRecord
from gradbook.analysis.scoring import mean_and_spread, mean_scores, rung, scores_to_compare
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.shipping.bundle import Bundle
from gradbook.tasks.keys import refusal
from gradbook.tasks.task import Task
from gradbook.training.startup import import_keras
from gradbook.workflows.fingerprint import setting
from gradbook.workflows.project import Layout, Project, write_json
from gradbook.workflows.revisions import RECORD, count_test_scorings, require_current_model
from gradbook.workflows.subject import require_trained_on

logger = logging.getLogger(__name__)


def evaluate(project: Project, out: Layout) -> None:
    params, prepared = project.params, Prepared(project.prepared)
    bundle = Bundle(project.models, params)
    require_trained_on(bundle, prepared)
    require_current_model(project)
    if params.evaluate.test and "test" not in prepared.splits:
        raise GradbookError("params.yaml: evaluate.test is true, but there is no test set. Raise split.test.")
    if bundle.task.diagnostics(params).measure is None:
        for key in params.evaluate.changed("human_error", "learning_curve", "error_tags"):
            raise refusal(f"evaluate.{key}", f"{params.task} has no right answers to count errors by")
    import_keras(params.train.backend, params.train.device)
    task, splits = bundle.task, _scored_splits(bundle.task, bundle.params, prepared, params.evaluate.test)
    runs = predict_runs(bundle, splits)
    scores = {split: mean_scores(task, params, splits[split], runs[split]) for split in splits}
    scores |= _scores_by_source(bundle, params, prepared, splits, runs)
    if params.split.folds:
        scores["cross_validation"] = mean_and_spread(json.loads((project.models / "folds.json").read_bytes()))
    write_json(out.metrics / "scores.json", scores)

    # Latency varies from run to run, so it stays out of everything that DVC or git keeps.
    limits = params.evaluate.constraints
    measured = scores["dev"] | {SIZE: (project.models / "model.keras").stat().st_size / 1e6}
    if LATENCY in limits:
        measured[LATENCY] = latency_ms(lambda row: bundle.learner.infer(bundle.model, row), splits["dev"])
    constraints = check_constraints(limits, measured)
    write_json(out.reports / "constraints.json", [asdict(constraint) for constraint in constraints])
    lasting = [constraint for constraint in constraints if constraint.name != LATENCY]

    trained_in = json.loads((project.models / "training.json").read_bytes())
    fingerprints = {name: split["fingerprint"] for name, split in prepared.summary["splits"].items()}
    DevRecord(
        dev=fingerprints["dev"],
        examples=count_rows(splits["dev"]),
        model=model_fingerprint(bundle),
        test=fingerprints["test"] if params.evaluate.test else None,
        setting=trained_in,
        yardstick={key: repr(setting(params, key)) for key in sorted(task.scoring_keys(params))},
        broken_constraints=[str(constraint) for constraint in lasting if not constraint.passed],
        scores=scores_to_compare(task, params, splits["dev"], runs["dev"]),
    ).write(out.root / RECORD)

    evaluation = _for_the_report(bundle, params, prepared, splits, runs)
    evaluation.summary["constraints"] = [asdict(constraint) for constraint in lasting]
    evaluation.summary["size_mb"] = measured[SIZE]
    evaluation.write(out.reports / "evaluation")

    metric = task.metric(params)[0]
    print(
        f"{metric}:",
        ", ".join(f"{split} {row[metric]:.5g}" for split, row in scores.items() if metric in row),
    )
    for constraint in constraints:
        print(constraint)


def finish(project: Project) -> None:
    if project.params.evaluate.test:
        count = count_test_scorings(project)
        models = "different models have" if count > 1 else "model has"
        warning = " Choosing among them by this score turns test into a second dev set." if count > 1 else ""
        print(f"{count} {models} been scored on this test set.{warning}")


def predict_runs(bundle: Bundle, splits: Mapping[str, Arrays]) -> dict[str, list[Arrays]]:
    """By split, each seed's predictions."""
    runs: dict[str, list[Arrays]] = {split: [] for split in splits}
    for decisions in bundle.runs():
        for split, arrays in splits.items():
            outputs = bundle.learner.infer(bundle.model, arrays)
            if not all(np.isfinite(array).all() for array in outputs.values()):
                raise GradbookError(f"The network's outputs on {split} overflow. Lower train.learning_rate.")
            runs[split].append(bundle.task.predictions(outputs, decisions))
    return runs


def _scored_splits(task: Task, trained_with: Params, prepared: Prepared, test: bool) -> dict[str, Arrays]:
    from gradbook.workflows.fitting import training_arrays

    splits: dict[str, Arrays] = {
        name: prepared.arrays(name) for name in prepared.splits if test or name != "test"
    }
    train = training_arrays(trained_with, prepared)
    return splits | {"train": take_rows(train, task.scored_rows(train))}


def _scores_by_source(
    bundle: Bundle,
    params: Params,
    prepared: Prepared,
    splits: Mapping[str, Arrays],
    runs: Mapping[str, list[Arrays]],
) -> dict[str, dict[str, float]]:
    """`<split>_main` and `<split>_production`, for the splits that hold both."""
    scores = {}
    for split, arrays in splits.items() if params.data.production else ():
        in_production = (prepared.rows(split)["source"] == "production").to_numpy()
        is_production = np.isin(arrays["example_hash"], prepared.arrays(split)["example_hash"][in_production])
        if is_production.any() and not is_production.all():
            for source, rows in (("main", ~is_production), ("production", is_production)):
                chosen = [take_rows(predictions, rows) for predictions in runs[split]]
                scores[f"{split}_{source}"] = mean_scores(
                    bundle.task, params, take_rows(arrays, rows), chosen
                )
    return scores


def model_fingerprint(bundle: Bundle) -> str:
    digest = hashlib.sha256()
    for decisions in bundle.runs():
        digest.update(json.dumps(decisions).encode())
        for weight in bundle.model.get_weights():
            digest.update(weight.tobytes())
    return digest.hexdigest()[:16]


def _for_the_report(
    bundle: Bundle,
    params: Params,
    prepared: Prepared,
    splits: Mapping[str, Arrays],
    runs: Mapping[str, list[Arrays]],
) -> Stored:
    from gradbook.workflows.illustrations import augmented_examples, error_heat

    task, model = bundle.task, bundle.model
    learner, measure = bundle.learner, task.diagnostics(params).measure
    predictions = {split: runs[split][0] for split in splits if split != "test"}
    if bundle.params.train.examples:  # wrong labels are sought in all of train, trained on or not
        train = take_rows(prepared.arrays("train"), task.scored_rows(prepared.arrays("train")))
        predictions["train"] = task.predictions(learner.infer(model, train), bundle.decisions)
    rungs = {split: measure and rung(task, params, measure, splits[split], runs[split]) for split in splits}
    summary = {
        "rungs": {split: asdict(found) for split, found in rungs.items() if found},
        "train_scored": count_rows(splits["train"]),
        "parameters": model.count_params(),
        "versions": bundle.summary["versions"],
        "layers": _layer_health(bundle, splits["train"]),
        "learning_curve": _learning_curve(params, prepared, measure) if measure else [],
    }
    pictures = dict(learner.exhibits(model, prepared, bundle.snapshots))
    if "explain" in task.offers:
        errors = task.diagnostics(params).errors(splits["dev"], predictions["dev"])
        pictures["error_heat"] = error_heat(bundle, splits["dev"], errors or ())
        pictures["augmented"] = augmented_examples(bundle, prepared.arrays("train"))
    drawn = {name: arrays for name, arrays in pictures.items() if arrays}
    return Stored(prepared.summary["fingerprint"], summary, predictions | drawn)


def _layer_health(bundle: Bundle, train: Arrays) -> list[dict[str, Any]]:
    from gradbook.workflows.health import learner_health

    learner = bundle.task.learner(with_changes(bundle.params, {"augment": {}}))
    return learner_health(learner, bundle.model, train)


def _learning_curve(params: Params, prepared: Prepared, measure: Measure) -> list[dict[str, Any]]:
    """The error on train and dev after training on each share of the examples, for as many steps."""
    from gradbook.workflows.fitting import fit_runs

    total = min(count_rows(prepared.arrays("train")), params.train.examples or math.inf)
    points = []
    for share in sorted(set(params.evaluate.learning_curve)):
        examples = max(2, round(share * total))
        logger.info(f"Learning curve: training on {examples:,} examples.")
        # With the same epochs, less data would also mean fewer steps, and the two could not be told apart.
        stretch, patience = (
            math.ceil(total / params.train.batch_size) / math.ceil(examples / params.train.batch_size),
            params.train.patience,
        )
        changes = {
            "train.examples": examples,
            "train.runs": 1,
            "train.continue_from": None,
            "train.epochs": round(params.train.epochs * stretch),
            "train.patience": patience and round(patience * stretch),
        }
        smaller = with_changes(params, changes)
        trained = fit_runs(smaller, prepared)
        task, splits = trained.task, _scored_splits(trained.task, smaller, prepared, test=False)
        point: dict[str, Any] = {"examples": examples}
        for split in ("train", "dev"):
            outputs = trained.learner.infer(trained.model, splits[split])
            predictions = task.predictions(outputs, trained.runs[0].decisions)
            found = rung(task, params, measure, splits[split], [predictions])
            point[split] = found and found.error
        points.append(point)
    return points
