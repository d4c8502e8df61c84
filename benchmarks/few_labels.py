"""What are unlabelled images worth, beside a few labelled ones?

    python benchmarks/few_labels.py mnist.npz [ARM ...] [--labels N] [--work DIR]

The archive has x_train, y_train, x_test and y_test. All but N training labels, drawn at random, become -1,
and dev is carved from those N. Each arm is a project with `init`'s defaults and the changes in ARMS. Its
line gives the error on test, as the mean and deviation over three seeds.
"""

import argparse
import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gradbook.cli.app import build_app

OFF = {"train.pseudo_labels": 0}
ARMS = {
    "labels_alone": OFF,  # the same network, augmentation, steps and labelled batches as the next
    "pseudo_labels": {},
    "pretrained_frozen": OFF | {"model.pretrained": "encoder/models"},
    "pretrained_tuned": OFF | {"model.pretrained": "encoder/models", "model.fine_tune": "all"},
}


def hide_labels(source: Path, kept: int, destination: Path) -> None:
    arrays = dict(np.load(source))
    labels = arrays["y_train"].astype(np.int64)
    labels[np.random.default_rng(0).permutation(len(labels))[kept:]] = -1
    np.savez(destination, **arrays | {"y_train": labels})


def gradbook(*arguments: str) -> float:
    """Run a command in this process, and return its CPU seconds."""
    began = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        build_app()(list(arguments), standalone_mode=False)
    return time.process_time() - began


def measure(name: str, settings: dict) -> dict:
    gradbook("init", name, "--data=few.npz", *(f"--set={key}={value}" for key, value in settings.items()))
    with contextlib.chdir(name):
        seconds = {stage: gradbook(stage) for stage in ("prepare", "train", "evaluate")}
    splits = json.loads(Path(name, "data/prepared/prepared.json").read_bytes())["splits"]
    scores = json.loads(Path(name, "metrics/scores.json").read_bytes())
    return {
        "arm": name,
        "rows": {split: summary["examples"] for split, summary in splits.items()},
        "train_cpu_seconds": round(seconds["train"]),
        **scores,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("arms", nargs="*", default=list(ARMS), help=", ".join(ARMS))
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--work", type=Path, help="keep the projects in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        hide_labels(options.data, options.labels, work / "few.npz")
        with contextlib.chdir(work):
            for name in options.arms:
                if "model.pretrained" in ARMS[name] and not Path("encoder").exists():
                    print(json.dumps(measure("encoder", {"task": "pretraining"})), flush=True)
                found = measure(name, ARMS[name] | {"train.runs": 3, "evaluate.test": "true"})
                dev, test = found["dev"], found["test"]
                errors = {"dev_error": 1 - dev["accuracy"], "test_error": 1 - test["accuracy"]}
                line = {key: found[key] for key in ("arm", "rows", "train_cpu_seconds")}
                line |= {key: round(value, 4) for key, value in errors.items()}
                print(json.dumps(line | {"deviation": round(test["accuracy_std"], 4)}), flush=True)


if __name__ == "__main__":
    main()
