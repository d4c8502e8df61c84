"""The `study` stage: train every arm, and judge each expectation."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from gradbook.analysis.comparison import compare_scores
from gradbook.analysis.expectations import Measured, judge
from gradbook.errors import GradbookError
from gradbook.params.study import Expectation
from gradbook.report.study_figure import save_figure
from gradbook.report.study_tables import FORMAT_VERSION, csv_table, terminal_lines
from gradbook.training.hardware import choose_hardware
from gradbook.workflows.fingerprint import setting
from gradbook.workflows.project import Layout, Project, write_json
from gradbook.workflows.quiet import without_epoch_lines
from gradbook.workflows.study.arms import Arm, arms_of, expectations, in_arm
from gradbook.workflows.study.data import ArmData, study_folder
from gradbook.workflows.study.measures import Finished, kernel_gradients
from gradbook.workflows.study.runs import Runs
from gradbook.workflows.study.tuning import tuned_outcomes, tuned_ranges

logger = logging.getLogger(__name__)


def run_study(project: Project, out: Layout) -> None:
    arms, study = arms_of(project.params), project.params.study
    assert study
    expected, data = expectations(study, arms), _checked_data(project, arms)
    metric = data[0].task.metric(project.params)[0]
    names = dict.fromkeys([metric, *(each.measure or metric for each in expected)])

    runs, finished = Runs(study_folder(project), data), []
    measured: dict[str, dict[str, Measured]] = {}
    for number, (arm, own) in enumerate(zip(arms, data, strict=True), start=1):
        logger.info(f"Arm {number} of {len(arms)}: {arm.name}")
        with _about(arm), without_epoch_lines():
            finished.append(Finished(arm, own, *tuned_outcomes(arm, own, runs)))
        # A baseline has only dev scores, unless an expectation insists.
        asked = {each.measure for each in expected if arm.name in (each.arm, *each.others)}
        wanted = [name for name in names if not arm.study.baseline or name in (metric, *asked)]
        measured[arm.name] = {name: finished[-1].measure(name) for name in wanted}

    hardware = choose_hardware(project.params.train)
    results = {
        "format_version": FORMAT_VERSION,
        "claim": study.claim,
        "metric": metric,
        "seeds": study.seeds,
        "dev_examples": data[0].summary["splits"]["dev"]["examples"],
        "hardware": str(hardware),
        "across": next(iter(study.across), None),
        "verdicts": [verdict for each in expected for verdict in _verdicts(each, metric, measured)],
        "arms": [_summary(each, measured[each.arm.name]) for each in finished],
    }
    folder = out.reports / "study"
    write_json(folder / "results.json", results)
    (folder / "table.csv").write_text(csv_table(results), encoding="utf-8")
    save_figure(folder / "figure.svg", results, {name: _drawn(name, finished, metric) for name in study.show})
    print(*terminal_lines(results), sep="\n")


def _checked_data(project: Project, arms: list[Arm]) -> list[ArmData]:
    """Every arm is checked before any trains."""
    data: list[ArmData] = []
    for arm in arms:
        with _about(arm):
            data.append(ArmData(project, arm.params))
            data[-1].task.validate(arm.params)
            tuned_ranges(arm, data[-1])
            if len({each.summary["splits"]["dev"]["fingerprint"] for each in data}) > 1:
                raise GradbookError(f'dev is not that of "{arms[0].name}", so the two cannot be compared.')
            for key in sorted(data[-1].task.scoring_keys(arm.params)):
                if setting(arm.params, key) != setting(arms[0].params, key):
                    raise GradbookError(
                        f"{key} changes what the metric means. Give all arms the same value, or choose "
                        "another evaluate.metric."
                    )
    return data


def _verdicts(
    expected: Expectation, metric: str, measured: dict[str, dict[str, Measured]]
) -> Iterator[dict[str, Any]]:
    name = expected.measure or metric
    own = measured[expected.arm][name]
    if expected.relation == "beats" and not own.has_direction:
        raise GradbookError(
            f"params.yaml: study.expect: {name} is no score, so use `above` or `below` for it."
        )
    for other in expected.others:
        judged = judge(
            expected.relation, own, measured[other][name] if isinstance(other, str) else other, expected.by
        )
        said = {"arm": expected.arm, "relation": expected.relation, "other": other, "by": expected.by}
        yield said | {"measure": name} | _rounded(asdict(judged))


def _summary(finished: Finished, measured: dict[str, Measured]) -> dict[str, Any]:
    arm, lasted = finished.arm, finished.lasted
    measures = {
        name: {
            "mean": each.score.per_seed.mean(),
            "interval": compare_scores(0.0, each.score).interval,
            "seeds": each.score.per_seed.tolist(),
        }
        for name, each in measured.items()
        if each.score.runs
    }
    return {
        "name": arm.name,
        "family": arm.family,
        "at": arm.at,
        "parameters": lasted[0].weights.get("parameters") if lasted else None,
        "chosen": finished.chosen,
        "diverged": len(finished.outcomes) - len(lasted),
        "measures": _rounded(measures),
    }


def _drawn(kind: str, finished: list[Finished], metric: str) -> dict[str, Any]:
    """By arm: a line for each seed, or the first seed's histograms."""
    column = {"curves": f"val_{metric}", "training_curves": "loss"}.get(kind)
    drawn: dict[str, Any] = {}
    for each in (each for each in finished if not each.arm.study.baseline):
        if column:
            drawn[each.arm.name] = [[row.get(column, np.nan) for row in run.history] for run in each.lasted]
        elif kind == "gradients":
            drawn[each.arm.name] = list(map(kernel_gradients, each.first_layers))
        else:
            activations = [layer for layer in each.first_layers[0] if layer["weight_scale"] is None]
            drawn[each.arm.name] = [layer["histogram"] for layer in activations]
    return drawn


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return (float(f"{value:.5g}") if np.isfinite(value) else None) if isinstance(value, float) else value


@contextlib.contextmanager
def _about(arm: Arm) -> Iterator[None]:
    try:
        yield
    except GradbookError as error:
        raise (error if f'arm "{arm.name}"' in str(error) else in_arm(arm.name, error)) from None
