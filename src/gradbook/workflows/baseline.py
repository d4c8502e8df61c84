"""The `baseline` stage: simple models to beat, and the checks that need only the data."""

from gradbook.data.prepared import Prepared
from gradbook.tasks import load_task
from gradbook.workflows.project import Layout, Project


def baseline(project: Project, out: Layout) -> None:
    prepared = Prepared(project.prepared)
    task = load_task(project.params.task, prepared.summary["preprocessing"])
    task.diagnostics(project.params).study(prepared).write(out.reports / "baselines")
