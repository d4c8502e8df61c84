"""The identities that a verification model knows by name: one .npz file of their embeddings.

| Array | Holds |
|---|---|
| `format_version` | 1 |
| `model` | A hash of the weights and preprocessing that made the embeddings |
| `names`, `images`, `embeddings` | For each image: its identity, a hash of its file, and its vector |
"""

from __future__ import annotations

import hashlib
import json
import os
import unicodedata
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from filelock import FileLock

from gradbook.data.chunks import row_chunks
from gradbook.data.examples import Examples
from gradbook.data.hashing import hash_examples
from gradbook.data.identities import identity_name
from gradbook.data.replacing import replacing
from gradbook.errors import GradbookError, suggestion
from gradbook.tasks.verification.thresholds import threshold_for

if TYPE_CHECKING:
    from gradbook.shipping.predictor import Predictor

FORMAT_VERSION = 1
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Entries:
    names: np.ndarray  # (images,) of strings
    images: np.ndarray  # (images,) of hashes
    embeddings: np.ndarray  # (images, width)

    def __getitem__(self, rows: np.ndarray) -> Entries:
        return Entries(self.names[rows], self.images[rows], self.embeddings[rows])

    def __add__(self, other: Entries) -> Entries:
        return Entries(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Gallery:
    """Each call reads the file afresh, so several processes may share it."""

    def __init__(self, predictor: Predictor, path: str | os.PathLike[str]) -> None:
        predictor.bundle.task.require("enroll")
        self._predictor, self.path = predictor, Path(path)
        if self.path.resolve().is_relative_to(predictor.bundle.folder.resolve()):
            raise GradbookError(
                f"Training replaces {predictor.bundle.folder}, so keep the gallery elsewhere."
            )

    def counts(self) -> dict[str, int]:
        """How many images each identity has."""
        names, counts = np.unique(self._read().names, return_counts=True)
        return dict(zip(names.tolist(), counts.tolist(), strict=True))

    def enroll(self, raw: Any, name: str | Sequence[str] | None = None, *, by_file: bool = False) -> int:
        """Add images, in any form that `predict` takes, and return how many were new.

        `name` is one for all, or one for each. Without it, an image is named after its folder or, under
        `by_file`, after its file.
        """
        if by_file and name is not None:
            raise GradbookError("Give either a name or --by-file, not both.")
        examples = self._predictor.read(raw)
        names = _tidied(self._names_on_disk(raw, examples, by_file) if name is None else name, len(examples))
        images, embeddings = hash_examples(examples)[0], dict[int, np.ndarray]()
        if self.path.exists():  # so that neither a refusal nor one more person waits for every image
            held = self._read()
            embeddings = dict(zip(held.images.tolist(), held.embeddings, strict=True))
        if (unseen := np.array([image not in embeddings for image in images.tolist()])).any():
            embeddings |= zip(images[unseen].tolist(), self._embeddings(examples.take(unseen)), strict=True)
        new = Entries(names, images, np.array([embeddings[image] for image in images.tolist()]))
        with self._lock():
            held = self._read() if self.path.exists() else new[np.arange(0)]
            every = held + new
            _, first, copy_of = np.unique(every.images, return_index=True, return_inverse=True)
            earlier = every.names[first][copy_of]
            for row in np.flatnonzero(every.names != earlier)[:1]:
                raise GradbookError(
                    f'{examples.origin(row - len(held.names))} would be both "{earlier[row]}" '
                    f'and "{every.names[row]}". Nothing was enrolled. Leave it out, or remove the wrong name.'
                )
            self._write(every[np.sort(first)])
        return len(first) - len(held.names)

    def remove(self, name: str) -> int:
        """Forget an identity, and return how many images it had."""
        with self._lock():
            held = self._read()
            if not (gone := held.names == _tidied(name, 1)).any():
                raise GradbookError(
                    f'{self.path} has no "{name}". {suggestion(name, np.unique(held.names).tolist())}'
                )
            self._write(held[~gone])
        return int(gone.sum())

    def identify(self, raw: Any, threshold: float | None = None) -> pd.DataFrame:
        """A row per image: its `input`, the `nearest` identity, the `distance` to that, and the `prediction`.

        The prediction is "unknown" beyond `threshold`. The usual one was chosen on dev for a gallery of this
        many identities.
        """
        if threshold is not None and not 0 <= threshold <= 2:
            raise GradbookError(f"The threshold is {threshold}, but distances run from 0 to 2.")
        examples, held = self._predictor.read(raw), self._read()
        if not len(held.names):
            raise GradbookError(f"{self.path} is empty. Add to it with `gradbook enroll`.")
        if threshold is None:
            threshold = threshold_for(self._predictor.bundle.decisions["thresholds"], len(set(held.names)))
        new, known = self._embeddings(examples).astype(float), held.embeddings.astype(float)
        # Between vectors of length 1, the greatest dot product is the least distance.
        chunks = row_chunks(len(new), len(known))
        rows = np.concatenate([(new[chunk] @ known.T).argmax(axis=1) for chunk in chunks])
        distances = np.linalg.norm(new - known[rows], axis=1).round(6)
        return pd.DataFrame(
            {
                "input": examples.origins(),
                "prediction": np.where(distances <= threshold, held.names[rows], UNKNOWN),
                "nearest": held.names[rows],
                "distance": distances,
                "threshold": threshold,
            }
        )

    def _embeddings(self, examples: Examples) -> np.ndarray:
        return self._predictor.answer(examples).to_numpy(np.float32)

    def _names_on_disk(self, raw: Any, examples: Examples, by_file: bool) -> list[str]:
        """The folders below one that was given, or else the folder that holds the image."""
        (column,) = examples.media
        if not all(isinstance(item, Path) for item in examples.items(column)):
            raise GradbookError("These images come from no folder, so give each a name.")
        files = [Path(os.path.abspath(item)) for item in examples.items(column)]  # noqa: PTH100 (keeps links)
        if by_file:
            return [file.stem for file in files]
        given = [raw] if isinstance(raw, str | os.PathLike) else raw
        roots = {Path(os.path.abspath(path)) for path in given if isinstance(path, str | os.PathLike)}  # noqa: PTH100
        below = [
            next((file.parent.relative_to(up).parts for up in file.parents if up in roots), ())
            for file in files
        ]
        loose = [file for file, parts in zip(files, below, strict=True) if not parts]
        if loose and ((any(below) and loose[0].parent in roots) or len({file.parent for file in files}) == 1):
            raise GradbookError(
                f"{os.path.relpath(loose[0])} is not in a folder per identity. Say who it shows with "
                "--name, or use --by-file if each file is named after its identity."
            )
        level = self._predictor.bundle.task.preprocessing.settings.get("shoot_level")
        if level is not None and any(len(parts) == 1 for parts in below):
            raise GradbookError(
                "This model's data had a folder per shoot, so these folders may be shoots rather than "
                "identities. Lay the images out alike, or enroll one identity at a time with --name."
            )
        return [
            identity_name(parts or file.parts[-2:-1], level) for file, parts in zip(files, below, strict=True)
        ]

    @cached_property
    def _model(self) -> str:
        digest = hashlib.sha256(
            json.dumps(self._predictor.bundle.summary["preprocessing"]["codecs"]).encode()
        )
        for weight in self._predictor.model.get_weights():
            digest.update(weight.tobytes())
        return digest.hexdigest()

    def _lock(self) -> FileLock:
        path = self.path.resolve()
        return FileLock(path.with_name(f".{path.name}.lock"))

    def _read(self) -> Entries:
        if not self.path.exists():
            raise GradbookError(f"There is no gallery at {self.path}. Make one with `gradbook enroll`.")
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as saved:
                if (version := int(saved["format_version"])) != FORMAT_VERSION:
                    raise GradbookError(
                        f"{self.path} has format {version}, but this gradbook reads format {FORMAT_VERSION}. "
                        "Use the gradbook that wrote it."
                    )
                model, held = (
                    str(saved["model"]),
                    Entries(saved["names"], saved["images"], saved["embeddings"]),
                )
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise GradbookError(
                f"{self.path} is damaged, or is no gallery. Name another with --gallery."
            ) from error
        if model != self._model:
            raise GradbookError(
                f"{self.path} was made by another model than the one in {self._predictor.bundle.folder}, "
                "and two models' embeddings cannot be compared. Name that model with --model, or enroll the "
                "images again into a new --gallery."
            )
        return held

    def _write(self, entries: Entries) -> None:
        """A new gallery is readable by its owner alone."""
        with replacing(self.path.resolve(), 0o600) as file:
            np.savez(file, format_version=FORMAT_VERSION, model=self._model, **vars(entries))


def _tidied(name: str | Sequence[str], count: int) -> np.ndarray:
    given = [name] * count if isinstance(name, str) else name
    names = [
        unicodedata.normalize("NFC", str(each)).strip().encode(errors="backslashreplace").decode()
        for each in given
    ]
    if len(names) != count:
        raise GradbookError(
            f"There are {len(names):,} names for {count:,} images. Give one, or one for each."
        )
    if any(each.casefold() in ("", UNKNOWN) for each in names):
        raise GradbookError(
            f'An identity needs a name, and not "{UNKNOWN}", which is the answer for a stranger.'
        )
    return np.array(names, str)
