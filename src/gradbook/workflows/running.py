"""Running a stage so that its outputs are whole, current, and made by one process."""

import contextlib
import importlib
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from gradbook.errors import GradbookError
from gradbook.params import load_params
from gradbook.workflows.dvc_project import dependencies, lacks_study, refresh_pipeline
from gradbook.workflows.fingerprint import PACKAGE, files_below, setting
from gradbook.workflows.project import Layout, Project, worker_suffix
from gradbook.workflows.stages import STAGES, STUDY, Stage

logger = logging.getLogger(__name__)


def run_stage(name: str) -> None:
    stage, under_dvc = STAGES.get(name, STUDY), "DVC_STAGE" in os.environ
    Project.here().scratch.mkdir(exist_ok=True)
    if under_dvc:
        _stop_with_parent()
    with _exclusive(Layout(Path.cwd()).scratch / f"stage{worker_suffix()}.lock"):
        project = Project.here()  # read again: the wait for the lock may have been long
        study_was_missing = lacks_study(project)
        if (project.root / "dvc.yaml").exists() and refresh_pipeline(project):
            logger.info("dvc.yaml now lists what params.yaml depends on. Commit it with the rest.")
        sources = _modification_times(stage, project) if under_dvc else {}
        module = importlib.import_module(f"gradbook.workflows.{name}")
        with _staging(project) as out:
            getattr(module, name)(project, out)
            _require_unchanged(stage, project, sources)
            with FileLock(project.scratch / "outputs.lock"):
                _publish(stage, out, project)
        if hasattr(module, "finish"):
            module.finish(project)
    # DVC read dvc.yaml before the study was in it, so this once it falls to us.
    if under_dvc and study_was_missing and not lacks_study(project):
        command = [sys.executable, "-m", "gradbook", "--source", str(PACKAGE), STUDY.name]
        if status := subprocess.run(command).returncode:
            sys.exit(status)


def _stop_with_parent() -> None:
    """A stage outlives a killed `dvc`, which would never record its work. Stop, so that the rerun resumes."""
    # DVC runs a stage through a shell, and some shells stay in between.
    dvc = psutil.Process().parent()
    with contextlib.suppress(psutil.Error):
        while dvc and "DVC_STAGE" in dvc.environ():
            dvc = dvc.parent()

    def watch() -> None:
        while dvc in psutil.Process().parents():
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    if dvc:
        threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _exclusive(path: Path) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        logger.info("Waiting for another gradbook stage in this folder to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def _staging(project: Project) -> Iterator[Layout]:
    folder = project.scratch / f"unfinished{worker_suffix()}"
    shutil.rmtree(folder, ignore_errors=True)  # left by a killed stage
    folder.mkdir()
    try:
        yield Layout(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _publish(stage: Stage, out: Layout, project: Project) -> None:
    """Move each output into place by renaming, which needs no free space."""
    folders = [Path(path) for path in stage.outputs if (out.root / path).is_dir()]
    written = [path.relative_to(out.root) for path in files_below([out.root])]
    files = [path for path in written if not any(map(path.is_relative_to, folders))]
    for path in (*folders, *files):
        (project.root / path).parent.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate((*folders, *files)):
        if (project.root / path).is_dir():
            shutil.move(project.root / path, out.root / f"replaced-{number}")
        shutil.move(out.root / path, project.root / path)


def _modification_times(stage: Stage, project: Project) -> dict[Path, int]:
    named = [
        setting(project.params, d[2:-1]) if d.startswith("${") else d for d in dependencies(stage, project)
    ]
    paths = [project.root / path for path in named] + [PACKAGE / part for part in stage.code]
    return {path: path.stat().st_mtime_ns for path in files_below(paths) if path.exists()}


def _require_unchanged(stage: Stage, project: Project, sources: dict[Path, int]) -> None:
    """DVC reads a stage's dependencies after it ran, and would record new ones beside the old result."""
    params = load_params(project.root / "params.yaml")
    if any(setting(params, key) != setting(project.params, key) for key in stage.params):
        raise GradbookError(f"params.yaml changed while {stage.name} was running. Run it again.")
    if sources and (changed := sources.items() ^ _modification_times(stage, project).items()):
        path = os.path.relpath(min(changed)[0])
        raise GradbookError(f"{path} changed while {stage.name} was running. Run it again.")
