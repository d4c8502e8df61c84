"""Work spread over every core. Threads suffice, since Arrow, NumPy and the decoders release the GIL."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
WORKING_BYTES = 600 * 2**20
MANY = 16  # items, from which the first is timed
QUICK = 0.0002  # seconds; such work, as on a thumbnail, is mostly Python's, and faster without threads
LONG_COLUMN = 10_000  # rows; the work on a shorter one is mostly Python's, which threads only slow down


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], item_bytes: int = 1
) -> list[Result]:
    """Results in order. If several items fail, the first one's error is raised.

    `item_bytes` is the memory that one call needs, which limits how many run at once.
    """
    import pyarrow

    items = list(items)
    cores = min(pyarrow.cpu_count(), max(2, WORKING_BYTES // item_bytes))
    began = time.perf_counter()
    done = [function(items.pop(0))] if len(items) >= MANY else []
    if min(cores, len(items)) <= 1 or (done and time.perf_counter() - began < QUICK):
        return done + [function(item) for item in items]
    size = max(1, min(32, len(items) // (4 * cores)))  # a future per item would cost more than a small item
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    with ThreadPoolExecutor(cores) as pool:
        results = pool.map(lambda batch: [function(item) for item in batch], batches)
        return done + [result for batch in results for result in batch]


def map_columns(function: Callable[[Item], Result], columns: Iterable[Item], rows: int) -> list[Result]:
    if rows < LONG_COLUMN:
        return [function(column) for column in columns]
    return parallel_map(function, columns, 150 * rows)
