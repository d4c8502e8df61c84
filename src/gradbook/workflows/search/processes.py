"""Running workers side by side, each on cores of its own."""

import logging
import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
from multiprocessing.process import BaseProcess
from multiprocessing.queues import SimpleQueue
from typing import Any

from gradbook.errors import GradbookError
from gradbook.training.startup import import_keras
from gradbook.workflows.search.plan import Plan

logger = logging.getLogger(__name__)


def run_workers(plan: Plan) -> None:
    cores = sorted(
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )
    shares = divide(cores, plan.params.search.workers)
    if len(shares) < plan.params.search.workers:
        logger.warning("search.workers is cut to %d, the number of cores.", len(shares))
    if len(shares) == 1:
        _work(plan)
        return

    context = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
    errors = context.SimpleQueue()
    processes = [context.Process(target=_work_in_child, args=(plan, share, errors)) for share in shares]
    running: dict[Any, BaseProcess] = {}  # by sentinel
    try:
        for process in processes:
            process.start()
            running[process.sentinel] = process
        while running:
            for sentinel in multiprocessing.connection.wait(list(running)):
                ended = running.pop(sentinel)
                ended.join()
                if ended.exitcode and not errors.empty():
                    raise errors.get()
                if ended.exitcode:
                    raise GradbookError(
                        f"A search worker died with status {ended.exitcode}. If memory ran out, lower "
                        "search.workers. Finished trials are kept for a rerun."
                    )
    finally:
        for unfinished in running.values():
            unfinished.kill()
            unfinished.join()


def divide(cores: list[int], workers: int) -> list[list[int]]:
    """Neighbouring cores stay together, and no worker gets less than one."""
    count = min(workers, len(cores))
    return [cores[len(cores) * i // count : len(cores) * (i + 1) // count] for i in range(count)]


def _work(plan: Plan) -> None:
    import_keras(plan.params.train.backend, plan.params.train.device)
    from gradbook.workflows.search.worker import work

    work(plan)


def _work_in_child(plan: Plan, cores: list[int], errors: SimpleQueue) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)
    os.environ.update(
        dict.fromkeys(("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), str(len(cores))),
        TF_FORCE_GPU_ALLOW_GROWTH="true",  # or the first worker would take all of a GPU's memory
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )
    threading.Thread(target=_end_with_parent, daemon=True).start()
    progress = logging.getLogger("gradbook")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    try:
        _work(plan)
    except (GradbookError, OSError, KeyboardInterrupt) as error:
        errors.put(error)
        sys.exit(1)


def _end_with_parent() -> None:
    """`kill -9` of the search must not leave its workers training."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
