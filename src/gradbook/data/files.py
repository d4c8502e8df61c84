"""The user's own files: telling tables, archives and class folders apart, and joining production data."""

from dataclasses import replace
from pathlib import Path

from gradbook.data.examples import MEDIA_KINDS, Examples, Note, concatenate
from gradbook.data.folders import read_class_folders
from gradbook.data.media_files import list_files, media_kind, skipped_note
from gradbook.data.naming import says_unlabelled, split_named, splits_named
from gradbook.data.npz import read_npz
from gradbook.data.sheets import table_format
from gradbook.data.tables import TableFile, read_tables
from gradbook.errors import GradbookError
from gradbook.params import Params

_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".rar")


def read_user_files(params: Params, main: Examples | None = None, needs_labels: bool = True) -> Examples:
    """`main` stands in for `data.path` where the source is not files."""
    data = params.data
    roots = {"main": None if main else data.path, "production": data.production}
    found = {
        source: _Found(Path(root), source, params, needs_labels) for source, root in roots.items() if root
    }
    if main is None and all(one.tables for one in found.values()):
        examples = read_tables([file for one in found.values() for file in one.tables], params, needs_labels)
        notes = (note for one in found.values() for note in one.skipped(examples))
        return examples.with_notes(*notes)
    first, *others = [*([main] if main else []), *(one.read(params) for one in found.values())]
    return concatenate([first, *(_like(first, other, str(data.production)) for other in others)])


class _Found:
    """What one path holds."""

    def __init__(self, root: Path, source: str, params: Params, needs_labels: bool) -> None:
        key = "data.path" if source == "main" else "data.production"
        if not root.exists():
            raise GradbookError(f"{root} does not exist ({key}).")
        if root.is_file() and set(root.suffixes[-2:]) & set(_ARCHIVES):
            raise GradbookError(f"{root} is an archive ({key}). Unpack it, and name the folder.")
        if root.is_file() and media_kind(root) in ("image", "audio"):
            wanted = "has a folder per class" if needs_labels else "holds them all"
            raise GradbookError(f"{root} is a single file ({key}). Name the folder that {wanted}.")
        self.root, self.source, self.needs_labels = root, source, needs_labels
        self.files = list_files(root) if root.is_dir() else [root]
        self.archives = self._with_splits([path for path in self.files if path.suffix.lower() == ".npz"])
        tables = [path for path in self.files if table_format(path)]
        if root.is_file():
            tables = [] if self.archives else [root]
        elif not tables and params.data.target is not None:
            tables = [path for path in self.files if path.parent == root and split_named(path.name)]
        is_media = not needs_labels and sum(media_kind(path) in MEDIA_KINDS for path in self.files) > len(
            tables
        )
        if (
            root.is_dir()
            and not params.data.target
            and (self.archives or is_media or self._has_class_folders())
        ):
            tables = []  # such as a list of credits
        self.tables = self._with_splits(tables)

    def read(self, params: Params) -> Examples:
        if self.tables:
            return read_tables(self.tables, params, self.needs_labels)
        if not self.archives:
            return read_class_folders(
                self.root, self.files, self.source, params.data.encoding, self.needs_labels
            )
        parts = [read_npz(archive, params, self.needs_labels) for archive in self.archives]
        examples = concatenate([parts[0], *(_like(parts[0], part, str(self.root)) for part in parts[1:])])
        return examples.with_notes(*self.skipped(examples))

    def skipped(self, examples: Examples) -> list[Note]:
        used = {file.path for file in self.tables or self.archives}
        named = set(examples.inputs.values())
        unused = (
            path for path in self.files if path not in used and media_kind(path) not in named - {"text"}
        )
        return skipped_note(unused, "beside the data")

    def _has_class_folders(self) -> bool:
        folders = {path.parent for path in self.files if media_kind(path) and path.parent != self.root}
        return len({folder.name for folder in folders if not split_named(folder.name)}) > 1

    def _with_splits(self, paths: list[Path]) -> list[TableFile]:
        """Train comes first, and files that are named unlabelled last."""
        base = self.root if self.root.is_dir() else self.root.parent
        prefix = "production/" if self.source == "production" else ""
        named = {path.relative_to(base).as_posix(): path for path in paths}
        spare = [] if all(map(says_unlabelled, named)) else list(filter(says_unlabelled, named))
        splits = splits_named(name for name in named if name not in spare)
        splits |= {name: split_named(name) for name in spare}
        files = [
            TableFile(named[name], prefix + name, split, self.source, name in spare)
            for name, split in splits.items()
        ]
        return sorted(files, key=lambda file: (file.is_unlabelled, file.split != "train"))


def _like(first: Examples, other: Examples, name: str) -> Examples:
    """`other` under the column names of `first`. Either may have no targets."""
    both = bool(first.targets and other.targets)
    old, new = ({**part.inputs, **(part.targets if both else {})} for part in (other, first))
    if list(old.values()) != list(new.values()):
        raise GradbookError(
            f"{name} holds other inputs or targets ({', '.join(list(old)[:8])}) than the rest of the data "
            f"({', '.join(list(new)[:8])}). Lay them out alike."
        )
    names = dict(zip(old, new, strict=True))
    table = other.table[[name for name in old if name in other.table]].rename(columns=names)
    media = {names[name]: items for name, items in other.media.items()}
    return replace(other, table=table, media=media)
