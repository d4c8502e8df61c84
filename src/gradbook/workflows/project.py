"""A folder with a params.yaml, and where each thing lives in it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
