"""A task's own sections of the report, as plain data. The report draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # bytes of (height, width, 1 or 3), shown at about this size, so keep it modest
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    caption: str
    across: str
    up: str
    series: Mapping[str, tuple[np.ndarray, np.ndarray]]  # x and y, by the name in the legend
    joined: bool = True  # lines, or else points


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    caption: str = ""
    shaded: bool = False  # numbers from 0 to 1 show as shades, as in an attention map


@dataclass(frozen=True)
class Panel:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    strips: Sequence[Sequence[Picture]] = ()  # pictures that belong side by side
    passages: Sequence[str] = ()  # text shown with its line breaks
