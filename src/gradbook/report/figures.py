"""Charts and thumbnails, each as a data URI."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gradbook.analysis.breakdown import Calibration
from gradbook.analysis.ladder import Measure
from gradbook.features.image import open_image
from gradbook.tasks.panels import Plot

TRAIN, DEV, MUTED = "#2a6fb0", "#d9682b", "#6b7280"
THUMBNAIL = 128
MOST_MARKED = 30  # points of a line
STYLE: dict[Any, Any] = {
    "svg.hashsalt": "gradbook",  # otherwise the ids are random
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "grid.color": "#e9ebef",
    "legend.framealpha": 1,
    "legend.edgecolor": "#e9ebef",
    "text.parse_math": False,
}


@mpl.rc_context(STYLE)
def epoch_curves(label: str, train: np.ndarray | None, dev: np.ndarray | None, kept: int) -> str:
    axes = _axes("epoch", label)
    for name, values, colour in (("train, as it ran", train, TRAIN), ("dev", dev, DEV)):
        if values is not None:
            marker = "." if len(values) <= MOST_MARKED else ""
            axes.plot(np.arange(1, len(values) + 1), values, color=colour, marker=marker, label=name)
    axes.axvline(kept, color=MUTED, linestyle=":", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.legend()
    return _svg(axes)


@mpl.rc_context(STYLE)
def reliability(calibration: Calibration, predicted: str, actual: str) -> str:
    axes = _axes(predicted, actual)
    ends = [function(np.r_[calibration.predicted, calibration.actual]) for function in (np.min, np.max)]
    axes.plot(ends, ends, color=MUTED, linestyle=":", label="ideal")
    axes.plot(calibration.predicted, calibration.actual, color=DEV, marker="o", markersize=4, label="dev")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.legend()
    return _svg(axes)


@mpl.rc_context(STYLE)
def learning_curve(points: Sequence[Mapping[str, Any]], measure: Measure) -> str:
    axes = _axes("training examples", measure.label)
    sizes = [point["examples"] for point in points]
    for split, colour in (("train", TRAIN), ("dev", DEV)):
        errors = np.array([point[split] for point in points], float)
        axes.plot(sizes, errors, color=colour, marker="o", markersize=4, label=split)
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    if measure.is_rate:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return _svg(axes)


@mpl.rc_context(STYLE)
def plot(content: Plot) -> str:
    axes = _axes(content.across, content.up)
    if len(content.series) <= 3:
        axes.set_prop_cycle(color=[TRAIN, DEV, MUTED])
    drawn = []
    for across, up in content.series.values():
        is_few = len(across) <= MOST_MARKED
        if content.joined:
            drawn += axes.plot(across, up, marker="." if is_few else "")
        else:
            drawn += axes.plot(across, up, ".", markersize=8 if is_few else 2.5)
    if content.joined and not any(np.any(np.mod(across, 1)) for across, _ in content.series.values()):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))  # epochs
    if 1 < len(drawn) <= 10:  # beyond that the colours repeat
        if len(drawn) > 3:
            axes.set_position((0.15, 0.17, 0.58, 0.79))
        beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
        names = [" ".join(name.split())[: 12 if len(drawn) > 3 else 30] for name in content.series]
        legend = axes.legend(drawn, names, fontsize=7, handlelength=1, **beside if len(drawn) > 3 else {})
        for line in legend.get_lines():
            line.set_markersize(7)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        return _svg(axes)


def thumbnail(values: np.ndarray, kind: str) -> str:
    """An image as it is, or a spectrogram with time across and pitch upwards."""
    if kind == "audio":
        energies = values[..., 0].astype(np.float32).T[::-1]
        levels = (energies - energies.min()) / (np.ptp(energies) or 1)
        values = mpl.colormaps["magma"](levels, bytes=True)[..., :3]
    return picture(values, THUMBNAIL)


def picture(pixels: np.ndarray, side: int = 1200) -> str:
    image = open_image(pixels)
    image.thumbnail((side, side))
    written = io.BytesIO()
    if min(image.size) > THUMBNAIL:  # as PNG, a page of photos takes megabytes
        image.save(written, "jpeg", quality=90, subsampling=0)
        return _data_uri("image/jpeg", written)
    image.save(written, "png")
    return _data_uri("image/png", written)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(3.9, 2.6)).add_axes((0.2, 0.17, 0.74, 0.79))
    axes.set(xlabel=across, ylabel=up)
    return axes


def _svg(axes: Axes) -> str:
    written = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(written, format="svg", metadata={"Date": None, "Creator": None})
    return _data_uri("image/svg+xml", written)


def _data_uri(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
