"""Dozens of fits, in a search or a study, would each print every epoch."""

import contextlib
import logging
from collections.abc import Iterator


@contextlib.contextmanager
def without_epoch_lines() -> Iterator[None]:
    loggers = map(logging.getLogger, ("gradbook.training", "gradbook.workflows.fitting"))
    levels = {each: each.level for each in loggers}
    for each in levels:
        each.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for each, level in levels.items():
            each.setLevel(level)
