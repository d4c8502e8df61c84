"""A verification model's accuracy on Omniglot's 20 published one-shot runs.

    python benchmarks/one_shot.py RUNS [--model DIR]

RUNS is all_runs.zip from https://github.com/brendenlake/omniglot, or the folder that it unpacks to. Each run
enrolls one drawing of each of 20 characters of an unseen alphabet, and identifies 20 more.
"""

import argparse
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import gradbook
from gradbook.shipping.gallery import Gallery
from gradbook.shipping.predictor import Predictor


def run_accuracy(model: Predictor, labels: Path, gallery_path: Path) -> float:
    """Each line of `labels` has a test drawing, and the training drawing of the same character."""
    root = labels.parent.parent
    tests, answers = zip(*map(str.split, labels.read_text().splitlines()), strict=True)
    gallery = Gallery(model, gallery_path)
    gallery.enroll(labels.parent / "training", by_file=True)
    nearest = gallery.identify([root / test for test in tests])["nearest"]
    return float(np.mean(nearest == [Path(answer).stem for answer in answers]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--model", type=Path, default=Path("models"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.runs
        if root.is_file():
            with zipfile.ZipFile(root) as archive:
                archive.extractall(root := Path(scratch))
        if not (runs := sorted(root.glob("**/class_labels.txt"))):
            parser.error(f"{arguments.runs} holds no runNN/class_labels.txt")
        model = gradbook.load(arguments.model)
        scores = [run_accuracy(model, run, Path(scratch, f"{at}.npz")) for at, run in enumerate(runs)]
    print("by run:", *(f"{score:.2f}" for score in scores))
    print(f"accuracy {np.mean(scores):.4f} ± {np.std(scores) / np.sqrt(len(scores)):.3f}, {len(scores)} runs")


if __name__ == "__main__":
    main()
