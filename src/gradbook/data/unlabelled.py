"""Rows that have no target. They are split apart from the others, so that only training can meet them."""

from dataclasses import replace

import numpy as np

from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_examples, hash_values, mix
from gradbook.data.prepared import UNLABELLED
from gradbook.data.splits import Split, Splits
from gradbook.params.data import SplitParams


def set_unlabelled_aside(examples: Examples) -> Examples:
    """The rows that have some target. The rest are remembered in `Examples.unlabelled`."""
    missing = np.array([examples.column(name).isna() for name in examples.targets]).all(axis=0)
    if not missing.any() or not examples.targets:
        return examples
    count, first = int(missing.sum()), examples.origin(int(missing.argmax()))
    note = Note(
        kind="unlabelled", text=f"Set aside {count:,} rows that have no target, such as {first}.", count=count
    )
    return replace(
        examples.take(np.flatnonzero(~missing)), unlabelled=examples.take(np.flatnonzero(missing)).selection
    ).with_notes(note)


def with_unlabelled(splits: Splits, params: SplitParams) -> Splits:
    """`splits` with one more part: the rows set aside that training may see. No other row moves.

    The `unlabelled` setting of train counts them.
    """
    if splits.train.unlabelled is None:
        return splits
    spare = replace(splits.train, selection=splits.train.unlabelled)
    inputs, identity = hash_examples(spare)
    # Under cross-validation, train is scored too.
    held = [part for name, part in splits.parts.items() if name != "train" or params.folds]
    barred = spare.place("split").isin(["dev", "test"]).to_numpy(copy=True)
    if not splits.natural_repeats:
        barred |= np.isin(inputs, np.concatenate([part.arrays["example_hash"] for part in held]))
    if params.group is not None:
        groups = np.concatenate([hash_values(part.examples.place("group")) for part in held])
        barred |= np.isin(hash_values(spare.place("group")), groups) | spare.place("group").isna().to_numpy()
    if params.time is not None:
        later = np.concatenate([splits.parts[name].examples.place("time") for name in ("dev", "test")])
        times = spare.place("time").to_numpy()  # a missing date is the least of integers
        barred |= ~((times > np.iinfo(np.int64).min) & (times < later.min()))

    notes = splits.notes
    if count := int(barred.sum()):
        text = (
            f"Training never sees {count:,} of the rows that have no target, such as "
            f"{spare.origin(int(barred.argmax()))}: they belong with, or repeat, rows that are scored."
        )
        notes = (*notes, Note(kind="unlabelled_held_out", text=text, count=count))
    order = np.argsort(mix(identity, 0), kind="stable")
    if not len(rows := order[~barred[order]]):
        return replace(splits, notes=notes)
    part = Split(spare.take(rows), "no target; never scored", {"example_hash": inputs[rows]}, identity[rows])
    counted = replace(splits.train, settings={**splits.train.settings, UNLABELLED: len(rows)})
    parts = {"train": replace(splits.parts["train"], examples=counted), UNLABELLED: part}
    return replace(splits, parts=splits.parts | parts, notes=notes)


def with_unlabelled_in_train(splits: Splits, params: SplitParams) -> Splits:
    """For a task that learns from no labels, but is scored where there are some."""
    splits = with_unlabelled(splits, params)
    parts = dict(splits.parts)
    if (spare := parts.pop(UNLABELLED, None)) is None:
        return splits
    train = parts["train"]
    identity = np.concatenate([train.identity, spare.identity])
    order = np.argsort(mix(identity, 0), kind="stable")
    rows = np.concatenate([train.examples.selection, spare.examples.selection])[order]
    arrays = {
        name: np.concatenate([train.arrays[name], array])[order] for name, array in spare.arrays.items()
    }
    parts["train"] = Split(replace(train.examples, selection=rows), train.origin, arrays, identity[order])
    return replace(splits, parts=parts)
