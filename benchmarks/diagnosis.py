"""Does the diagnosis name a planted fault, does its advice help, and does `compare` tell a gain from luck?

    python benchmarks/diagnosis.py DATA faults|seeds|gain|labels [NAME ...] [--seed N] [--work DIR]

DATA holds the data sets that `planted_faults.py` reads. Trained projects are kept in the work folder, so a
second run only diagnoses them again. `labels` needs --cleanlab, a Python that has cleanlab installed.
"""

import argparse
import contextlib
import hashlib
import io
import json
import logging
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import planted_faults as planted
from scipy import special

from gradbook.analysis.comparison import compare_scores
from gradbook.analysis.resampling import DevRecord, Resampled
from gradbook.data.prepared import Prepared, take_rows
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.supervised.defaults import suggest
from gradbook.training.startup import import_keras
from gradbook.workflows.baseline import baseline
from gradbook.workflows.evaluate import evaluate
from gradbook.workflows.prepare import prepare
from gradbook.workflows.project import Layout, Project
from gradbook.workflows.report import load_diagnosis
from gradbook.workflows.revisions import WORKSPACE, Revision
from gradbook.workflows.train import train

FALSE_ALARMS = {"leak", "mismatch", "label_noise"}
CLEANLAB = """
import sys, numpy as np
from cleanlab.rank import get_label_quality_scores
given = np.load(sys.argv[1])
labels, probabilities = given["labels"], given["probabilities"]
methods = ("self_confidence", "normalized_margin")
np.save(sys.argv[2], [get_label_quality_scores(labels, probabilities, method=name) for name in methods])
"""


def run(work: Path, name: str, sample: planted.Sample) -> Project:
    """Every stage up to the report, unless `work` has its output. Params start from those of `init`."""
    out = Layout(work / f"{name}-{hashlib.sha256(json.dumps(sample.params).encode()).hexdigest()[:6]}")
    data = {"data.source": "files", "data.path": str(sample.write(out.root / "raw")), "split.test": 0.0}
    params = with_changes(Params(), data | sample.params)
    if not (out.prepared / "prepared.json").exists():
        shutil.rmtree(out.prepared, ignore_errors=True)
        prepare(Project(out.root, params), out)
    summary = Prepared(out.prepared).summary
    fitted = load_task(params.task, summary["preprocessing"]).preprocessing
    usual = suggest(fitted.features, fitted.targets, summary["splits"]["train"]["examples"])
    project = Project(out.root, with_changes(params, usual | sample.params))
    for stage, last_output in (
        (baseline, out.reports / "baselines"),
        (train, out.reports / "timing.json"),
        (evaluate, out.reports / "evaluation"),
    ):
        if not last_output.exists():
            with contextlib.redirect_stdout(io.StringIO()):
                stage(project, out)
    return project


def record(project: Project) -> DevRecord:
    return Revision.named(project.root, WORKSPACE).record()


def faults(options: argparse.Namespace) -> None:
    tally: Counter[tuple[str, bool]] = Counter()
    for name in options.names or planted.READERS:
        for fault, expected in planted.FAULTS.items():
            rng = np.random.default_rng(options.seed)
            sample = fault(planted.draw(options.data, name, rng).with_params({"seed": options.seed}), rng)
            if sample is None:
                continue
            case = f"{name}-{fault.__name__}-{options.seed}"
            diagnosis = load_diagnosis(project := run(options.work, case, sample))
            kinds = [finding.kind for finding in diagnosis.findings]
            passed = kinds[:1] == [expected] if expected else FALSE_ALARMS.isdisjoint(kinds)
            tally["named first" if expected else "healthy without a false alarm", passed] += 1
            errors = " ".join(
                diagnosis.ladder.measure.show(rung.error) for rung in diagnosis.ladder.rungs.values()
            )
            line = f"{'ok  ' if passed else 'MISS'} {case:30} {errors:24} {', '.join(kinds)}"
            if expected in ("bias", "variance") and expected in kinds:
                changes = diagnosis.findings[kinds.index(expected)].next
                after = record(run(options.work, case, sample.with_params(changes))).scores[0]
                change = compare_scores(record(project).scores[0], after)
                tally["advice helped", change.difference * (1 if after.higher_is_better else -1) > 0] += 1
                line += f"\n       {changes}: {change.old:.5g} -> {change.new:.5g}"
            print(line, flush=True)
    for what in dict.fromkeys(what for what, _ in tally):
        print(f"{what}: {tally[what, True]} of {tally[what, True] + tally[what, False]}")


def single_runs(score: Resampled) -> list[Resampled]:
    return [replace(score, runs=[values]) for values in score.runs]


def seeds(options: argparse.Namespace) -> None:
    """Forty pairs of runs that differ only in seed. No run is in two pairs."""
    small = {"model.architecture": "mlp", "model.channels": None, "augment.shift": 0, "train.epochs": 3}
    for name in options.names or ("mnist", "adult", "sst2"):
        sample = planted.draw(options.data, name, np.random.default_rng(options.seed))
        recipe = {"train.epochs": 2} if name == "sst2" else small  # no MLP reads text
        sample = sample.with_params(recipe | {"train.runs": 80})
        runs = single_runs(record(run(options.work, f"{name}-seeds-{options.seed}", sample)).scores[0])
        verdicts = Counter(
            compare_scores(old, new).verdict for old, new in zip(runs[::2], runs[1::2], strict=True)
        )
        values = [each.per_seed[0] for each in runs]
        spread = f"{runs[0].name} {np.mean(values):.4f} ± {np.std(values):.4f}"
        print(f"{name}: {verdicts['noise']} of 40 noise; {spread}")


def gain(options: argparse.Namespace) -> None:
    """Two recipes about a point apart on MNIST, whose true gap is the mean over eight seeds each."""
    sample = planted.draw(options.data, "mnist", np.random.default_rng(options.seed), dev=6000, train=20000)
    recipe = {"model.architecture": "mlp", "model.channels": None, "augment.shift": 0, "train.runs": 8}
    old, new = (
        record(run(options.work, f"mnist-gain-{options.seed}", sample.with_params(recipe | changes))).scores[
            0
        ]
        for changes in ({"model.units": [64], "train.epochs": 4}, {"model.units": [128], "train.epochs": 5})
    )
    pairs = [compare_scores(*pair).verdict for pair in zip(single_runs(old), single_runs(new), strict=True)]
    threes = [
        compare_scores(*(replace(s, runs=s.runs[at : at + 3]) for s in (old, new))).verdict for at in (0, 3)
    ]
    print(f"{old.per_seed.mean():.4f} -> {new.per_seed.mean():.4f}")
    print(f"better in {pairs.count('better')} of 8 with one run a side")
    print(f"better in {threes.count('better')} of 2 with three")


def labels(options: argparse.Namespace) -> None:
    """Of as many top-ranked training labels as were flipped, the share that were."""
    for name in options.names or ("mnist", "cifar10", "adult", "sst2"):
        rng = np.random.default_rng(options.seed)
        clean = planted.draw(options.data, name, rng).with_params({"seed": options.seed})
        sample = planted.flipped_labels(clean, rng)
        project = run(options.work, f"{name}-flipped_labels-{options.seed}", sample)
        diagnosis = load_diagnosis(project)
        origins = diagnosis.prepared.rows("train")["origin"].str.rpartition(" ")[2].astype(int)
        rows = origins.to_numpy() - (1 if sample.images is not None else 2)  # a table's row 1 is its header
        flipped = (sample.table["label"] != clean.table["label"]).to_numpy()[~sample.is_dev][rows]

        cases = diagnosis.diagnostics.doubtful_labels(
            diagnosis.prepared, diagnosis.study, diagnosis.evaluation, diagnosis.ladder
        )
        rankings = {"gradbook": np.array([case.row for case in cases if case.split == "train"])}
        with tempfile.TemporaryDirectory() as scratch:
            given, scores = Path(scratch, "given.npz"), Path(scratch, "scores.npy")
            truth = diagnosis.prepared.arrays("train")["target"]
            np.savez(given, labels=truth, probabilities=cross_validated(project, diagnosis.prepared))
            subprocess.run([options.cleanlab, "-c", CLEANLAB, given, scores], check=True)
            for method, quality in zip(("self-confidence", "margin"), np.load(scores), strict=True):
                rankings[f"cleanlab, {method}"] = np.argsort(quality, kind="stable")
        count = flipped.sum()
        precisions = (
            f"{who} {flipped[ranked[:count]].sum() / count:.3f}" for who, ranked in rankings.items()
        )
        print(f"{name}, {count} flipped:", "; ".join(precisions), flush=True)


def cross_validated(project: Project, prepared: Prepared, folds: int = 5) -> np.ndarray:
    """What cleanlab asks for: the same network's probabilities, out of sample, over five folds."""
    from gradbook.training.engines import engine_type
    from gradbook.training.hardware import choose_hardware
    from gradbook.workflows.fitter import Fitter

    saved, params, arrays = project.root / "cross_validated.npy", project.params, prepared.arrays("train")
    if not saved.exists():
        task, hardware = (
            load_task(params.task, prepared.summary["preprocessing"]),
            choose_hardware(params.train),
        )
        fold = np.arange(len(arrays["target"])) % folds
        logits = np.zeros((len(fold), len(task.preprocessing.targets[0].classes)))
        for held in range(folds):
            engine, seen = engine_type()(hardware.on_gpu, "single"), take_rows(arrays, fold != held)
            fitter = Fitter(params, task, engine, hardware.policy, seen, prepared.arrays("dev"))
            fitter.run(0, None)
            logits[fold == held] = task.learner(params).infer(fitter.model, take_rows(arrays, fold == held))[
                "target"
            ]
        np.save(saved, special.softmax(logits, axis=1))
    return np.load(saved)


def main() -> None:
    parts = {part.__name__: part for part in (faults, seeds, gain, labels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*", help=", ".join(planted.READERS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "gradbook-diagnosis"))
    parser.add_argument("--cleanlab", default="python")
    options = parser.parse_args()
    logging.getLogger("gradbook").setLevel(logging.ERROR)
    import_keras()
    parts[options.part](options)


if __name__ == "__main__":
    main()
