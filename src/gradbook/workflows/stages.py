"""The one description of the pipeline. dvc.yaml is made from it, and stages run by it.

Stage `name` is the function `name(project, out)` in `workflows/<name>.py`, which writes below `out`.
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
    kept: tuple[str, ...] = ()  # kept by git, and neither of those
    user_code: tuple[str, ...] = ()  # keys that may name the user's modules
    user_paths: tuple[str, ...] = ()  # keys that may name the user's files
    watches_all_params: bool = False  # since DVC cannot watch a section, such as `study`, that may be absent


_TASKS = ("params", "data", "features", "analysis", "tasks", "workflows/project.py")
_CATALOG = ("networks/__init__.py", "networks/catalog.py")  # tasks check params against it, without Keras
_FITTING = ("workflows/fitting.py", "workflows/fitter.py", "workflows/continuation.py")
_KERAS = (*_TASKS, "nn", "explain", "networks", "training", "shipping", *_FITTING)
_ILLUSTRATING = ("workflows/illustrations.py", "workflows/subject.py")
_HEALTH = ("workflows/health.py",)
_MODEL_CODE = ("model.architecture", "train.loss", "train.callbacks", "evaluate.metric")

_IN_ORDER = (
    Stage(
        "prepare",
        code=(*_TASKS, *_CATALOG, "training/__init__.py", "training/startup.py", "workflows/prepare.py"),
        params=("task", "data", "split", "model.pretrained"),
        outputs=("data/prepared",),
        user_paths=("data.path", "data.production", "data.media", "model.pretrained"),
    ),
    Stage(
        "baseline",
        code=(*_TASKS, *_CATALOG, "workflows/baseline.py"),
        params=("task",),
        inputs=("data/prepared",),
        outputs=("reports/baselines",),
    ),
    Stage(
        "train",
        code=(*_KERAS, "workflows/train.py"),
        params=("task", "seed", "augment", "model", "train", "evaluate.metric"),
        inputs=("data/prepared",),
        outputs=("models",),
        plots=("metrics/history.csv",),
        user_paths=("train.continue_from", "model.pretrained", "model.judge"),
        user_code=_MODEL_CODE,
    ),
    Stage(
        "evaluate",
        code=(
            *_KERAS,
            *_HEALTH,
            *_ILLUSTRATING,
            "workflows/revisions.py",
            "workflows/evaluate.py",
        ),
        params=("task", "seed", "augment", "model", "train", "evaluate"),
        inputs=("data/prepared", "models"),
        outputs=("reports/evaluation",),
        metrics=("metrics/scores.json", "metrics/resamples.json"),
        user_code=_MODEL_CODE,
    ),
    Stage(
        "report",
        code=(
            *_TASKS,
            *_CATALOG,
            "report",
            "workflows/revisions.py",
            "workflows/report.py",
        ),
        params=("task", "seed", "data", "split", "augment", "model", "train", "evaluate"),
        inputs=(
            "data/prepared",
            "reports/baselines",
            "reports/evaluation",
            "metrics/scores.json",
            "metrics/resamples.json",
            "metrics/history.csv",
        ),
        outputs=(
            "reports/findings.json",
            "reports/index.html",
            "reports/errors.csv",
            "reports/doubtful_labels.csv",
        ),
        user_code=("evaluate.metric",),
        user_paths=("evaluate.error_tags",),
        watches_all_params=True,
    ),
)
STAGES = {stage.name: stage for stage in _IN_ORDER}

# In dvc.yaml only while params.yaml has the section. It prepares its own data, since arms may differ in that.
STUDY = Stage(
    "study",
    code=(
        *_KERAS,
        "report",
        *_HEALTH,
        "workflows/prepare.py",
        "workflows/own_data.py",
        "workflows/quiet.py",
        "workflows/ranges.py",
        "workflows/study",
    ),
    params=(*STAGES["report"].params, "study"),
    kept=("reports/study/results.json", "reports/study/table.csv", "reports/study/figure.svg"),
    user_code=_MODEL_CODE,
    user_paths=(*STAGES["prepare"].user_paths, "model.judge"),
    watches_all_params=True,
)
