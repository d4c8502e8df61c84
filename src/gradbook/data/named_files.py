"""Finding the images and clips that a table's column names."""

import functools
from pathlib import Path

import numpy as np

from gradbook.data.columns import Column
from gradbook.data.media_files import list_files


def named_files(column: Column) -> np.ndarray:
    """The file that each row names, or None. Paths start at the table, at `data.media`, or here."""
    folder, media = column.sheet.folder, column.data.media
    bases = [folder, *([Path(media)] if media else []), Path()]

    @functools.cache
    def by_name() -> dict[str, list[Path]]:
        """Tables often give only the end of a path, for a file in some folder beside them."""
        files: dict[str, list[Path]] = {}
        for path in list_files(Path(media or folder)):
            files.setdefault(path.name, []).append(path)
        return files

    found = np.full(len(column.values), None)
    for at, value in column.values[~column.missing].items():
        path = Path(value.replace("\\", "/"))
        tail = tuple(part for part in path.parts if part != "..")
        matches = next(([base / path] for base in bases if (base / path).is_file()), None) or [
            file for file in by_name().get(path.name, []) if file.resolve().parts[-len(tail) :] == tail
        ]
        if len(matches) != 1:
            problem = f"{len(matches)} files have that name" if matches else "there is no such file"
            column.refuse(at, f"but {problem}. Give its path from the table's folder, or set data.media.")
        found[at] = matches[0]
    return found[column.codes]
