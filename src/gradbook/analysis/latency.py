"""How long one answer takes."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from gradbook.data.prepared import Arrays, take_rows

CALLS = 50


def latency_ms(infer: Callable[[Arrays], Any], arrays: Arrays) -> float:
    """The median time to answer one prepared example."""
    example, times = take_rows(arrays, slice(1)), []
    for _ in range(CALLS):
        start = time.perf_counter()
        infer(example)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
