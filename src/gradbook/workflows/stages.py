"""The one description of the pipeline. dvc.yaml is made from it, and stages run by it.

Stage `name` is the function `name(project, out)` in `workflows/<name>.py`. It writes below `out`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    name: str
    code: tuple[str, ...]  # files and folders of this package that decide its outputs
    params: tuple[str, ...]  # whole sections, or keys that are always written
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()  # kept by DVC
    metrics: tuple[str, ...] = ()  # kept by git, and shown by `dvc metrics`
    plots: tuple[str, ...] = ()  # kept by git
    reads_data: bool = False


_TASK_CODE = ("params", "data", "features", "tasks")
_KERAS_CODE = (*_TASK_CODE, "nn", "networks", "training", "shipping")

STAGES = (
    Stage(
        "prepare",
        code=(*_TASK_CODE, "workflows/prepare.py"),
        params=("task", "data", "split", "model.pretrained"),
        outputs=("data/prepared",),
        reads_data=True,
    ),
    Stage(
        "train",
        code=(*_KERAS_CODE, "workflows/train.py"),
        params=("task", "seed", "augment", "model", "train", "evaluate.metric"),
        inputs=("data/prepared",),
        outputs=("models",),
        plots=("metrics/history.csv",),
    ),
    Stage(
        "evaluate",
        code=(*_KERAS_CODE, "analysis", "workflows/evaluate.py"),
        params=("evaluate",),
        inputs=("data/prepared", "models"),
        outputs=("reports/evaluation",),
        metrics=("metrics/scores.json",),
    ),
    Stage(
        "report",
        code=(*_TASK_CODE, "analysis", "report", "workflows/report.py"),
        params=("task", "seed", "data", "split", "augment", "model", "train", "evaluate"),
        inputs=("data/prepared", "reports/evaluation", "metrics/scores.json", "metrics/history.csv"),
        outputs=("reports/findings.json", "reports/index.html"),
    ),
)
