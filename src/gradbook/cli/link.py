"""`gradbook link`."""


def link() -> None:
    """Bring dvc.yaml up to date, and make the installed gradbook a dependency of it."""
    from gradbook.workflows.dvc_project import refresh_pipeline
    from gradbook.workflows.project import Project

    refresh_pipeline(Project.here())
