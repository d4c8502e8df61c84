"""`.keras` files whose bytes depend only on the model."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras


def save_model(model: keras.Model, path: Path) -> None:
    """Save as Keras does, less the date and the memory addresses that Keras puts in."""
    path.parent.mkdir(parents=True, exist_ok=True)
    original = path.with_suffix(".original.keras")
    model.save(original)
    with zipfile.ZipFile(original) as saved, zipfile.ZipFile(path, "w") as stable:
        for name in sorted(saved.namelist()):
            content = saved.read(name)
            if name == "metadata.json":
                content = json.dumps(json.loads(content) | {"date_saved": None}).encode()
            elif name == "config.json":
                content = json.dumps(_renumbered(json.loads(content), {})).encode()
            stable.writestr(zipfile.ZipInfo(name), content)
    original.unlink()


def _renumbered(config: Any, numbers: dict[int, int]) -> Any:
    """Replace each `shared_object_id`, an address, by its order of appearance."""
    if isinstance(config, list):
        return [_renumbered(item, numbers) for item in config]
    if not isinstance(config, dict):
        return config
    return {
        key: numbers.setdefault(value, len(numbers) + 1)
        if key == "shared_object_id"
        else _renumbered(value, numbers)
        for key, value in config.items()
    }
