"""The diagnosis in a few lines, for the terminal and the top of the page."""

import json
import textwrap
from collections.abc import Iterator

import numpy as np

from gradbook.analysis.findings import Finding, show_number
from gradbook.report.diagnosis import Diagnosis

TITLES = {
    "leak": "The data leaks",
    "unstable": "Training is unstable",
    "label_noise": "Many labels look wrong",
    "mismatch": "Dev differs from the training data",
    "bias": "The network underfits",
    "variance": "The network overfits",
    "dev_overfit": "Tuning has overfitted dev",
    "baseline_wins": "A simpler model wins",
    "imbalance": "The classes are imbalanced",
    "small_dev_set": "Dev is too small to decide much",
}


def title(finding: Finding) -> str:
    return finding.title or TITLES[finding.kind]


def split_name(key: str) -> str:
    """A key of scores.json, as prose spells it."""
    return key.replace("train_dev", "train-dev").replace("cross_", "cross-").replace("_", ", ")


def headline(diagnosis: Diagnosis) -> str:
    metric = diagnosis.metric
    # Repeated rows inflate a distance between distributions, so only the resamples' spread is used.
    centred = metric.per_resample - np.nanmedian(metric.per_resample) + metric.per_seed.mean()
    low, high = map(show_number, np.nanquantile(centred, [0.025, 0.975]))
    seeds = f", the mean of {len(metric.runs)} seeds" if len(metric.runs) > 1 else ""
    # Without one mistake every resample is perfect too, which is no proof of certainty.
    interval = f"95% interval {low} to {high}" if low != high else "dev shows no spread to give an interval"
    return f"Dev {metric.name} is {show_number(metric.per_seed.mean())}{seeds} ({interval})."


def terminal_lines(diagnosis: Diagnosis) -> Iterator[str]:
    ladder = diagnosis.ladder
    rungs = {ladder.reference.name: ladder.reference.rung, **ladder.rungs}
    steps = (
        f"{split_name(name)} {ladder.measure.show(rung.error)}"
        + (f" ± {ladder.measure.show(rung.interval[1] - rung.error)}" if rung.examples else "")
        for name, rung in rungs.items()
    )
    baselines = (f"{each.name} {show_number(each.score)} ({each.standing})" for each in diagnosis.baselines)
    yield headline(diagnosis)
    if ladder.rungs:
        yield _wrapped(f"Ladder of {ladder.measure.label}: {', '.join(steps)}. {ladder.reference.assumption}")
    if diagnosis.baselines:
        yield _wrapped(f"Baselines: {', '.join(baselines)}.")
    for number, finding in enumerate(diagnosis.findings, start=1):
        yield f"\n{number}. {title(finding)} ({finding.kind})"
        yield _wrapped(f"{finding.evidence} {finding.advice}", indent="   ")
        yield from (
            f"   try  {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in finding.next.items()
        )
    if not diagnosis.findings:
        yield "\nNo finding stands out from the noise."
    yield "\nThe full report is reports/index.html."


def _wrapped(text: str, indent: str = "") -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(
        printable, 100, initial_indent=indent, subsequent_indent=indent or "  ", break_on_hyphens=False
    )
