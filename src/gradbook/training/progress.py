"""A progress bar on a terminal, and plain lines elsewhere."""

import contextlib
import datetime
import logging
import sys
import time
from collections.abc import Iterator, Mapping

import numpy as np
from rich import progress
from rich.console import Console

logger = logging.getLogger(__name__)
QUIET_SECONDS = 30  # the longest that a log file goes without a line


class Progress:
    def __init__(self, label: str, epochs: int, steps: int, bar: progress.Progress | None) -> None:
        self._label, self._epochs, self._steps, self._bar = label, epochs, steps, bar
        self._task = bar.add_task("", total=steps, pace="") if bar else progress.TaskID(0)
        self._pace, self._recent = "", np.zeros(3)
        self._last_line = time.monotonic()

    def advance(self, epoch: int, steps_done: int, seconds: float, steps: int, examples: int) -> None:
        """Of the last chunk. The pace is of the last several, less the first, which holds the tracing."""
        chunk = np.array([seconds, steps, examples])
        self._recent = 0.9 * self._recent + chunk * bool(self._pace)
        seconds, steps, examples = self._recent if self._pace else chunk
        left = datetime.timedelta(seconds=round((self._steps - steps_done) * seconds / steps))
        self._pace = f"{examples / seconds:,.0f} examples/s, {left} left"
        if self._bar:
            self._bar.update(
                self._task, completed=steps_done, description=self._title(epoch), pace=self._pace
            )
        elif time.monotonic() - self._last_line > QUIET_SECONDS:
            self._line(f"{self._title(epoch)}: step {steps_done:,} of {self._steps:,} ({self._pace})")

    def end_epoch(self, epoch: int, logs: Mapping[str, float]) -> None:
        scores = "  ".join(f"{name} {value:.4g}" for name, value in logs.items() if name != "learning_rate")
        self._line(f"{self._title(epoch)}: {scores}" + ("" if self._bar else f"  ({self._pace})"))

    def _title(self, epoch: int) -> str:
        return f"{self._label}epoch {epoch + 1}/{self._epochs}"

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        if self._bar:
            self._bar.console.print(text, markup=False, highlight=False)
        else:
            logger.info(text)


@contextlib.contextmanager
def show_progress(label: str, epochs: int, steps: int) -> Iterator[Progress]:
    if not (sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)):
        yield Progress(label, epochs, steps, None)
        return
    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        "{task.fields[pace]}",
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=2
    ) as bar:
        yield Progress(label, epochs, steps, bar)
