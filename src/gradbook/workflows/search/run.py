"""A search from start to verdict. Everything that it writes lies below .gradbook/search."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from gradbook.errors import GradbookError
from gradbook.workflows.project import Project
from gradbook.workflows.search.plan import Books, make_plan
from gradbook.workflows.search.processes import run_workers
from gradbook.workflows.search.storage import open_storage
from gradbook.workflows.search.tables import write_tables
from gradbook.workflows.search.verdict import Verdict, judge

logger = logging.getLogger(__name__)


def search(project: Project) -> tuple[Verdict, Path]:
    """Run whatever is left of this search. Gives the verdict, and the folder with the tables of trials."""
    folder = project.scratch / "search"
    with _alone_in(folder), open_storage(folder) as storage:
        plan = make_plan(project, folder)
        books, tables = Books(plan, storage), folder / plan.name
        books.release_own()
        done, wanted = len(books.finished_trials()), plan.params.search.trials
        logger.info("Search %s: %d of %d trials are done.", plan.name, done, wanted)
        for dimension in plan.space:
            logger.info("  %s", dimension)
        try:
            if not books.are_complete():
                run_workers(plan)
        finally:
            books.release_own()
            trials, reruns = books.finished_trials(), books.finished_reruns()
            write_tables(tables, plan, trials, reruns)
    return judge(plan, trials, reruns), tables


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "lock").acquire(timeout=1)
    except Timeout:
        raise GradbookError(
            "Another search is running in this folder. For several trials at a time, set search.workers."
        ) from None
    with held:
        yield
