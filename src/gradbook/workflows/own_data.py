"""A search's or a study's own copy of the prepared data.

It is made from today's params and raw files, so it is never stale, and it lacks the test set, so no trial
can read that. data/prepared stays as DVC left it, and `dvc repro` may run during a search.
"""

import hashlib
import logging
import shutil
from pathlib import Path

from gradbook.data.prepared import Prepared
from gradbook.workflows.fingerprint import PACKAGE, files_below, setting
from gradbook.workflows.prepare import prepare
from gradbook.workflows.project import Layout, Project
from gradbook.workflows.stages import STAGES

logger = logging.getLogger(__name__)


def prepare_apart(project: Project, folder: Path) -> Prepared:
    copy, stamp = Layout(folder), _stamp(project)
    stamp_file = copy.prepared / "stamp"
    if not (stamp_file.exists() and stamp_file.read_text() == stamp):
        logger.info("Preparing a copy of the data, from which the test set is then deleted.")
        stamp_file.unlink(missing_ok=True)
        shutil.rmtree(copy.prepared, ignore_errors=True)
        prepare(project, copy)
        for unused in ("test", "train_dev"):
            shutil.rmtree(copy.prepared / unused, ignore_errors=True)
        stamp_file.write_text(stamp)  # last, so that a killed run leaves none
    return Prepared(copy.prepared)


def _stamp(project: Project) -> str:
    """Changes with anything that the `prepare` stage depends on."""
    stage, params = STAGES["prepare"], project.params
    digest = hashlib.sha256(repr([setting(params, key) for key in stage.params]).encode())
    raw = [project.root / path for key in stage.user_paths if (path := setting(params, key))]
    pending, seen = [*raw, *(PACKAGE / part for part in stage.code)], set()
    while pending:
        if (top := pending.pop().resolve()) in seen:
            continue
        seen.add(top)
        pending += sorted(path for path in top.glob("**/*") if path.is_symlink() and path.is_dir())
        for path in filter(Path.exists, files_below([top])):
            if not path.is_relative_to(project.scratch):
                status = path.stat()
                digest.update(repr((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()
