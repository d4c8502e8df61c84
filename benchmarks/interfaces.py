"""Time and peak memory of everything that users call, for each task, at two sizes.

    python benchmarks/interfaces.py [CASE ...]

The data is made up. Training is one epoch from scratch, with `init`'s other defaults. Each step runs in a
process of its own, forked after the libraries were imported: that start-up is the same for every size, and is
timed once. The exit status is 1 if ten times the work took clearly more than ten times as long.
"""

import argparse
import contextlib
import importlib
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import made_up_data as made

CASES: dict[str, tuple[str, made.Maker, int]] = {
    "table": ("classification", made.table, 10_000),
    "images": ("classification", made.images, 1000),
    "text": ("classification", made.texts, 3000),
    "audio": ("classification", made.clips, 200),
    "detection": ("detection", made.boxes, 60),
    "segmentation": ("segmentation", made.masks, 60),
    "verification": ("verification", made.identities, 500),
    "tagging": ("tagging", made.tagged, 1000),
    "translation": ("translation", made.translated, 600),
    "language_model": ("language_model", made.corpus, 600),
    "word_embedding": ("word_embedding", made.vocabulary, 10_000),
    "generation": ("generation", made.images, 300),
    "image_translation": ("image_translation", made.pairs, 100),
    "autoencoding": ("autoencoding", made.table, 10_000),
    "pretraining": ("pretraining", made.images, 300),
}
PINNED = {  # where more data would get a larger network or vocabulary, and so more work for each example
    "language_model": ("model.embedding=128", "model.depth=3", "data.text_length=128"),
    "word_embedding": ("data.vocabulary=1000",),
}
STAGES = ("prepare", "baseline", "train", "evaluate", "report")
STEPS = ("init", *STAGES, "predict one", "predict many", "Python, one", "Python, many")
STEEPEST = 13  # ten times the work, and the noise of a shared host


def forked(action: Callable[[], float | None], log: Path) -> tuple[float, float]:
    """Seconds, unless the action times itself, and peak megabytes."""
    answer = log.with_suffix(".seconds")
    sys.stdout.flush()
    if not (child := os.fork()):
        status, began = 1, time.perf_counter()
        with log.open("w") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
            try:
                answer.write_text(str(action() or time.perf_counter() - began))
                status = 0
            except BaseException:
                traceback.print_exc()
        os._exit(status)
    _, status, usage = os.wait4(child, 0)
    if status:
        raise SystemExit(log.read_text()[-3000:])
    return float(answer.read_text()), usage.ru_maxrss / 1024


def steps(task: str, data: Path, one: Path, many: Path, count: int) -> Iterator[Callable[[], float | None]]:
    import gradbook
    from gradbook.cli.app import build_app

    def command(*arguments: object) -> Callable[[], None]:
        return lambda: build_app()(list(map(str, arguments)), standalone_mode=False)

    def from_python(path: Path, samples: int, calls: int) -> Callable[[], float]:
        """Further calls to a model that is loaded, as a running program makes them."""

        def seconds() -> float:
            model = gradbook.load()
            call = (lambda: model.sample(samples)) if task == "generation" else (lambda: model.predict(path))
            model.sample(1) if task == "generation" else model.predict(one)
            began = time.perf_counter()
            for _ in range(calls):
                call()
            return (time.perf_counter() - began) / calls

        return seconds

    target = ["--target", "label"] * (task == "classification" and data.is_file())
    settings = [
        f"--set={each}" for each in ("train.epochs=1", "model.pretrained=null", *PINNED.get(task, ()))
    ]
    yield command("init", ".", "--data", data, "--task", task, *target, *settings)
    yield from map(command, STAGES)
    if task == "generation":
        yield from (command("sample", "--count", each) for each in (1, count))
    else:
        yield from (command("predict", each) for each in (one, many))
    yield from (from_python(one, 1, calls=10), from_python(many, count, calls=1))


def measure(task: str, make: made.Maker, count: int) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        raw, project = Path(scratch, "raw"), Path(scratch, "project")
        raw.mkdir()
        project.mkdir()
        with contextlib.chdir(project):
            return [forked(step, Path(scratch, "log")) for step in steps(task, *make(raw, count), count)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", choices=[[], *CASES], metavar="CASE")
    names, began = parser.parse_args().cases or CASES, time.perf_counter()
    from gradbook.training.startup import import_keras, own_process

    own_process()
    import_keras()
    for name in ("sklearn.ensemble", "sklearn.linear_model", "matplotlib.figure", "gradbook.nn"):
        importlib.import_module(name)
    print(
        f"Importing the libraries: {time.perf_counter() - began:.1f} s. Cells are seconds, small / large.\n"
    )
    print("| Case | Examples |", " | ".join(STEPS), "| Peak GB |\n" + "|---" * (len(STEPS) + 3) + "|")
    too_steep = []
    for name in names:
        task, make, count = CASES[name]
        both = list(zip(measure(task, make, count), measure(task, make, 10 * count), strict=True))
        cells = [f"{small:.2g} / {float(f'{large:.2g}'):g}" for (small, _), (large, _) in both]
        peaks = " / ".join(f"{max(pair[size][1] for pair in both) / 1000:.1f}" for size in (0, 1))
        print(f"| {name} | {count:,} / {10 * count:,} |", " | ".join(cells), f"| {peaks} |", flush=True)
        too_steep += [
            f"{name}: {step}" for step, (a, b) in zip(STEPS, both, strict=True) if b[0] > STEEPEST * a[0]
        ]
    if too_steep:
        raise SystemExit(f"These grew faster than their work: {', '.join(too_steep)}")


if __name__ == "__main__":
    main()
