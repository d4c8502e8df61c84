"""What a result depends on besides its inputs: params, our code, and the user's."""

import ast
import hashlib
import importlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gradbook.data.prepared import Prepared
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.workflows.stages import STAGES, Stage

PACKAGE = Path(__file__).parents[1]


def training_fingerprint(params: Params, prepared: Prepared) -> str:
    """Names the checkpoint folder, so that no checkpoint from other params, data or code is ever found."""
    stage = STAGES["train"]
    libraries = [
        importlib.import_module(name).__version__ for name in ("numpy", "keras", params.train.backend)
    ]
    settings = [[setting(params, key) for key in stage.params], prepared.summary, libraries]
    digest = hashlib.sha256(json.dumps(settings, default=repr).encode())
    earlier = [Path(path) for key in stage.user_paths if (path := setting(params, key))]
    sources = [*(PACKAGE / part for part in stage.code), *user_files(params, stage, Path.cwd())]
    for path in files_below([*sources, *earlier]):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:24]


def setting(params: Params, dotted: str) -> Any:
    value: Any = params
    for name in dotted.split("."):
        value = getattr(value, name)
    return value


def files_below(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_file():
            yield path
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
            yield from (Path(folder, name) for name in sorted(names))


def user_files(params: Params, stage: Stage, root: Path) -> list[Path]:
    """The project's modules that the stage's `module:name` settings name, and those that they import."""
    pending = []
    for key in stage.user_code:
        value = setting(params, key)
        references = value if isinstance(value, list) else [] if value is None else [value]
        pending += [module for reference in references if (module := UserCode.of(reference).module)]
    found: set[Path] = set()
    while pending:
        parts = pending.pop().split(".")
        for depth in range(1, len(parts) + 1):
            base = root.joinpath(*parts[:depth])
            for path in (base.parent / f"{base.name}.py", base / "__init__.py"):
                if path.is_file() and path not in found:
                    found.add(path)
                    pending += _imports(path, path.parent.relative_to(root).parts)
    return sorted(found)


def _imports(path: Path, package: tuple[str, ...]) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:  # importing it will say where
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) - node.level + 1] if node.level else ()
            yield from (".".join(filter(None, [*parents, node.module, alias.name])) for alias in node.names)
