"""64-bit hashes of examples: the same for the same content, whatever its file or position."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples
from gradbook.data.parallel import parallel_map


def mix(hashes: np.ndarray, other: np.ndarray | int) -> np.ndarray:
    """Fold `other` into `hashes`, with the finalizer of SplitMix64."""
    x = (hashes * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)) ^ np.asarray(other, dtype=np.uint64)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def hash_values(values: pd.Series) -> np.ndarray:
    """Built on BLAKE2 and the values' own bits, so that no library upgrade can move a split."""
    if values.dtype.kind in "fiu":
        numbers = values.to_numpy(np.float64) + 0.0  # -0.0 becomes 0.0
        return np.where(np.isnan(numbers), np.uint64(0), mix(numbers.view(np.uint64), 0))
    if values.dtype.kind == "M":
        return mix(values.to_numpy("datetime64[us]").view(np.uint64), 0)
    codes, distinct = pd.factorize(values)
    distinct = distinct.astype("str")
    hashes = np.fromiter((_digest(value.encode()) for value in distinct.tolist()), np.uint64, len(distinct))
    # Numerals hash as numbers, so that retyping a column from number to category moves no row.
    numeral = np.asarray(distinct.str.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?"), bool)
    hashes[numeral] = hash_values(pd.Series(list(map(float, distinct[numeral].tolist())), dtype=float))
    return np.append(hashes, np.uint64(0))[codes]  # a missing value has the code -1


def hash_columns(examples: Examples, names: Iterable[str]) -> np.ndarray:
    hashes = np.zeros(len(examples), np.uint64)
    for name in names:
        hashes = mix(hashes, hash_values(examples.column(name)))
    return hashes


def hash_examples(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Of each example's inputs; and of its identity, which setting a column to `ignore` leaves alone."""
    inputs = np.zeros(len(examples), np.uint64)
    for name in examples.media:
        inputs = mix(inputs, hash_items(examples.items(name)))
    identity = inputs
    for name in examples.table.columns:
        if name not in examples.media and (name in examples.inputs or name in examples.ignored):
            column = hash_values(examples.column(name))
            identity = mix(identity, column)
            inputs = mix(inputs, column) if name in examples.inputs else inputs
    return inputs, identity


def hash_items(items: np.ndarray) -> np.ndarray:
    """Of each image or clip: its file's bytes, or its array's."""
    hashes = parallel_map(_hash_item, items) if items.dtype == object else list(map(_hash_item, items))
    return np.array(hashes, np.uint64)


def _hash_item(item: Any) -> int:
    if isinstance(item, Path):
        with item.open("rb") as file:
            return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8], "little")
    return 0 if item is None else _digest(item if isinstance(item, bytes) else item.tobytes())


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")
