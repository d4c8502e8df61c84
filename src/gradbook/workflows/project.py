"""A folder with a params.yaml, and where each thing lives in it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradbook.errors import GradbookError
from gradbook.params import Params, load_params


@dataclass(frozen=True)
class Layout:
    """Paths below a project, or below the folder where a stage gathers its outputs."""

    root: Path

    @property
    def prepared(self) -> Path:
        return self.root / "data" / "prepared"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def metrics(self) -> Path:
        return self.root / "metrics"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def scratch(self) -> Path:
        """Ignored by git and DVC: checkpoints, locks and unfinished outputs."""
        return self.root / ".gradbook"


@dataclass(frozen=True)
class Project(Layout):
    params: Params

    @staticmethod
    def here() -> "Project":
        return Project(Path.cwd(), load_params(Path("params.yaml")))


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")


def worker_suffix() -> str:
    """Keeps apart the scratch files of `tf.distribute` workers that share a folder."""
    try:
        task = json.loads(os.environ.get("TF_CONFIG") or "{}").get("task")
        return f"-{task['type']}{task['index']}" if task else ""
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise GradbookError(f"TF_CONFIG must be JSON with a cluster and a task: {error!r}.") from error
