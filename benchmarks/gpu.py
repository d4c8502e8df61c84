"""Time to accuracy on one GPU: gradbook on JAX against Keras `fit` and a tuned, compiled PyTorch.

    python benchmarks/gpu.py PREPARED [--device gpu] [--goal 0.925] [--repeats 3]

PREPARED is the data/prepared folder of pipelines/fashion_mnist. TensorFlow and DVC are not needed: beside
JAX and PyTorch, install keras, pydantic, ruamel.yaml, rich, psutil and pandas, and put src on PYTHONPATH.
Each contender runs in a process of its own. Times count steps and compiling, not evaluation.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median

import numpy as np

from gradbook.data.prepared import Prepared
from gradbook.params import load_params
from gradbook.params.loading import with_changes
from gradbook.training.startup import import_keras

RECIPE = Path(__file__).parents[1] / "pipelines" / "fashion_mnist" / "params.yaml"
BATCH = 128


def gradbook(options: argparse.Namespace, prepared: Prepared) -> tuple[float, float]:
    import_keras("jax")
    from gradbook.training.inference import infer
    from gradbook.workflows.fitting import fit_runs

    changes = {"seed": options.seed, "train.backend": "jax", "train.device": options.device}
    trained = fit_runs(
        with_changes(load_params(RECIPE), changes | {"train.examples": options.examples}), prepared
    )
    test = prepared.arrays("test")
    return trained.timing["train_seconds"], (
        infer(trained.model, test)["target"].argmax(1) == test["target"]
    ).mean()


def standardized(prepared: Prepared, split: str, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    sample, arrays = prepared.arrays("train")["image"][:5000], prepared.arrays(split)
    images = (arrays["image"][:count] - np.float32(sample.mean())) / np.float32(sample.std())
    return images, arrays["target"][:count].astype("int64")


def keras_fit(options: argparse.Namespace, prepared: Prepared) -> tuple[float, float]:
    """Built-in layers and Adam, until the goal is reached."""
    os.environ["KERAS_BACKEND"] = "jax"
    import keras
    from keras import layers

    keras.utils.set_random_seed(options.seed)
    (x, y), test = standardized(prepared, "train", options.examples), standardized(prepared, "test")
    model = keras.Sequential([keras.Input(x.shape[1:])])
    for width in (32, 64):
        model.add(layers.Conv2D(width, 3, padding="same", use_bias=False))
        for layer in (layers.BatchNormalization(), layers.ReLU(), layers.MaxPool2D()):
            model.add(layer)
    dense = [layers.Dense(128, use_bias=False), layers.BatchNormalization(), layers.ReLU()]
    for layer in (layers.Flatten(), layers.Dropout(0.25), *dense, layers.Dropout(0.25), layers.Dense(10)):
        model.add(layer)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    seconds = 0.0
    for _ in range(25):
        began = time.perf_counter()
        model.fit(x, y, BATCH, verbose=0)
        seconds += time.perf_counter() - began
        if (accuracy := (model.predict(test[0], 500, verbose=0).argmax(1) == test[1]).mean()) >= options.goal:
            break
    return seconds, accuracy


def pytorch(options: argparse.Namespace, prepared: Prepared) -> tuple[float, float]:
    """The same network, with resident data, channels last, bfloat16, CUDA graphs and a one-cycle schedule."""
    import torch
    from torch import nn

    torch.manual_seed(options.seed)
    device = "cuda" if options.device == "gpu" else "cpu"
    splits = standardized(prepared, "train", options.examples), standardized(prepared, "test")
    (x, y), test = (
        (torch.tensor(a, device=device).permute(0, 3, 1, 2), torch.tensor(b, device=device))
        for a, b in splits
    )
    model = nn.Sequential()
    for before, width in ((x.shape[1], 32), (32, 64)):
        model.extend([nn.Conv2d(before, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)])
        model.extend([nn.MaxPool2d(2), nn.ReLU()])
    model.extend(
        [nn.Flatten(), nn.Dropout(0.25), nn.Linear(64 * (x.shape[2] // 4) * (x.shape[3] // 4), 128, False)]
    )
    model.extend([nn.BatchNorm1d(128), nn.ReLU(), nn.Dropout(0.25), nn.Linear(128, 10)])
    model.to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    steps = len(x) // BATCH  # whole batches only, so that it compiles once
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=options.torch_epochs * steps)

    @torch.compile(mode="reduce-overhead", disable=options.eager)
    def loss(images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16):
            return nn.functional.cross_entropy(model(images), labels, label_smoothing=0.1)

    began = time.perf_counter()
    for _ in range(options.torch_epochs):
        for rows in torch.randperm(len(x), device=device)[: steps * BATCH].view(steps, BATCH):
            optimizer.zero_grad()
            (last := loss(x[rows], y[rows])).backward()
            optimizer.step()
            schedule.step()
    last.item()  # waits for the device
    seconds = time.perf_counter() - began
    with torch.no_grad():
        predicted = torch.cat([model.eval()(batch).argmax(1) for batch in test[0].split(500)])
    return seconds, (predicted == test[1]).float().mean().item()


# Compiling may cost more than it saves in so short a run, so PyTorch runs both ways.
CONTENDERS = {"gradbook": [], "keras_fit": [], "pytorch": [], "pytorch, eager": ["--eager"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--goal", type=float, default=0.925)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--examples", type=int, help="train on fewer, to try the script")
    parser.add_argument("--torch-epochs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    for internal in ("--run", "--seed"):
        parser.add_argument(internal, type=int if internal == "--seed" else str, help=argparse.SUPPRESS)
    parser.add_argument("--eager", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        run = {"gradbook": gradbook, "keras_fit": keras_fit, "pytorch": pytorch}[options.run]
        print(json.dumps(list(map(float, run(options, Prepared(options.prepared))))))
        return

    results = {name: [] for name in options.only}
    for seed in range(options.repeats):
        for name, runs in results.items():
            own = ["--run", name.partition(",")[0], "--seed", str(seed), *CONTENDERS[name]]
            runs.append(
                json.loads(subprocess.check_output([sys.executable, *sys.argv, *own]).splitlines()[-1])
            )
    for name, runs in results.items():
        seconds, accuracies = zip(*runs, strict=True)
        missed = "" if mean(accuracies) >= options.goal else ", short of the goal"
        print(f"{name:16}{median(seconds):7.2f} s, test accuracy {mean(accuracies):.4f}{missed}")


if __name__ == "__main__":
    main()
