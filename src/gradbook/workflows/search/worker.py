"""A worker takes whichever job is free until none is left: the trials, then the finalists' reruns."""

import dataclasses
import logging
import time

import optuna

from gradbook.errors import GradbookError
from gradbook.training.hardware import choose_hardware
from gradbook.workflows.quiet import without_epoch_lines
from gradbook.workflows.search.ledger import Ledger, Result
from gradbook.workflows.search.plan import Books, Plan, study_name
from gradbook.workflows.search.sampling import sampler_for
from gradbook.workflows.search.space import current_values, positions
from gradbook.workflows.search.storage import open_storage
from gradbook.workflows.search.tables import described
from gradbook.workflows.search.trial import median_pruner, run_again, run_trial

logger = logging.getLogger(__name__)
POLL_SECONDS = 1.0


def work(plan: Plan) -> None:
    logger.info("Training on %s.", choose_hardware(plan.params.train))
    with open_storage(plan.folder) as storage, without_epoch_lines():
        Worker(plan, Books(plan, storage)).run()


class Worker:
    def __init__(self, plan: Plan, books: Books) -> None:
        self._plan, self._books = plan, books
        self._has_checked_code = False

    def run(self) -> None:
        books, is_waiting = self._books, False
        while not books.are_complete():
            if job := _first_free(books.trials, list(books.trial_jobs())):
                self._try(job, books.trial_jobs()[job])
            elif job := _first_free(books.reruns, list(books.rerun_jobs())):
                self._rerun(job, books.rerun_jobs()[job])
            else:
                if not is_waiting:
                    logger.info("Waiting for the trials that other workers are running.")
                time.sleep(POLL_SECONDS)
            is_waiting = job is None

    def _try(self, job: str, number: int) -> None:
        plan, ledger, earlier = self._plan, self._books.trials, self._books.finished_trials()
        values = current_values(plan.space, plan.params)
        leader = positions(plan.space, next((result.values for result in plan.ranked(earlier)), values))
        sampler = sampler_for(number, plan.params, {name: place for name, (place, _) in leader.items()})
        attempt = ledger.claim(job, sampler, median_pruner(), {} if number else positions(plan.space, values))
        if attempt is None:
            return
        with ledger.working_on(attempt):
            if number:
                values = {dimension.key: dimension.draw(attempt) for dimension in plan.space}
            if twin := next((result for result in earlier if result.values == values), None):
                result = dataclasses.replace(
                    twin, trial=number, seconds=0, note=f"same as trial {twin.trial}"
                )
            else:
                result = run_trial(plan, number, values, attempt)
            self._record(job, ledger, attempt, result)

    def _rerun(self, job: str, finalist: Result) -> None:
        ledger = self._books.reruns
        if attempt := ledger.claim(job):
            with ledger.working_on(attempt):
                self._record(job, ledger, attempt, run_again(self._plan, finalist))

    def _record(self, job: str, ledger: Ledger, attempt: optuna.Trial, result: Result) -> None:
        plan = self._plan
        # By the end of its first job a process has imported its code, and later edits do not reach it.
        if not self._has_checked_code and study_name(plan.params, plan.space, plan.prepared) != plan.name:
            raise GradbookError("The training code changed while the search was starting. Run it again.")
        self._has_checked_code = True
        ledger.record(attempt, result)
        ending = f"{plan.metric} {result.score:.5g}" if result.outcome == "complete" else result.outcome
        remark = result.note or f"{result.seconds:.1f} s"
        logger.info("%s: %s (%s) with %s", job.capitalize(), ending, remark, described(result.values))


def _first_free(ledger: Ledger, jobs: list[str]) -> str | None:
    taken = ledger.taken()
    return next((job for job in jobs if job not in taken), None)
