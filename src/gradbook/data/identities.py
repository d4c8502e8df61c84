"""Images in a folder per identity, and splits in which no identity is on two sides."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from gradbook.data.carving import Carver
from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_values
from gradbook.data.naming import split_named
from gradbook.data.reading import images_alone, read_source, settle_examples
from gradbook.data.splits import Split, Splits, split_examples
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.data import SplitParams

SHOOT = "shoot"  # an array that is equal for images which must not be scored against each other
FEWEST = 2  # identities on a side, or it would have no pair of strangers
SHOOT_FOLDER = r"(?i)/((?:session|shoot|visit|day|video|clip|cam|camera)[ _-]?\d+)/[^/]+$"

Folder = tuple[str, ...]


def read_identities(params: Params) -> Examples:
    """One image and one class per example. Where classes are folders, the whole path is the identity."""
    examples = read_source(params)
    if not is_in_folders(examples):
        return with_one_identity(settle_examples(examples, params))
    # Every file has a label of its own folder by now, so that nested ones do not pass for a single class.
    examples = settle_examples(_labelled(examples, None), params)
    level = _shoot_level(examples) if params.split.group is not None else None
    if level is not None:
        examples = settle_examples(_labelled(replace(examples, classes={}), level), params)
    return with_one_identity(replace(examples, settings={**examples.settings, "shoot_level": level}))


def is_in_folders(examples: Examples) -> bool:
    return not examples.places["row"].any()


def with_one_identity(examples: Examples) -> Examples:
    if list(examples.targets.values()) != ["class"]:
        raise GradbookError(
            "verification needs one column that names each image's identity. Set data.target."
        )
    return images_alone(examples, "verification")


def identity_name(folder: Folder, shoot_level: int | None) -> str:
    """`shoot_level` counts from the end: -1 where the innermost folder is a photo shoot."""
    if shoot_level is not None and len(folder) >= max(-shoot_level, 2):
        folder = tuple(part for at, part in enumerate(folder, -len(folder)) if at != shoot_level)
    return unicodedata.normalize("NFC", "/".join(folder))


def has_shoot_folders(examples: Examples) -> bool:
    """Whether every image lies in a folder named like `session1`, inside that of its identity."""
    files = examples.place("file").astype("str")
    return is_in_folders(examples) and all(re.search(SHOOT_FOLDER, "/".join(each)) for each in _paths(files))


def identities_of(examples: Examples) -> pd.Series:
    return examples.column(next(iter(examples.targets))).astype("str")


def paired_identities(examples: Examples) -> pd.Index:
    """Those with two images that may be scored against each other."""
    shoots = examples.place("group") if "group" in examples.places else pd.Series(range(len(examples)))
    counts = shoots.groupby(identities_of(examples)).nunique()
    return counts.index[counts > 1]


def split_identities(examples: Examples, params: SplitParams) -> Splits:
    """Dev and test get whole identities that have a pair. Shoots may be on two sides."""
    examples = _without_shared_splits(examples)
    names, given = identities_of(examples), examples.place("split").astype("str")
    shares = {
        side: share for side, share in (("test", params.test), ("dev", params.dev)) if side not in set(given)
    }
    pool = paired_identities(examples.take(~names.isin(names[given.isin(["dev", "test"])]).to_numpy()))
    sides = names.map(_carved(pool, shares, params)).fillna(given)

    rows = np.arange(len(examples)) if examples.selection is None else examples.selection
    places = examples.places.astype({"split": "str"}).assign(group="")
    places.iloc[rows, places.columns.get_indexer(["split", "group"])] = np.stack([sides, names], axis=1)
    by_identity = params.model_copy(update={"group": "identity"})
    splits = split_examples(replace(examples, places=places), by_identity)

    parts = {}
    for name, part in splits.parts.items():
        own = replace(part.examples, places=examples.places)
        shoots = hash_values(own.place("group")) if params.group is not None else part.arrays["example_hash"]
        origin = "carved from the data: whole identities" if name in shares else part.origin
        parts[name] = replace(
            part, examples=own, origin=origin, arrays=part.arrays | {SHOOT: shoots.view("i8")}
        )
        _require_pairs(name, parts[name])
    return replace(splits, parts=parts)


def _paths(files: Sequence[str] | pd.Series) -> list[Folder]:
    """Less any folder that holds them all."""
    paths = [tuple(file.split("/")) for file in files]
    levels = zip(*(path[:-2] for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [path[shared:] for path in paths]


def _folders(examples: Examples) -> list[Folder]:
    """Of every row, selected or not, without the folder that names its split."""
    files = []
    for file, split in zip(examples.places["file"], examples.places["split"], strict=True):
        parts = file.split("/")
        named = [at for at, part in enumerate(parts[:-2]) if split and split_named(part) == split]
        files.append("/".join(parts[named[0] + 1 :] if named else parts))
    return [path[:-1] for path in _paths(files)]


def _labelled(examples: Examples, shoot_level: int | None) -> Examples:
    names = pd.Series([identity_name(folder, shoot_level) for folder in _folders(examples)], dtype="str")
    return replace(examples, table=examples.table.assign(label=names.where(examples.table["label"].notna())))


def _shoot_level(examples: Examples) -> int | None:
    """The level of folders whose names split.group catches, if there is another to name the identity."""
    folders, groups = _folders(examples), examples.places["group"].astype("str").str.rpartition("/")[2]
    depth = min(map(len, folders))
    for level in range(-1, -depth - 1, -1) if depth > 1 else ():
        if all(str(group) in folder[level] for group, folder in zip(groups, folders, strict=True)):
            return level
    return None


def _without_shared_splits(examples: Examples) -> Examples:
    """Splits that were made for a classifier have the same identities on every side."""
    names, held = identities_of(examples), examples.place("split").isin(["dev", "test"])
    shared = len(set(names[held]) & set(names[~held]))
    if 2 * shared <= names[held].nunique():
        return examples
    text = (
        f"{shared:,} identities are in train and in the supplied dev or test, which must hold strangers. "
        "So the data is pooled, and split again by identity."
    )
    pooled = replace(examples, places=examples.places.assign(split=""))
    return pooled.with_notes(Note(kind="pooled_splits", text=text, count=shared))


def _carved(pool: pd.Index, shares: dict[str, float], params: SplitParams) -> dict[str, str]:
    """The side of each identity that is held out. Nested ones are stratified by the folder above."""
    shares = {side: max(share, FEWEST / max(len(pool), 1)) for side, share in shares.items() if share}
    if len(pool) < FEWEST * (len(shares) + 1):
        shoots = " from different shoots (split.group)" if params.group is not None else ""
        fix = "Set split.test to 0, or add identities" if len(pool) >= 2 * FEWEST else "Add identities"
        raise GradbookError(
            f"{len(pool)} identities have two images{shoots}, but {' and '.join(['train', *shares])} "
            f"need {FEWEST} each. {fix}. To tell a few known ones apart, use `task: classification`."
        )
    keys, above = (
        hash_values(pool.to_series()),
        pd.factorize(pool.str.rpartition("/", expand=False).str[0])[0],
    )
    carver = Carver(keys, keys, above, params.seed, "stable" if params.stable else "stratified")
    parts = carver.carve(np.arange(len(pool)), list(shares.values()), draw=0)
    return {name: list(shares)[part] for name, part in zip(pool, parts, strict=True) if part < len(shares)}


def _require_pairs(name: str, part: Split) -> None:
    shoots = pd.Series(part.arrays[SHOOT]).groupby(identities_of(part.examples)).nunique()
    if (len(shoots) or name == "dev") and (len(shoots) < FEWEST or shoots.max() < 2):
        fix = f"raise split.{name}" + (", or set it to 0" if name != "dev" else "")
        raise GradbookError(
            f"{name} has {len(shoots)} identities, but a score needs {FEWEST}, and two different images "
            f"of one of them. Add identities{'' if name == 'train' else f', or {fix}'}."
        )
