"""Reading a project's files as they were at a git revision or DVC experiment."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradbook.analysis.resampling import DevRecord
from gradbook.errors import GradbookError
from gradbook.workflows.project import Layout, Project

WORKSPACE = "workspace"
RECORD = "metrics/resamples.json"


@dataclass(frozen=True)
class Revision:
    root: Path
    name: str
    commit: str | None  # None for the files on disk

    @staticmethod
    def named(root: Path, name: str) -> "Revision":
        if name == WORKSPACE:
            return Revision(root, name, None)
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if commit is None:
            listed = _git(
                root, "for-each-ref", "--sort=-creatordate", "--format=%(objectname) %(refname)", "refs/exps"
            )
            lines = (listed or b"").splitlines()
            commit = next((line.split()[0] for line in lines if line.endswith(f"/{name}".encode())), None)
        if commit is None and name == "HEAD":
            raise GradbookError(
                "There is no commit to compare with. Commit a run, change params.yaml, and rerun."
            )
        if commit is None:
            raise GradbookError(f'"{name}" is no git revision or DVC experiment. `dvc exp show` lists both.')
        return Revision(root, name, commit.decode().strip())

    def read(self, path: str) -> bytes | None:
        if self.commit is None:
            return (self.root / path).read_bytes() if (self.root / path).is_file() else None
        return _git(self.root, "cat-file", "blob", f"{self.commit}:./{path}")

    def record(self) -> DevRecord:
        if (text := self.read(RECORD)) is None:
            then = "" if self.commit is None else " at that revision, and commit metrics/"
            raise GradbookError(f"There is no {RECORD} in {self.name}. Run `dvc repro`{then}.")
        return DevRecord.parse(text, f"{RECORD} in {self.name}")


def require_current_model(project: Project) -> None:
    """Otherwise params would be shown beside scores that they had no part in."""
    path = project.models / "bundle.json"
    if not path.is_file():  # a fresh clone
        return
    trained = json.loads(path.read_bytes())["params"]
    del trained["evaluate"]
    then, now = flattened(trained), flattened(project.params.model_dump(mode="json", include=set(trained)))
    if stale := [key for key in then if key in now and then[key] != now[key]]:
        raise GradbookError(
            f"params.yaml: {stale[0]} is not what the model was trained with. Run `dvc repro`."
        )


def flattened(values: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def count_test_scorings(project: Layout) -> int:
    """How many different models, this one included, have been scored on this test set.

    A local ledger remembers those that were never committed; git remembers those from other clones.
    """
    current = Revision(project.root, WORKSPACE, None).record()
    ledger = project.scratch / "test_scorings_v1.txt"
    ledger.parent.mkdir(exist_ok=True)
    with ledger.open("a", encoding="utf-8") as file:
        file.write(f"{current.test} {current.model}\n")
    scorings = {tuple(line.split()) for line in ledger.read_text(encoding="utf-8").splitlines()}
    commits = _git(project.root, "log", "--all", "--format=%H", f'-G"test":"{current.test}"', "--", RECORD)
    for commit in (commits or b"").decode().split():
        if (text := Revision(project.root, commit, commit).read(RECORD)) is not None:
            record = DevRecord.parse(text, f"{RECORD} in {commit[:7]}")
            scorings.add((str(record.test), record.model))
    return sum(scoring[:1] == (current.test,) for scoring in scorings)


def _git(root: Path, *arguments: str) -> bytes | None:
    result = subprocess.run(["git", *arguments], cwd=root, capture_output=True)
    return None if result.returncode else result.stdout
