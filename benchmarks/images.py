"""Train the image recipes under pipelines/, and score each on its test set.

    python benchmarks/images.py DATA [NAME ...] [--work DIR] [--dev] [--set KEY=VALUE]...

DATA holds mnist/mnist.npz, cifar10_jpeg/cifar10_jpeg.tar and flowers_500/flowers_500.tar; Fashion-MNIST comes
through TFDS. `flowers` is no recipe here but `gradbook init`'s defaults, scored on dev over three splits.
Use --dev while tuning, so that test stays unseen.
"""

import argparse
import json
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from accuracy import Case, as_it_is, gradbook, run

from gradbook.params import load_params
from gradbook.params.loading import parse_yaml, with_changes
from gradbook.params.writing import params_text

PIPELINES = Path(__file__).parents[1] / "pipelines"


def unpacked(name: str, top: str) -> Any:
    def arrange(data: Path, raw: Path) -> Path:
        if not (raw / top).exists():
            with tarfile.open(data / name / f"{name}.tar") as archive:
                archive.extractall(raw, filter="data")
        return raw / top

    return arrange


SOURCES = {
    "mnist_lenet5": as_it_is("mnist/mnist.npz"),
    "flowers": unpacked("flowers_500", "flower_photos"),
    "cifar10": unpacked("cifar10_jpeg", "cifar10"),
    "fashion_mnist_long": lambda data, raw: None,
}


def run_recipe(name: str, project: Path, changes: dict[str, Any]) -> dict[str, Any]:
    params = with_changes(load_params(PIPELINES / name / "params.yaml"), changes)
    (project / "params.yaml").write_text(params_text(params), encoding="utf-8")
    for stage in ("prepare", "train", "evaluate"):
        gradbook(project, stage)
    scores = json.loads((project / "metrics" / "scores.json").read_bytes())
    timing = json.loads((project / "reports" / "timing.json").read_bytes())
    accuracies = {split: round(row["accuracy"], 4) for split, row in scores.items()}
    return accuracies | {key: timing[key] for key in ("train_seconds", "hardware", "threads", "precision")}


def run_defaults(name: str, source: Path, work: Path, settings: list[str]) -> dict[str, Any]:
    case = Case(SOURCES[name], tuple(f"--set={setting}" for setting in settings))
    runs = pd.DataFrame(run(case, source, work / f"seed_{seed}", seed) for seed in range(3))
    return {**runs.mean().round(4).rename({"accuracy": "dev"}), "each": runs["accuracy"].round(4).tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SOURCES)}; by default all")
    parser.add_argument("--work", type=Path, help="keep the projects here")
    parser.add_argument("--dev", action="store_true", help="leave the test set unscored")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a param")
    arguments = parser.parse_args()
    given = {key: parse_yaml(value, key) for key, value in (each.split("=", 1) for each in arguments.set)}
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.names or SOURCES:
            work = (arguments.work or Path(temporary)).resolve() / name
            (work / "raw").mkdir(parents=True, exist_ok=True)
            source = SOURCES[name](arguments.data.resolve(), work / "raw")
            if name == "flowers":
                figures = run_defaults(name, source, work, arguments.set)
            else:
                data = {"data.path": str(source)} if source else {}
                figures = run_recipe(name, work, data | {"evaluate.test": not arguments.dev} | given)
            print(json.dumps({"recipe": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
