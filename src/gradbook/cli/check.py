"""`gradbook check`."""


def check() -> None:
    """Validate params and data, show the network, and overfit one batch."""
    from gradbook.workflows.check import check_project
    from gradbook.workflows.project import Project

    for line in check_project(Project.here()):
        print(line, flush=True)
