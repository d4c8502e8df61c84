"""Time gradbook against two peers on Fashion-MNIST, taking turns, and on growing data. Use an idle machine.

    python benchmarks/speed.py PEERS [--torch-python PYTHON] [--only PART ...] [--repeats 3]

PEERS is a folder with `stock_keras.py` and `tuned_torch.py`, which take `--network`, `--epochs` and `--seed`
and print a JSON line per epoch. gradbook runs through the commands that users run. Figures are medians.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from gradbook.params import Params, load_params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text
from gradbook.workflows.stages import STAGES

ROOT = Path(__file__).parents[1]
RECIPE = ROOT / "pipelines" / "fashion_mnist" / "params.yaml"
GOAL = 0.925
TORCH_EPOCHS = 5  # the fewest in which its mean over three seeds reaches the goal
MEMORY_LIMIT = 1000 * 2**20


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work = options, work
        self.seeds = range(options.repeats)

    def project(self, name: str, params: Params) -> Path:
        folder = self.work / name
        folder.mkdir(exist_ok=True)
        (folder / "params.yaml").write_text(params_text(params), encoding="utf-8")
        if not (folder / "data").exists():
            gradbook(folder, "prepare")
        return folder

    def ours(self, source: Path, changes: dict[str, Any], scored: bool = True) -> dict[str, float]:
        folder = self.project(
            "fashion", with_changes(load_params(source), changes | {"evaluate.test": scored})
        )
        result = train(folder)
        if scored:
            gradbook(folder, "evaluate")
            result["test_accuracy"] = read(folder / "metrics" / "scores.json")["test"]["accuracy"]
        return result

    def peer(self, script: str, *arguments: Any, until: float = 2.0) -> dict[str, float]:
        """Its last epoch's line, with the rate of its fastest. It is stopped on reaching `until`."""
        python = self.options.torch_python if "torch" in script else sys.executable
        command = [python, "-B", str(self.options.peers / script), *map(str, arguments)]
        lines = []
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            for line in process.stdout:
                lines.append(json.loads(line))
                if lines[-1]["test_accuracy"] >= until:
                    process.kill()
                    break
        return lines[-1] | {"examples_per_second": max(line["examples_per_second"] for line in lines)}

    def take_turns(self, contenders: dict[str, Callable[[int], dict[str, float]]]) -> dict[str, list[dict]]:
        results = defaultdict(list)
        for seed in self.seeds:
            for name, run in contenders.items():
                results[name].append(run(seed))
                print(f"  {name}, seed {seed}: {results[name][-1]}", file=sys.stderr, flush=True)
        return results


def gradbook(folder: Path, *arguments: str, **options: Any) -> float:
    began = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-m", "gradbook", *arguments], cwd=folder, capture_output=True, **options
    )
    if result.returncode:
        sys.exit(f"gradbook {arguments[0]} failed in {folder}:\n{result.stderr.decode()}")
    return time.perf_counter() - began


def train(folder: Path, **options: Any) -> dict[str, float]:
    seconds = gradbook(folder, "train", **options)
    timing = read(folder / "reports" / "timing.json")
    return {name: timing[name] for name in ("train_seconds", "examples_per_second")} | {
        "process": round(seconds, 2)
    }


def read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def table(results: dict[str, list[dict]], figure: str) -> Iterator[str]:
    """Each contender's median, its ratio to the first contender's, and its mean test accuracy."""
    medians = {name: median(run[figure] for run in runs) for name, runs in results.items()}
    first = next(iter(medians.values()))
    for name, runs in results.items():
        ratio = max(medians[name], first) / min(medians[name], first)
        ratio = ratio if (medians[name] > first) == ("seconds" in figure) else 1 / ratio
        accuracy = (
            f"test {mean(run['test_accuracy'] for run in runs):.4f}" if "test_accuracy" in runs[0] else ""
        )
        yield f"{name:24}{figure} {medians[name]:10,.1f}   first is {ratio:5.2f} times as fast   {accuracy}"


def accuracy(bench: Bench) -> Iterator[str]:
    """Training time to 92.5% test accuracy."""
    flags = ["--bfloat16"] * ("bf16" in Path("/proc/cpuinfo").read_text())
    results = bench.take_turns(
        {
            "gradbook": lambda seed: bench.ours(RECIPE, {"seed": seed}),
            "tuned PyTorch": lambda seed: bench.peer(
                "tuned_torch.py", "--epochs", TORCH_EPOCHS, "--seed", seed, *flags
            ),
            "stock Keras": lambda seed: bench.peer(
                "stock_keras.py", "--epochs", 16, "--seed", seed, until=GOAL
            ),
        }
    )
    yield from table(results, "train_seconds")


def same_network(bench: Bench) -> Iterator[str]:
    """Examples per second on the peers' own networks, at their batch size."""
    for network in ("cnn", "mlp"):
        source = ROOT / "benchmarks" / f"{network}.yaml"
        epochs = load_params(source).train.epochs

        def peer(script: str, *flags: str, network: str = network, epochs: int = epochs) -> Callable:
            return lambda seed: bench.peer(
                script, "--network", network, "--epochs", epochs, "--seed", seed, *flags
            )

        def ours(precision: str, source: Path = source) -> Callable:
            return lambda seed: bench.ours(source, {"seed": seed, "train.precision": precision})

        results = bench.take_turns(
            {
                "gradbook, bfloat16": ours("bfloat16"),
                "PyTorch, bfloat16": peer("tuned_torch.py", "--bfloat16"),
                "gradbook, float32": ours("float32"),
                "PyTorch, float32": peer("tuned_torch.py"),
                "stock Keras": peer("stock_keras.py"),
            }
        )
        yield from (f"{network}: {line}" for line in table(results, "examples_per_second"))


def stages(bench: Bench) -> Iterator[str]:
    """Seconds per process, on the default pipeline and the Fashion-MNIST one."""
    for name, source in (("digits", ROOT / "params.yaml"), ("fashion", RECIPE)):
        folder = bench.project(name, load_params(source))
        rounds = [{stage: gradbook(folder, stage) for stage in ("--help", *STAGES)} for _ in bench.seeds]
        yield f"{name}: " + ", ".join(
            f"{stage} {median(r[stage] for r in rounds):.2f}" for stage in rounds[0]
        )
    five = with_changes(load_params(ROOT / "params.yaml"), {"train.runs": 5, "train.epochs": 2})
    gradbook(folder := bench.project("digits", five), "train")
    yield f"five runs, seconds each: {read(folder / 'reports' / 'timing.json')['seconds_per_run']}"


def growth(bench: Bench) -> Iterator[str]:
    """Ten times the data."""
    sizes = {f"{count:,} examples": {"train.examples": count} for count in (5_500, 55_000)}
    results = bench.take_turns(
        {name: lambda _, c=changes: bench.ours(RECIPE, c, False) for name, changes in sizes.items()}
    )
    yield from table(results, "train_seconds")


def streaming(bench: Bench) -> Iterator[str]:
    """A training set four times the process's memory limit, from a cold disk cache."""
    rng = np.random.default_rng(0)
    np.savez(
        bench.work / "noise.npz", x=rng.integers(0, 256, (400, 96, 96, 3), "uint8"), y=np.arange(400) % 4
    )
    data = {"data.source": "files", "data.path": str(bench.work / "noise.npz"), "data.image_size": 96}
    folder = bench.project("large", with_changes(load_params(RECIPE), data | {"train.epochs": 1}))
    files = sorted((folder / "data" / "prepared" / "train").glob("*.npy"))
    rows = 4 * MEMORY_LIMIT // (96 * 96 * 3) + 1
    for path in files:
        small = np.load(path)
        np.save(path, np.resize(small, (rows, *small.shape[1:])))
    models = set()

    def run(limit: int) -> dict[str, float]:
        for path in files:
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        result = train(folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
        models.add((folder / "models" / "model.keras").read_bytes())
        return result

    results = bench.take_turns(
        {"resident": lambda _: run(resource.RLIM_INFINITY), "streamed": lambda _: run(MEMORY_LIMIT)}
    )
    shutil.rmtree(folder)
    yield from table(results, "train_seconds")
    yield f"same weights: {len(models) == 1}"


PARTS = {part.__name__: part for part in (accuracy, same_network, stages, growth, streaming)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(options, Path(work))
        for name in options.only:
            print(PARTS[name].__doc__, *PARTS[name](bench), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
