"""The charts that `explain` and `attack` save as files."""

import warnings
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gradbook.report.figures import DEV, MUTED, STYLE, TRAIN

MOST_BARS = 30
_DEFENCES = {
    "none": ("-", ""),
    "unaware": (":", ", unaware of the defence"),
    "aware": ("--", ", aware of it"),
}


@mpl.rc_context(STYLE)
def save_importance(path: Path, means: pd.Series, errors: pd.Series | None, label: str) -> None:
    """Bars in the order given, from the top."""
    shown = means.iloc[:MOST_BARS]
    figure = Figure(figsize=(6.4, 0.9 + 0.24 * len(shown)), layout="constrained")
    axes = figure.add_subplot(xlabel=label, axisbelow=True)
    spread = None if errors is None else errors[shown.index]
    axes.barh(range(len(shown)), shown, xerr=spread, color=TRAIN, ecolor=MUTED)
    axes.set_yticks(range(len(shown)), [" ".join(name.split())[:40] for name in shown.index])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    _save(figure, path)


@mpl.rc_context(STYLE)
def save_accuracy_curves(path: Path, table: pd.DataFrame) -> None:
    """One panel for each split, from rows of split, attack, defence, epsilon and accuracy."""
    splits = table.groupby("split", sort=False)
    figure = Figure(figsize=(5 * len(splits), 3.8), layout="constrained")
    for axes, (split, rows) in zip(figure.subplots(1, len(splits), squeeze=False)[0], splits, strict=True):
        for (attack, defence), curve in rows.groupby(["attack", "defence"], sort=False):
            line, words = _DEFENCES[str(defence)]
            colour, label = TRAIN if attack == "fgsm" else DEV, str(attack).upper() + words
            axes.plot(curve["epsilon"], curve["accuracy"], line, color=colour, marker=".", label=label)
        axes.set(xlabel="ε, as a share of the pixels' range", ylabel=f"{split} accuracy", ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the printed table has every name in full
        # The mark by which a later run knows that it may replace the file.
        figure.savefig(path, dpi=130, metadata={"Software": "gradbook"})
