"""reports/index.html: one page with everything in it, and no script."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from gradbook.analysis.breakdown import Breakdown
from gradbook.analysis.constraints import LATENCY, Constraint
from gradbook.analysis.findings import show_number
from gradbook.analysis.ladder import Ladder
from gradbook.params.writing import params_text
from gradbook.report import figures
from gradbook.report.cases import Casebook, Tally
from gradbook.report.diagnosis import Diagnosis
from gradbook.report.illustrations import augmented_strips, heat_pictures
from gradbook.report.summary import headline, split_name, title
from gradbook.tasks.diagnosing import CASES_SHOWN, Case

STEPS = {"train": "bias", "train_dev": "variance", "dev": "mismatch", "test": "overfit to dev"}


@dataclass(frozen=True)
class Bar:
    """One rung. Lengths are percentages of the ladder's width."""

    name: str
    step: str
    text: str
    interval: str
    length: float
    low: float
    high: float


def render_page(
    diagnosis: Diagnosis,
    scores: Mapping[str, Mapping[str, float]],
    book: Casebook,
    errors: Sequence[Case] | None,
    doubtful: Sequence[Case],
    tally: Tally | None,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gradbook.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=lambda value: "–" if value is None else show_number(value),
        percent=lambda value: "–" if value is None else f"{value:.1%}",
        count="{:,}".format,
        yaml=lambda value: json.dumps(value, ensure_ascii=False),
        split=split_name,
        heading=title,
        picture=figures.picture,
        plot=figures.plot,
    )
    summary = diagnosis.evaluation.summary
    breakdowns = diagnosis.diagnostics.breakdowns(
        diagnosis.dev, diagnosis.prepared.rows("dev"), diagnosis.evaluation.arrays["dev"]
    )
    return environment.get_template("index.html.jinja").render(
        diagnosis=diagnosis,
        params=diagnosis.params,
        summary=summary,
        headline=headline(diagnosis),
        scores=scores,
        score_names=[name for name in scores["dev"] if not name.endswith("_std")],
        constraints=[Constraint(**values) for values in summary["constraints"]],
        limits_latency=LATENCY in diagnosis.params.evaluate.constraints,
        bars=_bars(diagnosis.ladder),
        curves=_curves(diagnosis),
        breakdowns=[(breakdown, _reliability(breakdown)) for breakdown in breakdowns],
        panels=diagnosis.diagnostics.panels(
            diagnosis.prepared, diagnosis.study, diagnosis.evaluation, diagnosis.history
        ),
        book=book,
        errors=errors,
        heat=heat_pictures(diagnosis, errors or ()),
        augmented=augmented_strips(diagnosis),
        doubtful=doubtful,
        shown=CASES_SHOWN,
        tally=tally,
        params_text=params_text(diagnosis.params),
    )


def _bars(ladder: Ladder) -> list[Bar]:
    rungs = {ladder.reference.name: ladder.reference.rung, **ladder.rungs}
    scale = 100 / (max(rung.interval[1] for rung in rungs.values()) or 1)
    steps = STEPS if "train_dev" in rungs else STEPS | {"dev": "variance or mismatch"}
    bars = []
    for name, rung in rungs.items():
        interval = " to ".join(map(ladder.measure.show, rung.interval)) if rung.examples else ""
        lengths = (round(scale * value, 1) for value in (rung.error, *rung.interval))
        bars.append(Bar(name, steps.get(name, ""), ladder.measure.show(rung.error), interval, *lengths))
    return bars


def _curves(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    """Captions and pictures."""
    history, ladder = diagnosis.history, diagnosis.ladder
    curves = []
    for name in dict.fromkeys(["loss", diagnosis.metric.name]):
        if name not in history and f"val_{name}" not in history:
            continue
        label = name.rpartition("/")[2]
        picture = figures.epoch_curves(
            label, history.get(name), history.get(f"val_{name}"), diagnosis.kept_epoch
        )
        curves.append((f"{name} by epoch", picture))
    if points := diagnosis.evaluation.summary["learning_curve"]:
        total = diagnosis.prepared.summary["splits"]["train"]["examples"]
        full: dict[str, Any] = {"examples": min(total, diagnosis.params.train.examples or total)}
        full |= {
            split: ladder.rungs[split].error if split in ladder.rungs else None for split in ("train", "dev")
        }
        caption = "Against training-set size. While dev still falls, more data will help."
        curves.append((caption, figures.learning_curve([*points, full], ladder.measure)))
    return curves


def _reliability(breakdown: Breakdown) -> str:
    across, up = {
        "class": ("confidence", "share right"),
        "labels": ("probability", "share true"),
        "number": ("mean prediction", "mean true value"),
    }[breakdown.target.kind]
    return figures.reliability(breakdown.calibration, across, up)
