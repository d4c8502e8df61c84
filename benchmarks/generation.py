"""Train GANs on MNIST with `gradbook init`'s defaults, and check their samples and findings.

    python benchmarks/generation.py MNIST.npz [CASE ...] [--work DIR]

Samples are read by a support vector machine, which shares nothing with the judge that chose the epoch.
A case that has been trained in --work is only checked. The status is 1 if any check fails.
"""

import argparse
import json
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import gradbook
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

from gradbook import load

SAMPLES = 10_000
CASES = {
    "conditional": [],
    "unconditional": ["model.conditional=false"],
    # Against a discriminator that hardly moves, the best reply is the one image that it likes most.
    "collapsed": [
        "model.conditional=false",
        "train.discriminator_rate=0.001",
        "train.epochs=2",
        "train.batch_size=64",
        "augment.shift=0",
        "augment.cutout=0",
    ],
}


def train_reader(path: Path) -> tuple[Pipeline, float]:
    """The classifier, and its accuracy on real digits that it has not seen."""
    with np.load(path) as data:
        images, labels = data["x_train"].reshape(-1, 784).astype(np.float32), data["y_train"]
    reader = make_pipeline(PCA(50, svd_solver="covariance_eigh"), SVC(C=5)).fit(
        images[:20_000], labels[:20_000]
    )
    return reader, reader.score(images[-5000:], labels[-5000:])


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(case: str, data: Path, project: Path) -> dict[str, Any]:
    measured = {}
    if not (project / "models").exists():
        settings = [f"--set={setting}" for setting in CASES[case]]
        project.mkdir(parents=True)
        gradbook(project, "init", ".", "--data", str(data), "--task", "generation", *settings)
        gradbook(project, "prepare")
        before = children_cpu()
        gradbook(project, "train")
        measured["train_cpu_seconds"] = round(children_cpu() - before)
    for stage in ("baseline", "evaluate", "report"):
        gradbook(project, stage)
    return measured


def check(case: str, project: Path, reader: Pipeline) -> dict[str, Any]:
    findings = json.loads((project / "reports" / "findings.json").read_bytes())
    collapsed = any("mode collapse" in finding["evidence"] for finding in findings)
    samples = load(project / "models").sample(SAMPLES, seed=1)  # a conditional GAN takes the digits in turn
    read = reader.predict(samples.reshape(SAMPLES, -1).astype(np.float32))
    shares = np.bincount(read, minlength=10) / SAMPLES
    result = {"shares": shares.round(3).tolist(), "findings": [finding["evidence"] for finding in findings]}
    if case == "conditional":
        obeyed = float(np.mean(read == np.arange(SAMPLES) % 10))
        return result | {"read_as_asked": obeyed, "passed": obeyed >= 0.95 and not collapsed}
    if case == "unconditional":
        return result | {"passed": bool(shares.min() >= 0.05) and not collapsed}
    return result | {"passed": collapsed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    reader, accuracy = train_reader(arguments.data)
    print(f"The classifier reads {accuracy:.1%} of real digits.")
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in arguments.cases:
            project = (arguments.work or Path(scratch)) / case
            result = run(case, arguments.data.resolve(), project) | check(case, project, reader)
            dev = json.loads((project / "metrics" / "scores.json").read_bytes())["dev"]
            print(
                case, json.dumps(result | {name: round(value, 3) for name, value in dev.items()}), flush=True
            )
            passed.append(result["passed"])
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
