"""Studies: arms that differ in a few keys, several seeds of each, and a verdict on what was expected."""

from gradbook.training.startup import import_keras
from gradbook.workflows.project import Layout, Project
from gradbook.workflows.study.arms import arms_of


def study(project: Project, out: Layout) -> None:
    arms_of(project.params)  # a slip in an arm is told before Keras takes its seconds to start
    import_keras(project.params.train.backend, project.params.train.device)
    from gradbook.workflows.study.stage import run_study

    run_study(project, out)
