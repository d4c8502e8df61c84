"""Score `gradbook init`'s defaults on public data sets, through the commands that users run.

    python benchmarks/accuracy.py DATA [NAME ...] [--work DIR]

DATA holds the folders that the `arrange_*` functions read. Each line printed is one data set: its score on
test where the data names a test split, and otherwise the mean on dev over three values of `split.seed`.
"""

import argparse
import gzip
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Prepared
from gradbook.shipping.bundle import Bundle


def arrange_adult(data: Path, raw: Path) -> Path:
    for name in ("adult.data", "adult.test"):
        (raw / name).write_bytes(gzip.decompress((data / "adult" / f"{name}.gz").read_bytes()))
    return raw


def arrange_sst2(data: Path, raw: Path) -> Path:
    for split in ("train", "dev", "test"):
        lines = (data / "sst2" / f"stsa.binary.{split}").read_text(encoding="utf-8").splitlines()
        table = pd.DataFrame([line.split(" ", 1) for line in lines], columns=["label", "sentence"])
        table.to_csv(raw / f"{split}.csv", index=False)
    return raw


def arrange_fsdd(data: Path, raw: Path) -> Path:
    with tarfile.open(data / "fsdd" / "fsdd.tar.gz") as archive:
        for member in archive:
            name = Path(member.name).name
            if member.isfile() and name.endswith(".wav"):
                (raw / name[0]).mkdir(exist_ok=True)
                (raw / name[0] / name).write_bytes(archive.extractfile(member).read())
    return raw


def as_it_is(path: str) -> Callable[[Path, Path], Path]:
    return lambda data, raw: data / path


@dataclass(frozen=True)
class Case:
    arrange: Callable[[Path, Path], Path]  # gives what `--data` names
    options: tuple[str, ...] = ()
    score: str = "accuracy"
    has_test: bool = False


ONE_SPEAKER_OUT = ("--set=split.group=_([a-z]+)_", "--set=split.dev=0.17", "--set=split.test=0")
CASES = {
    "adult": Case(arrange_adult, ("--target", "-1"), has_test=True),
    "california_housing": Case(
        as_it_is("california_housing/housing.csv"), ("--target", "median_house_value"), "rmse"
    ),
    "penguins": Case(as_it_is("penguins/penguins.csv"), ("--target", "species")),
    "penguins_raw": Case(as_it_is("penguins/penguins_raw.csv"), ("--target", "Species")),
    "mnist": Case(as_it_is("mnist/mnist.npz"), has_test=True),
    "sst2": Case(arrange_sst2, ("--target", "label"), has_test=True),
    "fsdd": Case(arrange_fsdd),
    "fsdd_new_speaker": Case(arrange_fsdd, ONE_SPEAKER_OUT),
    "fsdd_new_speaker_volume": Case(arrange_fsdd, (*ONE_SPEAKER_OUT, "--set=augment.volume=12")),
}


def gradbook(folder: Path, *arguments: str | Path) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "gradbook", *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"gradbook {arguments[0]} failed in {folder}:\n{done.stderr}")
    return done.stdout


def run(case: Case, source: Path, project: Path, split_seed: int) -> dict[str, float]:
    changes = (f"--set=split.seed={split_seed}", f"--set=evaluate.test={str(case.has_test).lower()}")
    gradbook(project.parent, "init", project, "--data", source, *case.options, *changes)
    for stage in ("prepare", "train", "evaluate"):
        gradbook(project, stage)
    scores = json.loads((project / "metrics" / "scores.json").read_bytes())
    figures = {
        case.score: scores["test" if case.has_test else "dev"][case.score],
        "train_seconds": json.loads((project / "reports" / "timing.json").read_bytes())["train_seconds"],
    }
    prepared = Prepared(project / "data" / "prepared")
    if case.score == "rmse":
        figures["boosted_trees_rmse"] = boosted_trees_rmse(prepared)
    return figures | {"predict_differs": predict_differs(source, project, prepared)}


def predict_differs(source: Path, project: Path, prepared: Prepared) -> int:
    """In how many rows of dev `predict`, on the raw files, is not to the last bit what `evaluate` scored."""
    folder = source if source.is_dir() else source.parent
    origins = prepared.rows("dev")["origin"]
    files = origins.str.replace(r"(:\w+)?, row \d+$", "", regex=True).unique()
    printed = gradbook(folder, "predict", "--model", project / "models", *files)
    answers = pd.read_csv(io.StringIO(printed), index_col="input").loc[origins]
    stored = Stored.read(project / "reports" / "evaluation", prepared.summary["fingerprint"], "evaluate")
    scored = Bundle(project / "models").task.decode(stored.arrays["dev"])
    return int((answers.to_numpy() != scored.to_numpy()).any(axis=1).sum())


def boosted_trees_rmse(prepared: Prepared) -> float:
    """scikit-learn's defaults, on the same split and the raw columns."""
    columns = list(prepared.summary["preprocessing"]["inputs"])
    train, dev = (prepared.rows(split)[columns] for split in ("train", "dev"))
    words = {
        name: pd.CategoricalDtype(train[name].dropna().unique())
        for name in train.select_dtypes(exclude="number")
    }
    trees = HistGradientBoostingRegressor(random_state=0).fit(
        train.astype(words), prepared.arrays("train")["target"]
    )
    return float(np.sqrt(np.mean((trees.predict(dev.astype(words)) - prepared.arrays("dev")["target"]) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--work", type=Path, help="keep the projects here")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="values of split.seed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.names or CASES:
            case, work = CASES[name], (arguments.work or Path(temporary)).resolve() / name
            (work / "raw").mkdir(parents=True, exist_ok=True)
            source = case.arrange(arguments.data.resolve(), work / "raw")
            seeds = arguments.seeds[:1] if case.has_test else arguments.seeds
            runs = pd.DataFrame(run(case, source, work / f"seed_{seed}", seed) for seed in seeds)
            figures = {"data": name, "split": "test" if case.has_test else "dev", **runs.mean().round(4)}
            figures |= {"each": runs[case.score].round(4).tolist()}
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
