"""A study's figure: each measure with its interval and its seeds, and whatever `study.show` adds."""

import io
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from gradbook.report.figures import MUTED, STYLE, TRAIN
from gradbook.report.study_tables import Results, measure_names

COLUMNS, LAYERS_SHOWN = 2, 5
_LINES = {
    "curves": ("epoch", "dev {metric}"),
    "training_curves": ("epoch", "training loss"),
    "gradients": ("layer", "gradient norm before training"),
}


@mpl.rc_context(STYLE)
def save_figure(path: Path, results: Results, shown: Mapping[str, Mapping[str, Any]]) -> None:
    measures, lines = measure_names(results), [kind for kind in shown if kind in _LINES]
    count, histograms = len(measures) + len(lines), shown.get("activations")
    rows = math.ceil(count / COLUMNS)
    heights = [rows * (2.8 if results["across"] else max(2.6, 0.8 + 0.22 * len(results["arms"])))]
    heights += [0.5 + 0.75 * len(histograms)] if histograms else []
    figure = Figure(figsize=(5.2 * min(count, COLUMNS), sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
    panels = [
        parts[0].add_subplot(rows, min(count, COLUMNS), number + 1, axisbelow=True) for number in range(count)
    ]
    for axes, name in zip(panels, measures, strict=False):
        (_against_key if results["across"] else _by_arm)(axes, results, name)
    for axes, kind in zip(panels[len(measures) :], lines, strict=True):
        _mean_lines(axes, shown[kind])
        axes.set(xlabel=_LINES[kind][0], ylabel=_LINES[kind][1].format(metric=results["metric"]))
        if kind != "curves" and any(np.nanmax(run) > 0 for runs in shown[kind].values() for run in runs):
            axes.set_yscale("log", nonpositive="mask")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
    if histograms:
        _activations(parts[1], histograms)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's fonts draw the text
        figure.savefig(written := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    path.write_text(_renumbered(written.getvalue()), encoding="utf-8")


def _renumbered(svg: str) -> str:
    """A clip's id is a hash of its place, whose last bits the layout's solver leaves to chance."""
    for number, name in enumerate(re.findall(r'<clipPath id="(\w+)"', svg)):
        svg = svg.replace(name, f"clip{number}")
    return svg


def _by_arm(axes: Axes, results: Results, name: str) -> None:
    for row, arm in enumerate(results["arms"]):
        if found := arm["measures"].get(name):
            axes.plot(np.array(found["interval"], float), [row, row], color=TRAIN)
            axes.plot(np.array(found["seeds"], float), [row] * len(found["seeds"]), "|", color=MUTED)
            axes.plot(np.array([found["mean"]], float), [row], "o", color=TRAIN, markersize=4)
    labels = [
        arm["name"] + f" ({arm['diverged']} diverged)" * bool(arm["diverged"]) for arm in results["arms"]
    ]
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=f"{name}: mean, 95% interval, seeds", ylim=(len(labels) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5))


def _against_key(axes: Axes, results: Results, name: str) -> None:
    """The values of `study.across` are evenly spaced, since they need not be numbers."""
    families = list(dict.fromkeys(arm["family"] for arm in results["arms"]))
    for number, family in enumerate(families):
        arms = [arm for arm in results["arms"] if arm["family"] == family]
        found = [arm["measures"].get(name, {"mean": None, "interval": [None, None]}) for arm in arms]
        mean, low, high = np.array([[each["mean"], *each["interval"]] for each in found], float).T
        places = np.arange(len(arms)) + 0.03 * (number - (len(families) - 1) / 2)
        axes.errorbar(places, mean, [mean - low, high - mean], marker="o", markersize=3, label=family)
        axes.set_xticks(range(len(arms)), [str(arm["at"]) for arm in arms])
    axes.set(xlabel=results["across"], ylabel=name)
    axes.legend(fontsize=8)


def _mean_lines(axes: Axes, arms: Mapping[str, Sequence[Sequence[float]]]) -> None:
    """Seeds that stopped early cut the mean short."""
    for number, (name, runs) in enumerate(arms.items()):
        if runs and (length := min(map(len, runs))):
            mean, dashes = np.mean([run[:length] for run in runs], axis=0), "-" if number < 10 else "--"
            axes.plot(np.arange(1, length + 1), mean, dashes, marker="." if length <= 12 else "", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if axes.lines:
        axes.legend(fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=1.2)


def _activations(part: SubFigure, arms: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    part.suptitle("Activations before training, first seed; each has its own scale", fontsize=9)
    for row, (name, histograms) in enumerate(arms.items()):
        layers = np.unique(np.linspace(0, len(histograms) - 1, min(LAYERS_SHOWN, len(histograms))).round())
        for column, layer in enumerate(layers.astype(int)):
            axes = part.add_subplot(len(arms), LAYERS_SHOWN, row * LAYERS_SHOWN + column + 1, yticks=[])
            edges = histograms[layer]["edges"]
            axes.stairs(np.sqrt(histograms[layer]["counts"]), np.arange(len(edges)), fill=True, color=TRAIN)
            axes.set_xticks([0, len(edges) - 1], [f"{edges[0]:.2g}", f"{edges[-1]:.2g}"], fontsize=7)
            axes.grid(False)
            if not column:
                axes.set_ylabel(name, rotation=0, ha="right", va="center")
            if not row:
                axes.set_title(f"layer {layer + 1}", fontsize=8)
