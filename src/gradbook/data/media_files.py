"""Finding files, and telling images, clips and texts apart by their extensions."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from gradbook.data.examples import Note

SUFFIXES = {
    "image": "jpg|jpeg|jpe|jfif|png|bmp|gif|tif|tiff|webp|heic|heif|avif|ppm|pgm|pbm",
    "audio": "wav|wave|flac|ogg|oga|opus|mp3|aif|aiff|au",
    "text": "txt|text|md|eml",
}
_KINDS = {f".{suffix}": kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes.split("|")}
_LITTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "@eaDir")


def media_kind(path: Path) -> str | None:
    return _KINDS.get(path.suffix.lower())


def list_files(folder: Path) -> list[Path]:
    """Everything below `folder`, in order of path, except what operating systems and editors leave behind."""

    def wanted(name: str) -> bool:
        return not name.startswith((".", "~$")) and name not in _LITTER

    def fail(error: OSError) -> None:
        raise error

    files, above = [], {os.fspath(folder): frozenset([folder.resolve()])}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        here, ancestors = Path(parent), above.pop(parent)
        # A link back to an ancestor would never end.
        folders[:] = sorted(
            name for name in folders if wanted(name) and (here / name).resolve() not in ancestors
        )
        above.update(
            {
                f"{parent.rstrip(os.sep)}{os.sep}{name}": ancestors | {(here / name).resolve()}
                for name in folders
            }
        )
        files += [here / name for name in sorted(names) if wanted(name)]
    return files


def skipped_note(paths: Iterable[Path], reason: str) -> list[Note]:
    counts = Counter(path.suffix.lower() or "without extension" for path in paths)
    listed = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(counts.items()))
    text = f"Skipped {counts.total():,} file(s) {reason}: {listed}."
    return [Note(kind="skipped_files", text=text, count=counts.total())] if counts else []
