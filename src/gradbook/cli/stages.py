"""The stages that dvc.yaml calls. Each reads params.yaml in the current folder."""


def prepare() -> None:
    """Read, split and encode the data."""
    _run("prepare")


def baseline() -> None:
    """Fit the simple models that the network has to beat."""
    _run("baseline")


def train() -> None:
    """Train the network, carrying on from a checkpoint if there is one."""
    _run("train")


def evaluate() -> None:
    """Score the model on each split."""
    _run("evaluate")


def report() -> None:
    """Write the findings and the report."""
    _run("report")


def study() -> None:
    """Train the arms of the `study` section, and judge what was expected of them."""
    _run("study")


def _run(name: str) -> None:
    from gradbook.workflows.running import run_stage

    run_stage(name)
