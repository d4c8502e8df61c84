"""Work spread over every core. Threads suffice, since Arrow, NumPy and the decoders release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in order. If several items fail, the first one's error is raised."""
    import pyarrow

    items = list(items)
    cores = pyarrow.cpu_count()
    size = max(1, min(32, len(items) // (4 * cores)))  # a future per item would cost more than a small item
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    with ThreadPoolExecutor(cores) as pool:
        results = pool.map(lambda batch: [function(item) for item in batch], batches)
        return [result for batch in results for result in batch]
