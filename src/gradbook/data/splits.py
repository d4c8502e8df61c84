"""Train, train-dev, dev and test: kept where the data has them, and otherwise carved by hash."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from gradbook.data.carving import Carver
from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_columns, hash_examples, hash_values, mix
from gradbook.data.prepared import SPLITS
from gradbook.errors import GradbookError
from gradbook.params.data import SplitParams

TRAIN, TRAIN_DEV, DEV, TEST = range(4)  # positions in SPLITS
LEFT_OUT = -1


@dataclass(frozen=True)
class Split:
    examples: Examples
    origin: str  # a phrase for the report
    arrays: dict[str, np.ndarray]  # `example_hash`; `group` and `fold` under split.group and split.folds
    identity: np.ndarray  # a hash of each row with its targets


@dataclass(frozen=True)
class Splits:
    parts: dict[str, Split]
    notes: tuple[Note, ...]
    natural_repeats: bool

    @property
    def train(self) -> Examples:
        return self.parts["train"].examples


def split_examples(examples: Examples, params: SplitParams) -> Splits:
    """Rows are ordered by hash within each split, so the order of the user's rows changes nothing."""
    inputs, identity = hash_examples(examples)
    labelled = mix(identity, hash_columns(examples, examples.targets))
    natural = params.repeats == "natural"
    if params.repeats == "auto" and not params.stable:  # a verdict that new rows overturn would move old ones
        natural = repeats_by_chance(examples, inputs)
    notes = list(examples.notes)

    # What must not be on two sides, and how a note speaks of it.
    ties = {} if natural else {("duplicates", "repeat an example"): inputs}
    if natural:
        occurrence = pd.Series(labelled).groupby(labelled).cumcount().to_numpy()
        unit = key = mix(labelled, occurrence)
        notes += _natural_note(inputs)
    else:
        unit, key = inputs, inputs if params.stable else identity
    time = examples.place("time").to_numpy() if params.time is not None else None
    if params.group is not None:
        unit = key = ties["shared_groups", "share a group with one"] = hash_values(examples.place("group"))
    elif time is not None:
        unit = time
    rule: Literal["stratified", "stable"] = "stable" if params.stable else "stratified"
    carver = Carver(unit, key, _strata(examples), params.seed, rule, time)

    side, origins, production = _supplied_sides(examples, notes)
    supplied = side != TRAIN
    _leave_out_ties(side, ties, supplied, examples, notes)
    _hold_out(
        side, origins, production, replace(carver, rule="latest") if time is not None else carver, params
    )
    _leave_out_ties(side, ties, supplied, examples, notes)
    if params.group is None and time is not None:  # train-dev is of the same period as train
        carver = replace(carver, unit=key if natural else inputs)
    pool = np.flatnonzero(side == TRAIN)
    side[pool[carver.carve(pool, [params.train_dev], draw=1, needed=False) == 0]] = TRAIN_DEV
    _leave_out_ties(side, ties, supplied, examples, notes)
    _require_examples(side, params, notes)

    arrays = {"example_hash": inputs}
    if params.group is not None:
        arrays["group"] = key.view("i8")
    if params.folds:
        arrays["fold"] = _folds(side, production, carver, params.folds)
    order = np.argsort(mix(labelled, 0), kind="stable")
    parts = {}
    for position, name in enumerate(SPLITS):
        rows = order[side[order] == position]
        selected = {array: values[rows] for array, values in arrays.items()}
        parts[name] = Split(examples.take(rows), origins[position], selected, labelled[rows])
    return Splits(parts, tuple(notes), natural)


def _supplied_sides(examples: Examples, notes: list[Note]) -> tuple[np.ndarray, dict[int, str], np.ndarray]:
    given = examples.place("split")
    production = (examples.place("source") == "production").to_numpy()
    side = np.select([given == "dev", given == "test"], [DEV, TEST], TRAIN)
    if production.any() and (joined := int((side[~production] != TRAIN).sum())):
        side[~production] = TRAIN
        text = f"The main data's own dev and test ({joined:,} examples) join train, beside production data."
        notes.append(Note(kind="joined_train", text=text, count=joined))
    origins = {position: "supplied with the data" for position in (DEV, TEST) if (side == position).any()}
    origins[TRAIN] = "the supplied train split" if (given == "train").any() else "what was not set aside"
    origins[TRAIN_DEV] = "carved from train"
    return side, origins, production


def _hold_out(
    side: np.ndarray, origins: dict[int, str], production: np.ndarray, carver: Carver, params: SplitParams
) -> None:
    """Carve whichever of test and dev the data lacks."""
    shares = {at: share for at, share in ((TEST, params.test), (DEV, params.dev)) if at not in origins}
    pool, whence = np.flatnonzero(side == TRAIN), "train" if len(shares) < 2 else "the data"
    if production.any():
        pool, whence = pool[production[pool]], "the production data"
        scale = (1 - params.production_train) / (sum(shares.values()) or 1)
        shares = {at: share * scale for at, share in shares.items()}
    if production.any() and not params.production_train and shares:
        *first, last = shares  # nothing is left over for train
        side[pool] = np.array([*first, last])[carver.carve(pool, [shares[at] for at in first], draw=0)]
    else:
        side[pool] = np.array([*shares, TRAIN])[carver.carve(pool, list(shares.values()), draw=0)]
    mixed = "stratified" if np.ptp(carver.stratum) else "at random"
    how = {"stratified": mixed, "stable": "by each example's hash", "latest": "the latest rows"}
    whole_groups = ", in whole groups" if params.group is not None else ""
    origins.update(dict.fromkeys(shares, f"carved from {whence}: {how[carver.rule]}{whole_groups}"))


def _leave_out_ties(
    side: np.ndarray,
    ties: dict[tuple[str, str], np.ndarray],
    supplied: np.ndarray,
    examples: Examples,
    notes: list[Note],
) -> None:
    """Where a copy or a group is on two sides, the side nearer to test keeps it."""
    for (kind, phrase), tie in ties.items():
        furthest = pd.Series(side).groupby(tie).transform("max").to_numpy()
        rows = np.flatnonzero((side != LEFT_OUT) & (side < furthest) & ~supplied)
        if len(rows):
            held = " or ".join(SPLITS[position] for position in np.unique(furthest[rows]))
            first = examples.origin(rows[0])
            text = f"Left out {len(rows):,} examples that {phrase} in {held}, such as {first}."
            notes.append(Note(kind=kind, text=text, count=len(rows)))
            side[rows] = LEFT_OUT


def _require_examples(side: np.ndarray, params: SplitParams, notes: list[Note]) -> None:
    for position in (TRAIN, DEV):
        if not (side == position).any():
            causes = [note["text"] for note in notes if note["kind"] in ("duplicates", "shared_groups")]
            remedy = "Add examples" if params.group is None else "Add groups or change split.group"
            lines = [f"Of {len(side):,} examples, none is left for {SPLITS[position]}.", *causes]
            raise GradbookError(" ".join([*lines, f"{remedy}, or change split.dev and split.test."]))


def _folds(side: np.ndarray, production: np.ndarray, carver: Carver, count: int) -> np.ndarray:
    """-1 marks a row that is never scored: one in another split, or main data beside production data."""
    rows = np.flatnonzero(np.isin(side, (TRAIN, DEV)) & (production | ~production.any()))
    fold = np.full(len(side), -1, np.int32)
    fold[rows] = carver.folds(rows, count)
    if (filled := len(np.unique(fold[rows]))) < count:
        raise GradbookError(
            f"params.yaml: split.folds is {count}, but the data fills only {filled}. Lower it."
        )
    return fold


def _strata(examples: Examples) -> np.ndarray:
    """By the first target: its class, its rarest label, or its decile."""
    if not examples.targets:
        return np.zeros(len(examples), int)
    name, kind = next(iter(examples.targets.items()))
    values = examples.column(name)
    if kind == "number":
        return np.ceil(values.rank(pct=True) * min(10, len(values) // 20)).fillna(0).to_numpy(int)
    if kind == "labels":
        labels = values.astype("str").str.split(examples.settings["label_separator"], regex=False).explode()
        ranked = pd.DataFrame({"count": labels.map(labels.value_counts()), "label": labels})
        rarest = ranked.sort_values(["count", "label"])["label"]
        values = rarest[~rarest.index.duplicated()].sort_index()
    return pd.factorize(values.astype("str"), sort=True)[0] + 1


def repeats_by_chance(examples: Examples, inputs: np.ndarray) -> bool:
    """Whether the columns take so few values that unrelated rows will often be equal."""
    repeats = pd.Series(inputs).value_counts()
    if repeats.iloc[0] == 1 or not {"text", "image", "audio"}.isdisjoint(examples.inputs.values()):
        return False
    total, twins, most_values = len(examples), len(examples) - 1.0, 0
    for name in examples.inputs:
        counts = examples.column(name).value_counts(dropna=False).to_numpy(float)
        twins *= (counts * (counts - 1)).sum() / (total * (total - 1))  # were the columns independent
        most_values = max(most_values, len(counts))
    # Dependent columns, such as one-hot ones, show in a row that is far too common to be a slip.
    return bool(twins >= 0.05 or (most_values <= 32 and repeats.iloc[0] >= max(10, total / 100)))


def _natural_note(inputs: np.ndarray) -> list[Note]:
    count = len(inputs) - len(np.unique(inputs))
    text = (
        f"{count:,} rows repeat another's inputs. They are taken as natural repeats and split like any "
        "other row; `split.repeats: copies` keeps them on one side."
    )
    return [Note(kind="natural_repeats", text=text, count=count)] if count else []
