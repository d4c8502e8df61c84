"""Attack one network on MNIST, trained with and without adversarial examples.

    python benchmarks/robustness.py MNIST.npz [--work DIR] [--only adversarial | plain]

It runs pipelines/mnist_adversarial under `evaluate.test: true`, and again without the `augment` keys. Each
line printed is test accuracy at ε = 0.25: under FGSM on all 10,000 digits, and under 40 steps of PGD on
1,000. The plain network is also scored behind each preprocessing defence, on 500.
"""

import argparse
import io
import json
import tempfile
from pathlib import Path

import pandas as pd
from accuracy import gradbook

from gradbook.params import load_params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text

RECIPE = Path(__file__).parents[1] / "pipelines" / "mnist_adversarial" / "params.yaml"
ATTACKS = [("--method=fgsm", "--examples=10000"), ("--method=pgd", "--examples=1000")]
DEFENDED = [(f"--defence={name}", "--examples=500") for name in ("bits:1", "median:3", "jpeg:25")]
CASES = {"adversarial": ({}, ATTACKS), "plain": ({"augment": {}}, ATTACKS + DEFENDED)}


def train(project: Path, data: Path, changes: dict) -> None:
    project.mkdir(parents=True, exist_ok=True)
    params = with_changes(load_params(RECIPE), changes | {"data.path": str(data), "evaluate.test": True})
    (project / "params.yaml").write_text(params_text(params), encoding="utf-8")
    for stage in ("prepare", "train", "evaluate"):
        gradbook(project, stage)
    scores = json.loads((project / "metrics" / "scores.json").read_bytes())
    timing = json.loads((project / "reports" / "timing.json").read_bytes())
    print(f"{project.name}: {timing['train_seconds']:.0f} s, clean {scores['test']['accuracy']}", flush=True)


def attack(project: Path, options: tuple[str, ...]) -> None:
    table = pd.read_csv(io.StringIO(gradbook(project, "attack", "--epsilon=0.25", *options)))
    for row in table.query("split == 'test' and (epsilon > 0 or defence == 'aware')").itertuples():
        print(f"  {options[0]}: {row.attack}, {row.defence}, ε {row.epsilon}: {row.accuracy}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, help="keep the projects here")
    parser.add_argument("--only", choices=CASES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in [arguments.only] if arguments.only else CASES:
            project, (changes, attacks) = (arguments.work or Path(temporary)).resolve() / name, CASES[name]
            train(project, arguments.data.resolve(), changes)
            for options in attacks:
                attack(project, options)
