"""Finding the files that hold text."""

import re
from pathlib import Path

from gradbook.data.media_files import list_files
from gradbook.errors import GradbookError

_PAPERWORK = re.compile(
    r"readme.*|(_about|licen[cs]e|copying|citation|changelog|contributing)([.-].*)?", re.IGNORECASE
)


def files_at(path: Path, key: str = "") -> list[Path]:
    """The file itself, or those below the folder. `key` is the param that names it."""
    if not path.exists():
        raise GradbookError(f"{path} does not exist{f' ({key})' if key else ''}.")
    return list_files(path) if path.is_dir() else [path]


def is_paperwork(name: str | Path) -> bool:
    """A README, a licence and the like, which come with the data but are none of it."""
    return bool(_PAPERWORK.fullmatch(Path(name).name))
