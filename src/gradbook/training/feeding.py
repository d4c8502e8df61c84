"""Getting an epoch's rows onto the device: all at once if they fit, otherwise a block at a time."""

import contextlib
import dataclasses
import os
import resource
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from keras import ops

from gradbook.data.prepared import Arrays
from gradbook.training.objective import Batch
from gradbook.training.sampling import EpochPlan

BLOCK_BYTES = 16 * 2**20
RESIDENT_SHARE = 0.2  # of memory; loading holds a second copy for a moment, and the network needs the rest
RESIDENT_LIMIT = 4 * 2**30  # GPUs are smaller than their hosts


@dataclasses.dataclass(frozen=True)
class Block:
    """Consecutive steps of an epoch, from `first_step` on. The plan's rows index `data`."""

    data: Batch
    plan: EpochPlan
    first_step: int


class Resident:
    def __init__(self, arrays: Arrays) -> None:
        self._data = {name: ops.convert_to_tensor(np.asarray(array)) for name, array in arrays.items()}

    def blocks(self, plan: EpochPlan, step: int) -> Iterator[Block]:
        yield Block(self._data, plan, 0)


class Streamed:
    """Reads the next block in a thread while this one trains. The batches are the resident ones."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._row_bytes = sum(array[:1].nbytes for array in arrays.values())

    def blocks(self, plan: EpochPlan, step: int) -> Iterator[Block]:
        step_rows = int(np.diff(plan.bounds).max()) * plan.accumulation
        steps = max(BLOCK_BYTES // (step_rows * self._row_bytes), 1)

        def load(first: int) -> Block:
            part = plan.part(first, first + steps)
            order = np.argsort(part.rows, kind="stable")  # disks prefer ascending offsets
            capacity = steps * step_rows  # one shape for all blocks, so that nothing compiles again
            data = {
                name: _read_rows(array, part.rows[order], capacity) for name, array in self._arrays.items()
            }
            tensors = {name: ops.convert_to_tensor(array) for name, array in data.items()}
            return Block(tensors, dataclasses.replace(part, rows=np.argsort(order)), first)

        with ThreadPoolExecutor(1) as reader:
            upcoming = reader.submit(load, step)
            for following in range(step + steps, plan.steps, steps):
                block, upcoming = upcoming.result(), reader.submit(load, following)
                yield block
            yield upcoming.result()


def choose_feed(arrays: Arrays) -> Resident | Streamed:
    fits = sum(array.nbytes for array in arrays.values()) <= min(
        RESIDENT_SHARE * memory_limit(), RESIDENT_LIMIT
    )
    return Resident(arrays) if fits else Streamed(arrays)


def memory_limit() -> int:
    """The least of the machine's memory, the process's limit, and the limits of its control groups."""
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_DATA)[0]]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controller else "memory.max"
            for folder in (Path(group), *Path(group).parents):
                with contextlib.suppress(OSError, ValueError):  # no such controller, or "max"
                    limits.append(int(Path(f"/sys/fs/cgroup/{controller}{folder}/{name}").read_text()))
    return min(limit for limit in limits if limit > 0)


def _read_rows(array: np.ndarray, rows: np.ndarray, capacity: int) -> np.ndarray:
    block = np.zeros((capacity, *array.shape[1:]), array.dtype)
    size = array[:1].nbytes
    mapped = isinstance(array, np.memmap) and array.filename and not isinstance(array.base, np.ndarray)
    if not (mapped and size >= 512 and hasattr(os, "posix_fadvise")):
        block[: len(rows)] = array[rows]
        return block
    # A memory map would fault rows in one by one and read around each. Asking for all at once lets the
    # disk work in parallel, and keeps the pages out of the process's own memory.
    offsets = (array.offset + rows * size).tolist()  # type: ignore[attr-defined]
    with Path(array.filename).open("rb", buffering=0) as file:  # type: ignore[attr-defined]
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        for offset in offsets:
            os.posix_fadvise(file.fileno(), offset, size, os.POSIX_FADV_WILLNEED)
        for row, offset in zip(block.reshape(capacity, -1), offsets, strict=False):
            os.preadv(file.fileno(), [row.data], offset)
    return block
