"""Making a git and DVC project, and keeping its dvc.yaml true to params.yaml."""

import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import parse_yaml
from gradbook.params.writing import params_text
from gradbook.tasks import task_type
from gradbook.tasks.keys import unheeded
from gradbook.workflows.fingerprint import PACKAGE, setting, user_files
from gradbook.workflows.project import Project
from gradbook.workflows.stages import STAGES, STUDY, Stage

CHECKOUT = "src/gradbook"
INSTALLED = ".gradbook/installed"  # a link, so that dvc.yaml and dvc.lock are the same on every machine
LINKED = ".gradbook/linked"  # missing in a fresh clone, which makes DVC run the stage that links
_LINK_STAGE = {"cmd": "gradbook link", "outs": [{LINKED: {"cache": False}}]}
_HEADER = (
    "# gradbook keeps its own stages here in step with params.yaml. Stages that you add are left alone.\n"
)
_IGNORED_BY_GIT = (
    "/.gradbook/",
    "/data/raw/",
    "/reports/timing.json",
    "/reports/constraints.json",
    "/reports/explanations/",
    "/reports/attack/",
    "/reports/tensorboard/",
    "/dvc_plots/",
    "/exports/",
    "/predictions/",
    "/samples/",
    "/gallery.npz",  # embeddings of faces are personal data
    "/.gallery.npz.lock",
)


def create_project(folder: Path, params: Params) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = params_text(params, unheeded(task_type(params.task).keys))
    (folder / "params.yaml").write_text(text, encoding="utf-8")
    _add_lines(folder / ".gitignore", [*_IGNORED_BY_GIT, "__pycache__/", *_data_inside(folder, params)])
    top = subprocess.run(["git", "rev-parse", "--show-toplevel"], cwd=folder, capture_output=True, text=True)
    # DVC refuses a folder that git ignores, so that one gets a repository of its own.
    if (
        top.returncode
        or not subprocess.run(["git", "check-ignore", "-q", "params.yaml"], cwd=folder).returncode
    ):
        _run(["git", "init", "--quiet"], folder)
    if not (folder / ".dvc").exists():
        nested = [] if (folder / ".git").exists() else ["--subdir"]
        _run([sys.executable, "-m", "dvc", "init", "--quiet", *nested], folder)
        (folder / ".dvc" / "config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    _add_lines(folder / ".dvcignore", ["__pycache__"])
    refresh_pipeline(Project(folder.resolve(), params))


def refresh_pipeline(project: Project) -> bool:
    """Rewrite our stages in dvc.yaml where they are stale, and say whether any was."""
    wanted = pipeline(project)
    if "link" in wanted["stages"]:
        _link_package(project)
    path = project.root / "dvc.yaml"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    current = parse_yaml(text, "dvc.yaml") or {}
    stages = current.get("stages") or {}
    if stages and not {"train", "study"} & stages.keys():  # a pipeline of the user's own making
        return False
    unwanted = [
        name
        for name in (*STAGES, STUDY.name)
        if name not in wanted["stages"]
        and re.fullmatch(f"gradbook .*{name}", str(stages.get(name, {}).get("cmd")))
    ]
    if not unwanted and all(_ours(stages.get(name, {})) == stage for name, stage in wanted["stages"].items()):
        return False
    yaml = YAML()
    document = yaml.load(text) if stages else {"stages": {}}  # a round trip keeps the user's comments
    for name, stage in wanted["stages"].items():
        entry = document["stages"].setdefault(name, {})
        for key in _ours(entry).keys() - stage.keys():
            del entry[key]
        entry.update(stage)
    for name in unwanted:
        del document["stages"][name]
    if "train" in wanted["stages"]:
        document.setdefault("plots", wanted["plots"])
    elif document.get("plots") == wanted["plots"]:
        del document["plots"]
    written = io.StringIO()
    yaml.dump(document, written)
    partial = project.scratch / "dvc.yaml"
    partial.parent.mkdir(exist_ok=True)
    partial.write_text(("" if text else _HEADER) + written.getvalue(), encoding="utf-8")
    partial.replace(path)
    return True


def lacks_study(project: Project) -> bool:
    """Whether params.yaml has a study that dvc.yaml does not have yet."""
    path = project.root / "dvc.yaml"
    if not (project.params.study and path.exists()):
        return False
    return STUDY.name not in ((parse_yaml(path.read_bytes(), path.name) or {}).get("stages") or {})


def _ours(entry: dict[str, Any]) -> dict[str, Any]:
    """A stage less what DVC's own commands add to it, such as `frozen`."""
    return {key: entry[key] for key in ("cmd", "deps", "params", "outs", "metrics", "plots") if key in entry}


def pipeline(project: Project) -> dict[str, Any]:
    code = CHECKOUT if (project.root / CHECKOUT).is_dir() else INSTALLED
    study = project.params.study
    chosen = [*(() if study and study.alone else STAGES.values()), *([STUDY] if study else ())]
    stages = {stage.name: _stage_entry(stage, project, code) for stage in chosen}
    curves = {"x": "epoch", "y": {"metrics/history.csv": ["loss", "val_loss"]}}
    return {
        "stages": stages if code == CHECKOUT else {"link": _LINK_STAGE, **stages},
        "plots": [{"loss": curves}],
    }


def dependencies(stage: Stage, project: Project) -> list[str]:
    """The stage's inputs, and the user's own files that it reads."""
    base = project.params
    # Named through DVC's `${key}`, so that a new path is followed even before dvc.yaml is rewritten.
    paths = [f"${{{key}}}" for key in _path_keys(stage, base)]
    arms = []
    if stage is STUDY:
        from gradbook.workflows.study.arms import arms_of

        arms = [params for arm in arms_of(base) for params in arm.variants]
    paths += [
        setting(arm, key)
        for arm in arms
        for key in _path_keys(stage, arm)
        if setting(arm, key) != setting(base, key)
    ]
    modules = [path for params in (base, *arms) for path in user_files(params, stage, project.root)]
    return [
        *stage.inputs,
        *dict.fromkeys([*paths, *(path.relative_to(project.root).as_posix() for path in modules)]),
    ]


def _path_keys(stage: Stage, params: Params) -> list[str]:
    is_a_name = {
        "data.path": params.data.source != "files",
        "model.pretrained": not params.model.pretrained_folder,
        "model.judge": not params.model.judge_folder,
    }
    return [key for key in stage.user_paths if setting(params, key) and not is_a_name.get(key)]


def _stage_entry(stage: Stage, project: Project, code: str) -> dict[str, Any]:
    is_checkout = code == CHECKOUT
    after_link = [] if is_checkout or stage.inputs else [LINKED]
    entry = {
        "cmd": f"gradbook --source {code} {stage.name}" if is_checkout else f"gradbook {stage.name}",
        "deps": [*after_link, *dependencies(stage, project), *(f"{code}/{part}" for part in stage.code)],
        "params": [{"params.yaml": None}] if stage.watches_all_params else list(stage.params),
        "outs": [*stage.outputs, *({path: {"cache": False}} for path in stage.kept)],
        "metrics": [{path: {"cache": False}} for path in stage.metrics],
        "plots": [{path: {"cache": False, "x": "epoch", "y": "val_loss"}} for path in stage.plots],
    }
    return {key: value for key, value in entry.items() if value}


def _link_package(project: Project) -> None:
    project.scratch.mkdir(exist_ok=True)
    link = project.root / INSTALLED
    if link.resolve() != PACKAGE.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE, target_is_directory=True)
    (project.root / LINKED).write_text("After moving to another environment, run `gradbook link`.\n")


def _data_inside(folder: Path, params: Params) -> Iterator[str]:
    """Ignore patterns for data that lies in the project, so that `git add .` does not publish it."""
    for key in STAGES["prepare"].user_paths:
        path = (folder / (setting(params, key) or ".")).resolve()
        if path.exists() and folder.resolve() in path.parents:
            yield "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path.relative_to(folder.resolve()).as_posix())


def _add_lines(path: Path, lines: list[str]) -> None:
    present = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    path.write_text(
        "\n".join([*present, *(line for line in lines if line not in present), ""]), encoding="utf-8"
    )


def _run(command: list[str], folder: Path) -> None:
    result = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, env=os.environ | {"DVC_NO_ANALYTICS": "1"}
    )
    if result.returncode:
        raise GradbookError(f"`{' '.join(command)}` failed in {folder}: {result.stderr.strip()}")
