"""Training state on disk: nested plain values and arrays, written atomically and read without pickle."""

import io
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from gradbook.data.replacing import replacing

SHORTEST_INTERVAL, LONGEST_INTERVAL = 3.0, 50.0  # seconds
TIME_SHARE = 0.01  # of training that may go to writing checkpoints, between those bounds


class Checkpoint:
    """One file. Its folder must be named after everything that decides the training."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._due = time.monotonic() + SHORTEST_INTERVAL

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def write(self, state: Any) -> None:
        began = time.monotonic()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with replacing(self.path) as file:
                file.write(pack(state))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        now = time.monotonic()
        self._due = now + float(np.clip((now - began) / TIME_SHARE, SHORTEST_INTERVAL, LONGEST_INTERVAL))


def is_plain(value: Any) -> bool:
    """Whether `pack` can hold it."""
    if isinstance(value, dict):
        return all(map(is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufU"
    return value is None or isinstance(value, bool | int | float | str)


def pack(state: Any) -> bytes:
    arrays: list[np.ndarray] = []

    def outline(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            arrays.append(np.asarray(value))
            return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
        if isinstance(value, dict):
            return {"dict": [[outline(key), outline(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": list(map(outline, value))}
        return value

    text = json.dumps(outline(state))
    file = io.BytesIO()
    np.savez(file, *arrays, outline=np.frombuffer(text.encode(), "uint8"))
    return file.getvalue()


def unpack(packed: bytes) -> Any:
    arrays = np.load(io.BytesIO(packed))

    def restore(tagged: dict[str, Any]) -> Any:
        ((kind, content),) = tagged.items()
        if kind in ("array", "scalar"):
            return arrays[f"arr_{content}"][... if kind == "array" else ()]
        return {"dict": dict, "list": list, "tuple": tuple}[kind](content)

    return json.loads(arrays["outline"].tobytes(), object_hook=restore)
