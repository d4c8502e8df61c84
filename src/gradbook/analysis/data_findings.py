"""Faults in the data: leaks, wrong labels and rare classes."""

from collections.abc import Iterator, Sequence

import numpy as np

from gradbook.analysis.findings import Finding, Urgency
from gradbook.analysis.label_noise import Opinion, noise_floor
from gradbook.analysis.scores import Counts
from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Prepared
from gradbook.features.schema import Target
from gradbook.params import Params

SHARED = 0.015  # of a held-out split. Most public data sets repeat a few examples, to no visible effect
RARE = 5  # a class is rare when another is this many times as common


def shared_examples(prepared: Prepared) -> Iterator[Finding]:
    """Only inputs are compared, so no test label is read."""
    for note in prepared.summary["notes"]:
        if note["kind"] == "learnt_before" and note["count"] >= 3:
            advice = "Scores are safe, but rest on fewer examples. Give both projects one split section."
            yield Finding("leak", note["text"], advice)
    if prepared.summary["natural_repeats"]:
        return
    hashes = {split: prepared.arrays(split)["example_hash"] for split in prepared.splits}
    is_dev_supplied = prepared.summary["splits"]["dev"]["origin"].startswith("supplied")
    supplied = hashes["dev" if is_dev_supplied or "test" not in hashes else "test"]
    for note in prepared.summary["notes"]:
        if note["kind"] == "duplicates" and _is_many(note["count"], len(supplied)):
            evidence = f"The splits as supplied share examples. {note['text']}"
            advice = (
                "These scores are safe, as the copies were not trained on. Find how they got there: "
                "the same route may bring in near-copies, or spoil scores measured elsewhere."
            )
            yield Finding("leak", evidence, advice, urgency=Urgency.SCORES_UNTRUE)
    for used, held_out in (("train", "dev"), ("train", "test"), ("dev", "test")):
        if held_out in hashes:
            count, total = int(np.isin(hashes[held_out], hashes[used]).sum()), len(hashes[held_out])
            if _is_many(count, total):
                evidence = f"{count:,} of the {total:,} {held_out} examples are also in {used}."
                advice = f"Remove them from {used}. Until then the {held_out} score is flattered."
                yield Finding("leak", evidence, advice, urgency=Urgency.SCORES_UNTRUE, size=count / total)


def near_copies(prepared: Prepared, study: Stored) -> Iterator[Finding]:
    pairs, searched = study.summary["twins"]["pairs"], study.summary["twins"]["searched"]
    if _is_many(len(pairs), searched):
        dev, train = (
            prepared.rows(split)["origin"].iloc[row]
            for split, row in zip(("dev", "train"), pairs[0], strict=True)
        )
        evidence = (
            f"{len(pairs):,} of {searched:,} dev examples are nearly copies of training examples, "
            f"as {dev} is of {train}."
        )
        advice = "Remove the copies, or keep related examples on one side with split.group."
        yield Finding("leak", evidence, advice, urgency=Urgency.SCORES_UNTRUE, size=len(pairs) / searched)


def _is_many(count: int, total: int) -> bool:
    return count >= max(3, SHARED * total)


def telling_columns(study: Stored, params: Params) -> Iterator[Finding]:
    for found in study.summary["telling_columns"]:
        evidence = (
            f'The column "{found["column"]}" alone explains {1 - found["alone"]:.1%} of the variation in '
            f'"{found["target"]}". The other inputs together explain {max(1 - found["rest"], 0):.1%}.'
        )
        advice = "Unless that column is known before the answer is, leave it out."
        changes = {"data.columns": {**params.data.columns, found["column"]: "ignore"}}
        yield Finding("leak", evidence, advice, changes, Urgency.SCORES_UNTRUE, 1 - found["alone"])


def wrong_labels(target: Target, opinions: Sequence[Opinion]) -> Iterator[Finding]:
    if floor := noise_floor(target, opinions):
        evidence = (
            f"As many as {floor.share:.0%} ({floor.low:.0%} to {floor.high:.0%}) of the labels in "
            f'"{target.column}" look wrong: {floor.wrong:,} contradict the {floor.count:,} surest answers '
            f"of {floor.judge}, and being surer does not make it more right."
        )
        advice = "Check the labels that the report ranks as most doubtful, starting with dev's."
        yield Finding("label_noise", evidence, advice, urgency=Urgency.LABELS_WRONG, size=floor.share)


def rare_classes(
    target: Target, train: np.ndarray, dev: np.ndarray, answers: np.ndarray, params: Params
) -> Iterator[Finding]:
    if target.kind == "number":
        return
    counts, on_dev = (
        Counts.of(train, train, len(target.classes)).actual,
        Counts.of(dev, answers, len(target.classes)),
    )
    rarest = int(np.where(counts > 0, counts, np.inf).argmin())
    others = counts.max() if target.kind == "class" else (len(train) - counts[rarest]) / 4
    if not 0 < RARE * counts[rarest] <= others:
        return
    evidence = (
        f'Only {counts[rarest] / len(train):.1%} of the training examples are "{target.classes[rarest]}".'
    )
    if present := on_dev.actual[rarest]:
        evidence += f" The network finds {on_dev.hits[rarest]:,.0f} of the {present:,.0f} on dev."
    changes = {}
    if target.kind == "class" and (params.evaluate.metric or "accuracy") == "accuracy":
        evidence += f" Always giving the commonest class is {counts.max() / counts.sum():.1%} accurate."
        changes["evaluate.metric"] = "macro_f1"
    if params.train.class_weight is None and not params.model.has_threshold:
        changes["train.class_weight"] = "balanced"
    advice = "Judge by a score that counts every class, weight the rare ones, and collect more of them."
    if changes:
        yield Finding("imbalance", evidence, advice, changes, size=1.0)
