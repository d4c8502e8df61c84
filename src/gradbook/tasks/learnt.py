"""The images whose labels a model learnt, so that no network that starts from it is scored on them.

An image is known by a hash of the pixels that the model saw, whatever file it has come from since.
"""

from __future__ import annotations

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import take_rows
from gradbook.data.pretrained import earlier_image, refusal

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params.model import ModelParams
    from gradbook.tasks.task import Task

FILE = "learnt.npz"
FORMAT_VERSION = 1


def write_learnt(folder: Path, task: Task, model: ModelParams, train: Arrays) -> None:
    """For a model that `model.pretrained` could name. It inherits what its own earlier model learnt."""
    from gradbook.data.hashing import hash_items

    if task.learns_labels and [feature.name for feature in task.preprocessing.features] == ["image"]:
        hashes = np.union1d(hash_items(train["image"]), _read_learnt(model))
        np.savez(folder / FILE, format_version=FORMAT_VERSION, hashes=hashes, allow_pickle=False)


def without_learnt(splits: Splits, model: ModelParams) -> Splits:
    """`splits`, less the held-out examples whose images `model.pretrained` was trained on with labels."""
    if "image" not in splits.train.inputs.values() or not len(learnt := _read_learnt(model)):
        return splits
    parts, lost = dict(splits.parts), []
    for name in ("train_dev", "dev", "test"):
        part = parts[name]
        seen = _is_learnt(part.examples, learnt, model)
        if seen.any():
            lost.append((int(seen.sum()), f"{seen.sum():,} of the {len(seen):,} in {name}"))
            kept = {"examples": part.examples.take(~seen), "identity": part.identity[~seen]}
            parts[name] = replace(part, arrays=take_rows(part.arrays, ~seen), **kept)
    if not len(parts["dev"].examples):
        raise refusal(
            model,
            "which was trained on the labels of every image in dev, so no score would be true. Use the "
            "earlier project's split section, or add images that it has not seen.",
        )
    if "fold" in parts["train"].arrays:  # cross-validation scores train too
        train = parts["train"]
        folds = np.where(_is_learnt(train.examples, learnt, model), np.int32(-1), train.arrays["fold"])
        parts["train"] = replace(train, arrays=train.arrays | {"fold": folds})
    if not lost:
        return replace(splits, parts=parts)
    counts, phrases = zip(*lost, strict=True)
    text = f"Left out the examples whose labels model.pretrained was trained on: {', '.join(phrases)}."
    note = {"kind": "learnt_before", "text": text, "count": sum(counts)}
    return replace(splits, parts=parts, notes=(*splits.notes, note))  # type: ignore[arg-type]


def _is_learnt(examples: Examples, learnt: np.ndarray, model: ModelParams) -> np.ndarray:
    from gradbook.data.hashing import hash_items
    from gradbook.features.image import ImageCodec

    seen, fields = np.zeros(len(examples), bool), earlier_image(model) or {}
    for column in (name for name, kind in examples.inputs.items() if kind == "image"):
        codec = replace(ImageCodec(**fields), column=column)
        for rows in row_chunks(len(examples), codec.height * codec.width * codec.channels):
            seen[rows] |= np.isin(hash_items(codec.encode(examples.take(rows))), learnt)
    return seen


def _read_learnt(model: ModelParams) -> np.ndarray:
    if not model.pretrained_folder or not (path := Path(model.pretrained_folder) / FILE).is_file():
        return np.zeros(0, np.uint64)
    try:
        with np.load(path, allow_pickle=False) as saved:
            if saved["format_version"] == FORMAT_VERSION:
                return saved["hashes"]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise refusal(model, f"whose {FILE} is damaged. Copy that folder again.") from error
    raise refusal(model, "which another version of gradbook wrote. Train it again with this one.")
